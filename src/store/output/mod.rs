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

pub use ownership::{is_clutter, result_files};

use super::{FileContext, Lock, Manifest, remove, resolve};
use crate::{Error, Result};

pub const RESULT: &str = "result.json";
pub const RLE_FILE: &str = "masks.jsonl";
pub const MANIFEST: &str = ".referent-files.json";
const FOLDERS: [&str; 2] = ["masks", "blobs"];
/// A result's entries in the order of installing: readers take `result.json` to mean the rest is there.
const ENTRIES: [&str; 8] =
    ["masks", RLE_FILE, "overlay.mp4", "trace.jsonl", "blobs", "report.html", MANIFEST, RESULT];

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
    earlier: Manifest,
    force: bool,
    _lock: Lock,
}

impl OutputFolder {
    /// Locks `dir`, which must hold none of the `inputs`, so that its earlier result can be looked at.
    pub fn claim(dir: &Path, inputs: &[&Path]) -> Result<Self> {
        refuse_inputs_inside(dir, inputs)?;
        let (partial, earlier) = (dir.join(PARTIAL), Manifest::default());
        let folder = Self { _lock: lock(dir)?, dir: dir.into(), partial, earlier, force: false };
        folder.finish_install()?;
        Ok(folder)
    }

    /// Makes room for a result that will replace the `earlier` one's files, and with `force` any in its way.
    pub fn begin(self, earlier: Manifest, force: bool) -> Result<Self> {
        ownership::check_folder(&self.dir, &earlier, force)?;
        // Nothing is in the trash, as nothing is yet in the new result.
        ownership::additions(&self.dir, &earlier, &self.dir.join(TRASH), force)?;
        self.discard(&self.partial)?;
        fs::create_dir(&self.partial)
            .and_then(|()| fs::write(self.partial.join(MARK), ""))
            .writing(&self.dir)?;
        Ok(Self { earlier, force, ..self })
    }

    /// Where to write. Anything there but a result's entries is scratch, and is not installed.
    pub fn partial(&self) -> &Path {
        &self.partial
    }

    pub fn install(self) -> Result<()> {
        let result = self.partial.join(RESULT);
        result.metadata().reading(&result)?;
        let mut manifest = Manifest::default();
        result_files(&self.partial)?.iter().for_each(|name| manifest.record(&self.partial, name));
        manifest.write(&self.partial.join(MANIFEST))?;
        // The work may have taken hours, in which the user may have saved something here.
        let added =
            ownership::additions(&self.dir, &self.earlier, &self.partial, self.force).map_err(|refusal| {
                Error::input(format!("{refusal} (the new result is in {})", self.partial.display()))
            })?;
        for name in added {
            let (from, to) = (self.dir.join(&name), self.partial.join(&name));
            fs::create_dir_all(to.with_file_name(""))
                .and_then(|()| fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop)))
                .writing(&to)?;
        }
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

fn lock(dir: &Path) -> Result<Lock> {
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
    let Ok(real_dir) = resolve(dir).canonicalize() else { return Ok(()) };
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
