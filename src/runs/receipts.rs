//! What a run knows of the files that it wrote, so that it keeps any other that is in its way.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use super::RunFolder;
use crate::Result;
use crate::store::{self, FileContext, Manifest};

const RECEIPTS: &str = ".receipts";
const KEPT: &str = "kept";

/// The names of `files`, by their folder.
fn by_folder(files: &[PathBuf]) -> BTreeMap<&Path, Vec<&Path>> {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for (folder, name) in files.iter().filter_map(|file| file.parent().zip(file.file_name())) {
        folders.entry(folder).or_default().push(Path::new(name));
    }
    folders
}

impl RunFolder {
    /// The small file that records one `kind` of fact about `subject`.
    pub(super) fn receipt(&self, kind: &str, subject: &str) -> PathBuf {
        self.file(RECEIPTS).join(format!("{kind}-{:.32}", store::sha256_hex(subject)))
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(self.file("")).unwrap_or(path)
    }

    fn manifest_of(&self, folder: &Path) -> PathBuf {
        let parts = self.relative(folder).iter().map(|part| part.to_string_lossy());
        self.receipt("files", &Vec::from_iter(parts).join("/"))
    }

    /// An unused path under `kept/` for what is at `path`, whose folder is made.
    fn place_to_keep(&self, path: &Path) -> Result<PathBuf> {
        let first = self.file(KEPT).join(self.relative(path));
        fs::create_dir_all(first.with_file_name("")).writing(&first)?;
        let (mut place, mut number) = (first.clone(), 1);
        while place.symlink_metadata().is_ok() {
            number += 1;
            let mut name = first.file_stem().unwrap_or_default().to_owned();
            name.push(format!("~{number}"));
            place = first.with_file_name(name).with_added_extension(first.extension().unwrap_or_default());
        }
        Ok(place)
    }

    /// Moves a file or folder under `kept/`.
    pub(super) fn set_aside(&self, path: &Path) -> Result<()> {
        fs::rename(path, self.place_to_keep(path)?).writing(path)?;
        self.kept.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// Copies under `kept/` each of `files` that is not as the run wrote it, and tells which is where.
    fn keep_unproven(&self, files: &[PathBuf]) -> Result<Vec<(PathBuf, PathBuf)>> {
        let mut copies = Vec::new();
        for (folder, mut names) in by_folder(files) {
            let manifest = Manifest::read(&self.manifest_of(folder)).unwrap_or_default();
            names.retain(|name| !manifest.proves(folder, name) && folder.join(name).exists());
            for file in names.into_iter().map(|name| folder.join(name)) {
                let copy = self.place_to_keep(&file)?;
                match fs::copy(&file, &copy) {
                    // Another shard has just dealt with it.
                    Err(error) if error.kind() == ErrorKind::NotFound && !file.exists() => {}
                    copied => copies.push(copied.writing(&copy).map(|_| (file, copy))?),
                }
            }
        }
        self.kept.fetch_add(copies.len(), Ordering::Relaxed);
        Ok(copies)
    }

    /// Lets `write` replace `files`, losing none that the run did not write. The caller has their lock.
    pub(super) fn rewrite<T>(&self, files: &[PathBuf], write: impl FnOnce() -> Result<T>) -> Result<T> {
        let copies = self.keep_unproven(files)?;
        let written = write()?;
        for (folder, names) in by_folder(files) {
            let mut manifest = Manifest::read(&self.manifest_of(folder)).unwrap_or_default();
            names.iter().for_each(|name| manifest.record(folder, name));
            manifest.write(&self.manifest_of(folder))?;
        }
        for (file, copy) in copies {
            if store::file_hash(&file).is_some_and(|hash| Some(hash) == store::file_hash(&copy)) {
                store::remove(&copy)?;
                self.kept.fetch_sub(1, Ordering::Relaxed);
                let above = copy.ancestors().skip(1).take_while(|at| at.starts_with(self.file(KEPT)));
                // Only empty folders go.
                above.for_each(|folder| drop(fs::remove_dir(folder)));
            }
        }
        Ok(written)
    }

    /// Removes `files`, losing none that the run did not write.
    pub(super) fn discard(&self, files: &[PathBuf]) -> Result<()> {
        let files = Vec::from_iter(files.iter().filter(|file| file.is_file()).cloned());
        self.keep_unproven(&files)?;
        files.iter().try_for_each(|file| store::remove(file))
    }

    /// A line about what has been put under `kept/`, if anything has.
    pub(super) fn kept_note(&self) -> Option<String> {
        let count = Some(self.kept.swap(0, Ordering::Relaxed)).filter(|&count| count > 0)?;
        Some(format!("Earlier files or items that were in the way ({count}): {}", self.file(KEPT).display()))
    }
}
