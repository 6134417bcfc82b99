//! Telling an earlier result, which may be replaced, from a user's own files, which may not.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{ENTRIES, LOCK, MARK, PARTIAL, RESULT};
use crate::store::atomic::DRAFT_PREFIX;
use crate::store::is_sha256;
use crate::{Error, Result};

/// Refuses a folder that holds anything but an earlier result.
pub fn check(dir: &Path) -> Result<()> {
    let Some(stranger) = find_stranger(dir).map_err(|error| Error::in_file(dir, error))? else {
        return Ok(());
    };
    let name = stranger.strip_prefix(dir).unwrap_or(&stranger);
    Err(Error::in_file(
        dir,
        format!("holds {name:?}, which is not part of an earlier result; choose another folder"),
    ))
}

fn find_stranger(dir: &Path) -> io::Result<Option<PathBuf>> {
    let has_result = is_result(&dir.join(RESULT));
    for (name, path) in contents(dir)? {
        let stranger = match name.as_str() {
            LOCK => None,
            PARTIAL if path.join(MARK).exists() => None,
            PARTIAL => stranger_in(path, |_| false)?,
            "masks" if has_result => stranger_in(path, |name| name.ends_with(".png"))?,
            "blobs" if has_result => stranger_in(path, is_sha256)?,
            name if has_result && ENTRIES.contains(&name) && path.is_file() => None,
            _ => Some(path),
        };
        if stranger.is_some() {
            return Ok(stranger);
        }
    }
    Ok(None)
}

fn stranger_in(folder: PathBuf, is_ours: impl Fn(&str) -> bool) -> io::Result<Option<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Some(folder));
    }
    Ok(contents(&folder)?
        .into_iter()
        .find(|(name, path)| !is_ours(name) || path.is_dir())
        .map(|(_, path)| path))
}

/// The names and paths in a folder, in order and without clutter.
fn contents(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let mut found = fs::read_dir(folder)?
        .map(|entry| entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path())))
        .collect::<io::Result<Vec<_>>>()?;
    found.retain(|(name, _)| !is_clutter(name));
    found.sort();
    Ok(found)
}

/// Whether a file of this name is left by a system or a killed write, and is nobody's work.
pub fn is_clutter(name: &str) -> bool {
    let names = [".DS_Store", "Thumbs.db", "desktop.ini", ".directory", "lost+found"];
    names.iter().any(|known| name.eq_ignore_ascii_case(known))
        || ["._", ".nfs", DRAFT_PREFIX].iter().any(|prefix| name.starts_with(prefix))
}

fn is_result(path: &Path) -> bool {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
        task: String,
    }
    let header = File::open(path).ok().and_then(|file| serde_json::from_reader(BufReader::new(file)).ok());
    header.is_some_and(|Header { format, task }| format > 0 && !task.is_empty())
}
