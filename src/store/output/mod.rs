//! A task's output folder, in which a new result replaces the earlier one whole or not at all.
//!
//! Renaming `.partial` to `READY` commits the new result. Every later step can be repeated, so
//! the next run finishes an install that was killed.

mod ownership;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub use ownership::is_clutter;

use super::{FileContext, Lock, remove};
use crate::{Error, Result};

pub const RESULT: &str = "result.json";
pub const RLE_FILE: &str = "masks.jsonl";
/// A result's entries in the order of installing: readers take `result.json` to mean the rest is there.
const ENTRIES: [&str; 7] = ["masks", RLE_FILE, "overlay.mp4", "trace.jsonl", "blobs", "report.html", RESULT];

const LOCK: &str = ".referent-lock";
pub const PARTIAL: &str = ".partial";
/// The file that tells our `.partial` from another program's.
const MARK: &str = ".referent";
/// The new result, while the earlier one is moved out.
const READY: &str = ".referent-ready";
/// The new result, while it is moved in.
const PLACING: &str = ".referent-placing";
const TRASH: &str = ".referent-trash";

/// Dropping it without [`install`](Self::install) leaves `.partial`, so that its trace can be read.
#[derive(Debug)]
pub struct OutputFolder {
    dir: PathBuf,
    partial: PathBuf,
    _lock: Lock,
}

impl OutputFolder {
    /// Claims `dir`, which must be new, empty or an earlier result, and hold none of the `inputs`.
    pub fn begin(dir: &Path, inputs: &[&Path]) -> Result<Self> {
        refuse_inputs_inside(dir, inputs)?;
        let folder = Self { _lock: claim(dir)?, dir: dir.into(), partial: dir.join(PARTIAL) };
        folder.finish_install()?;
        ownership::check(dir)?;
        folder.discard(&folder.partial)?;
        fs::create_dir(&folder.partial)
            .and_then(|()| fs::write(folder.partial.join(MARK), ""))
            .writing(dir)?;
        Ok(folder)
    }

    /// Where to write. Anything there but a result's entries is scratch, and is not installed.
    pub fn partial(&self) -> &Path {
        &self.partial
    }

    pub fn install(self) -> Result<()> {
        let result = self.partial.join(RESULT);
        result.metadata().reading(&result)?;
        // The work may have taken hours, in which the user may have saved something here.
        ownership::check(&self.dir).map_err(|refusal| {
            Error::input(format!("{refusal} (the new result is in {})", self.partial.display()))
        })?;
        fs::rename(&self.partial, self.dir.join(READY)).writing(&self.dir)?;
        self.finish_install()
    }

    fn finish_install(&self) -> Result<()> {
        let [ready, placing, trash] = [READY, PLACING, TRASH].map(|name| self.dir.join(name));
        remove(&trash)?;
        if ready.exists() {
            fs::create_dir(&trash).writing(&trash)?;
            move_entries(ENTRIES.into_iter().rev(), &self.dir, &trash)?;
            fs::rename(&ready, &placing).writing(&self.dir)?;
        }
        if placing.exists() {
            move_entries(ENTRIES, &placing, &self.dir)?;
            remove(&placing)?;
        }
        remove(&trash)
    }

    /// Deletes by way of a rename, so that a kill cannot leave the folder without its mark.
    fn discard(&self, folder: &Path) -> Result<()> {
        let trash = self.dir.join(TRASH);
        if folder.exists() {
            fs::rename(folder, &trash).writing(folder)?;
        }
        remove(&trash)
    }
}

fn claim(dir: &Path) -> Result<Lock> {
    use ErrorKind::{AlreadyExists, NotADirectory, PermissionDenied, ReadOnlyFilesystem};
    if dir.as_os_str().is_empty() {
        return Err(Error::input("the output folder's name is empty"));
    }
    match Lock::try_at(&dir.join(LOCK)) {
        Ok(Some(lock)) => Ok(lock),
        Ok(None) => Err(Error::in_file(dir, "another process is writing a result here")),
        Err(error) => match error.kind() {
            AlreadyExists | NotADirectory => Err(Error::in_file(dir, "is not a folder")),
            PermissionDenied | ReadOnlyFilesystem => {
                Err(Error::in_file(dir, format!("cannot write here: {error}")))
            }
            _ => Err(error).writing(dir),
        },
    }
}

fn refuse_inputs_inside(dir: &Path, inputs: &[&Path]) -> Result<()> {
    let Ok(real_dir) = dir.canonicalize() else { return Ok(()) };
    match inputs.iter().find(|input| input.canonicalize().is_ok_and(|real| real.starts_with(&real_dir))) {
        Some(input) => Err(Error::in_file(
            input,
            format!("is inside the output folder {}; choose another", dir.display()),
        )),
        None => Ok(()),
    }
}

fn move_entries(names: impl IntoIterator<Item = &'static str>, from: &Path, to: &Path) -> Result<()> {
    names.into_iter().try_for_each(|name| match fs::rename(from.join(name), to.join(name)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        moved => moved.writing(&to.join(name)),
    })
}
