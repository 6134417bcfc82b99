//! Telling an earlier result, which may be replaced, from a user's own files, which may not.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::{ENTRIES, FOLDERS, LOCK, MANIFEST, MARK, PARTIAL};
use crate::store::atomic::is_draft;
use crate::store::{Manifest, is_own_page};
use crate::{Error, Result};

/// Refuses a folder that is somebody's own: one with content but no `earlier` result.
pub fn check_folder(dir: &Path, earlier: &Manifest, force: bool) -> Result<()> {
    let listed = |folder: &Path| contents(folder).map_err(|error| Error::in_file(folder, error));
    for name in listed(dir)? {
        let path = dir.join(&name);
        let advice = if name == Path::new(PARTIAL) {
            if path.join(MARK).exists() || path.is_dir() && listed(&path)?.is_empty() {
                continue;
            }
            ""
        } else if name == Path::new(LOCK) || force || !earlier.is_empty() {
            continue;
        } else {
            ", or give --force to write here"
        };
        let cause =
            format!("holds {name:?}, which is not part of an earlier result; choose another folder{advice}");
        return Err(Error::in_file(dir, cause));
    }
    Ok(())
}

/// The user's own files inside the result's folders, which must be carried over into the `new` result.
/// Without `force`, refuses if anything would go that is not as the `earlier` result had it.
pub fn additions(dir: &Path, earlier: &Manifest, new: &Path, force: bool) -> Result<Vec<PathBuf>> {
    let mut added = Vec::new();
    for name in result_files(dir)? {
        let is_inner = FOLDERS.iter().any(|folder| name.starts_with(folder) && name != Path::new(folder));
        // `view` writes pages after the manifest.
        let is_page = || name == Path::new("report.html") && is_own_page(&dir.join(&name));
        if is_inner && !earlier.lists(&name) && new.join(&name).symlink_metadata().is_err() {
            added.push(name);
        } else if !(force || earlier.proves(dir, &name) || is_page()) {
            let cause = format!(
                "{name:?} is not known to be as referent wrote it; move or rename it, or give --force to replace it"
            );
            return Err(Error::in_file(dir, cause));
        }
    }
    Ok(added)
}

/// Every file or link in `dir` that is, or is inside, one of a result's entries.
pub fn result_files(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = ENTRIES.into_iter().filter(|name| *name != MANIFEST);
    let (mut due, mut files) = (Vec::from_iter(entries.map(PathBuf::from)), Vec::new());
    while let Some(name) = due.pop() {
        let path = dir.join(&name);
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => {
                let inner = contents(&path).map_err(|error| Error::in_file(&path, error))?;
                due.extend(inner.into_iter().map(|inner| name.join(inner)));
            }
            Ok(_) => files.push(name),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(Error::in_file(&path, error)),
        }
    }
    files.sort();
    Ok(files)
}

/// The names in a folder, in order and without clutter.
fn contents(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(PathBuf::from(entry?.file_name())));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| !is_clutter(&name.to_string_lossy()));
    names.sort();
    Ok(names)
}

/// Whether a file of this name is left by a system or a killed write, and is nobody's work.
pub fn is_clutter(name: &str) -> bool {
    let names = [".DS_Store", "Thumbs.db", "desktop.ini", ".directory", "lost+found"];
    names.iter().any(|known| name.eq_ignore_ascii_case(known))
        || ["._", ".nfs"].iter().any(|prefix| name.starts_with(prefix))
        || is_draft(name)
}
