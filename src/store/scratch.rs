//! Hidden folders for work in progress. Each new one removes those that killed processes left beside it.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::{FileContext, Lock, remove};
use crate::Result;

const PREFIX: &str = ".referent-scratch-";
const LOCK: &str = ".lock";
/// Written once the lock is held, so that a folder that is just being made is not taken for abandoned.
const MARK: &str = ".referent";

/// Removed when dropped.
pub struct Scratch {
    _lock: Option<Lock>,
    folder: TempDir,
}

impl Scratch {
    pub fn inside(parent: &Path) -> Result<Self> {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && path.join(MARK).is_file()
                && let Ok(Some(_abandoned)) = Lock::try_at(&path.join(LOCK))
            {
                // It may be another user's, which is no reason to fail.
                remove(&path).ok();
            }
        }
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent).writing(parent)?;
        let lock = Lock::try_at(&folder.path().join(LOCK)).writing(parent)?;
        fs::write(folder.path().join(MARK), "").writing(parent)?;
        Ok(Self { _lock: lock, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_abandoned_folders_are_removed() {
        let root = tempfile::tempdir().unwrap();
        let (busy, mine) = (Scratch::inside(root.path()).unwrap(), root.path().join(format!("{PREFIX}mine")));
        let abandoned = Scratch::inside(root.path()).unwrap().folder.keep();
        fs::create_dir(&mine).unwrap();
        assert!(abandoned.exists());
        drop(Scratch::inside(root.path()).unwrap());
        assert!(busy.path().exists() && mine.exists() && !abandoned.exists());
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 2);
    }
}
