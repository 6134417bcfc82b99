//! The files that referent wrote in a folder, by their hashes: its proof that one may be replaced.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Fingerprint, write_json};
use crate::Result;
use crate::progress::Progress;

/// The hash of the plain file at `path`, if there is one and it can be read.
pub fn file_hash(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    Fingerprint::of(path, "", &Progress::default()).ok().map(|found| found.sha256)
}

/// Names are relative to the folder.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest(BTreeMap<String, Option<String>>);

fn key(name: &Path) -> String {
    Vec::from_iter(name.iter().map(|part| part.to_string_lossy())).join("/")
}

impl Manifest {
    pub fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        write_json(path, self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the file for referent's own, as it is now.
    pub fn record(&mut self, folder: &Path, name: &Path) {
        self.0.insert(key(name), file_hash(&folder.join(name)));
    }

    /// Lists a file whose content is not known to be referent's.
    pub fn record_unproven(&mut self, name: &Path) {
        self.0.insert(key(name), None);
    }

    pub fn lists(&self, name: &Path) -> bool {
        self.0.contains_key(&key(name))
    }

    /// Whether the file is as referent wrote it.
    pub fn proves(&self, folder: &Path, name: &Path) -> bool {
        self.0.get(&key(name)).is_some_and(|hash| hash.is_some() && *hash == file_hash(&folder.join(name)))
    }
}
