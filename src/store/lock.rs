//! Locks between processes, which the system releases when their holder dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{FileContext, beside};
use crate::Result;
use crate::progress::Progress;

const POLL: Duration = Duration::from_millis(50);

/// Held until dropped.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// Waits for the sole right to change `target`, saying so if another process has it.
    pub fn on(target: &Path, progress: &Progress) -> Result<Self> {
        let path = beside(target, "lock");
        let mut announced = false;
        loop {
            if let Some(lock) = Self::try_at(&path).writing(target)? {
                return Ok(lock);
            }
            if !std::mem::replace(&mut announced, true) {
                progress.say(&format!("waiting for another process to finish {}", target.display()));
            }
            progress.check()?;
            std::thread::sleep(POLL);
        }
    }

    /// Takes the lock file at `path`, unless somebody holds it.
    pub(super) fn try_at(path: &Path) -> io::Result<Option<Self>> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        loop {
            let file = File::options().create(true).truncate(false).write(true).open(path)?;
            match file.try_lock() {
                Ok(()) if is_still_at(&file, path)? => {
                    return Ok(Some(Self { path: path.into(), _file: file }));
                }
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if cfg!(unix) {
            fs::remove_file(&self.path).ok();
        }
    }
}

/// The last holder may have deleted the file between our opening and locking it.
#[cfg(unix)]
fn is_still_at(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let held = file.metadata()?;
    Ok(path.metadata().is_ok_and(|named| named.ino() == held.ino()))
}

#[cfg(not(unix))]
fn is_still_at(_file: &File, _path: &Path) -> io::Result<bool> {
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use crate::store::mock::Transcript;

    #[test]
    fn a_wait_is_announced_and_can_be_cancelled() {
        let root = tempfile::tempdir().unwrap();
        let target = root.path().join("weights");
        let (transcript, progress) = Transcript::start();
        let held = Lock::on(&target, &progress).unwrap();
        progress.cancel();
        assert!(matches!(Lock::on(&target, &progress), Err(Error::Interrupted)));
        assert_eq!(transcript.count("waiting for another process"), 1);
        drop(held);
        Lock::on(&target, &Progress::default()).unwrap();
    }
}
