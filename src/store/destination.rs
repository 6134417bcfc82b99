//! Single files that a user names as outputs, where something of theirs may already be.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::{is_own_page, write_atomic};
use crate::{Error, Result};

/// Where `path` leads once its missing folders are made: absolute, and without links or `..`.
pub fn resolve(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    real
}

/// Refuses a `path` that holds something, unless `force` is given or `is_ours` holds for that file.
pub fn check_destination(path: &Path, force: bool, is_ours: impl FnOnce(&Path) -> bool) -> Result<()> {
    let real = resolve(path);
    match real.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if !found.is_file() => Err(Error::in_file(path, "is not a plain file")),
        Ok(_) if force || is_ours(&real) => Ok(()),
        Ok(_) => Err(Error::in_file(path, "is already there; --force replaces it")),
    }
}

/// Whether the file at `path` holds just these `bytes`.
pub fn holds(path: &Path, bytes: &[u8]) -> bool {
    path.metadata().is_ok_and(|found| found.len() == bytes.len() as u64)
        && fs::read(path).is_ok_and(|old| old == bytes)
}

/// Writes a file, but without `force` over nothing except the same bytes.
pub fn write_output(path: &Path, bytes: &[u8], force: bool) -> Result<()> {
    check_destination(path, force, |old| holds(old, bytes))?;
    write_atomic(&resolve(path), bytes)
}

/// Writes a page, but without `force` over nothing except an unchanged page of referent's.
pub fn write_page(path: &Path, html: &str, force: bool) -> Result<()> {
    check_destination(path, force, is_own_page)?;
    write_atomic(&resolve(path), html)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_path_hides_the_file_that_is_there() {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        write_atomic(&at("data/inner/mine.csv"), "mine").unwrap();
        std::os::unix::fs::symlink(at("data/inner"), at("link")).unwrap();
        for name in ["data/inner/mine.csv", "new/../link/mine.csv", "link/../inner/a/b/../../mine.csv"] {
            let refusal = write_output(&at(name), b"ours", false).unwrap_err().to_string();
            assert!(refusal.contains("--force"), "{refusal}");
            write_output(&at(name), b"mine", false).unwrap();
        }
        assert!(write_output(&at("link"), b"ours", true).is_err() && !at("new").exists());
        write_output(&at("link/mine.csv"), b"ours", true).unwrap();
        assert_eq!(fs::read(at("data/inner/mine.csv")).unwrap(), b"ours");
    }
}
