//! Choosing among the splits that a dataset's folder holds.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Those of `available` that `wanted` names, with commas between them.
pub fn named(root: &Path, available: &[String], wanted: &str) -> Result<Vec<String>> {
    let mut chosen = Vec::new();
    for wanted in wanted.split(',').map(str::trim) {
        let exact = available.iter().find(|name| *name == wanted);
        let name = exact.or_else(|| available.iter().find(|name| plain(name) == plain(wanted)));
        let name = name.ok_or_else(|| {
            Error::in_file(root, format!("has no split {wanted:?}; it has {}", available.join(", ")))
        })?;
        if !chosen.contains(name) {
            chosen.push(name.clone());
        }
    }
    Ok(chosen)
}

pub fn choice_needed(root: &Path, available: &[String]) -> Error {
    Error::in_file(root, format!("has several splits; choose with --split: {}", available.join(", ")))
}

/// One spelling for the names under which a split is known.
pub fn plain(name: &str) -> String {
    match name.to_lowercase().replace('-', "_").trim_end_matches("_subset") {
        "val" | "validation" => "valid".to_owned(),
        name => name.to_owned(),
    }
}

/// What `folder` holds, in natural order and without hidden entries.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed =
        std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.map_err(|cause| Error::in_file(folder, cause))?;
    paths.retain(|path| !name_of(path).starts_with('.'));
    paths.sort_by(|a, b| natord::compare(&name_of(a), &name_of(b)));
    Ok(paths)
}

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
