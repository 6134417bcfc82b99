//! Keeps the names found in annotation files from leading anywhere but into their own folder.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};

use crate::{Error, Result};

/// Leaves room for a suffix within the 255 bytes that file systems allow.
const LONGEST: usize = 200;

/// Refuses a `name` that is not exactly one file's or folder's. `source` is the file that gave it.
pub fn check(source: &Path, kind: &str, name: &str) -> Result<()> {
    let is_plain = matches!(Path::new(name).components().next(), Some(Component::Normal(_)))
        && name.len() <= LONGEST
        && !name.contains(|letter: char| letter.is_control() || matches!(letter, '/' | '\\'));
    if is_plain {
        return Ok(());
    }
    let shown: String = name.chars().take(60).collect();
    Err(Error::in_file(source, format!("the {kind} {shown:?} cannot be the name of a file or folder")))
}

/// `name` in letters that every file system takes, and not hidden.
pub fn portable(name: &str) -> String {
    let is_kept = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '~');
    name.chars().take(LONGEST).map(|letter| if is_kept(letter) { letter } else { '_' }).collect()
}

/// Hands out names that differ even where a file system ignores letter case.
#[derive(Default)]
pub struct Ids {
    taken: HashSet<String>,
    uses: HashMap<String, u32>,
}

impl Ids {
    /// `name` at first, then `name~2` and so on.
    pub fn claim(&mut self, name: &str) -> String {
        let uses = self.uses.entry(name.to_lowercase()).or_default();
        loop {
            *uses += 1;
            let id = if *uses == 1 { name.to_owned() } else { format!("{name}~{uses}") };
            if self.taken.insert(id.to_lowercase()) {
                return id;
            }
        }
    }
}
