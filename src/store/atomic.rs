//! Files and folders that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use tempfile::NamedTempFile;

use super::{FileContext, Lock, beside};
use crate::Result;
use crate::progress::Progress;

/// How the names of files that are still being written begin.
const DRAFT_PREFIX: &str = ".draft-";
const DRAFT_LETTERS: usize = 6;

pub(super) fn is_draft(name: &str) -> bool {
    name.strip_prefix(DRAFT_PREFIX)
        .is_some_and(|rest| rest.len() == DRAFT_LETTERS && rest.bytes().all(|it| it.is_ascii_alphanumeric()))
}

/// Replaces the file at `path`, making its folder if need be.
pub fn write_atomic(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let draft = draft(path, bytes.as_ref()).writing(path)?;
    draft.as_file().sync_all().writing(path)?;
    draft.persist(path).map_err(io::Error::from).writing(path)?;
    Ok(())
}

/// Replaces the file at `path` with indented JSON.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomic(path, serde_json::to_string_pretty(value).writing(path)? + "\n")
}

/// A temporary file of `bytes` beside `path`, with the permissions of any new file.
pub(super) fn draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .rand_bytes(DRAFT_LETTERS)
        .make_in(folder, |at| File::create_new(at))?;
    draft.as_file_mut().write_all(bytes)?;
    Ok(draft)
}

/// Makes a missing file or folder once, however many processes ask for it.
///
/// `build` creates it at the unused path that it is given, which is beside `path`.
pub fn build_atomic(path: &Path, progress: &Progress, build: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    let _lock = Lock::on(path, progress)?;
    if path.exists() {
        return Ok(());
    }
    let temporary = beside(path, "building");
    remove(&temporary)?;
    let built = build(&temporary).and_then(|()| install(&temporary, path));
    if built.is_err() {
        remove(&temporary).ok();
    }
    built
}

/// Renames a finished file or folder into place, once its bytes are on the disk.
pub fn install(finished: &Path, path: &Path) -> Result<()> {
    sync(finished).and_then(|()| fs::rename(finished, path)).writing(path)
}

fn sync(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| sync(&entry?.path()))
    } else {
        // Only Windows needs write access for this, and a hard-linked file may not grant it.
        File::options().read(true).write(cfg!(windows)).open(path)?.sync_all()
    }
}

/// Deletes a file or folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let removed = fs::symlink_metadata(path)
        .and_then(|found| if found.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) });
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.writing(path),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::Error;

    #[test]
    fn a_write_replaces_the_file_and_leaves_nothing_else() {
        let root = tempfile::tempdir().unwrap();
        let (path, plain) = (root.path().join("new/a.json"), root.path().join("plain"));
        write_atomic(&path, "old").unwrap();
        write_json(&path, &7).unwrap();
        fs::write(&plain, "").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "7\n");
        assert_eq!(fs::read_dir(root.path().join("new")).unwrap().count(), 1);
        assert_eq!(path.metadata().unwrap().permissions(), plain.metadata().unwrap().permissions());
    }

    #[test]
    fn rivals_build_once() {
        let root = tempfile::tempdir().unwrap();
        let (path, builds) = (root.path().join("graph"), AtomicUsize::new(0));
        let build = |at: &Path| {
            builds.fetch_add(1, Ordering::SeqCst);
            write_atomic(&at.join("weights"), "whole")
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    build_atomic(&path, &Progress::default(), build).unwrap();
                    assert_eq!(fs::read(path.join("weights")).unwrap(), b"whole");
                });
            }
        });
        assert_eq!(builds.into_inner(), 1);
    }

    #[test]
    fn failed_and_killed_builds_leave_no_trace() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("graph");
        let failed = build_atomic(&path, &Progress::default(), |at| {
            write_atomic(at, "half").and(Err(Error::Interrupted))
        });
        assert!(matches!(failed, Err(Error::Interrupted)));
        assert!(!path.exists() && !beside(&path, "building").exists());

        write_atomic(&beside(&path, "building").join("stale"), "").unwrap();
        build_atomic(&path, &Progress::default(), |at| write_atomic(&at.join("fresh"), "")).unwrap();
        assert!(path.join("fresh").exists() && !path.join("stale").exists());
    }
}
