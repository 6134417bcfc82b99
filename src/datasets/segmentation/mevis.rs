//! MeViS's layout: a folder for each split, with its expressions, frames and masks.

use std::path::Path;

use super::{FRAMES_ARCHIVE, Split, expressions, split_folder, split_folders};
use crate::Result;
use crate::datasets::Dataset;
use crate::datasets::splits::plain;

/// Most of its videos have this rate, and none states its own.
const FPS: f64 = 5.0;
const FIRST_VERSION: &str = "meta_expressions.json";
/// Newest first, since a later release is unpacked over an earlier one.
const SOURCES: [&str; 3] = ["meta_expressions_v2_release.json", "meta_expressions_v2.json", FIRST_VERSION];

fn source_in(folder: &Path) -> Option<&'static str> {
    SOURCES.into_iter().find(|name| folder.join(name).is_file())
}

fn is_split(folder: &Path) -> bool {
    source_in(folder).is_some()
}

pub fn splits(root: &Path) -> Result<Vec<String>> {
    Ok(split_folders(root, is_split)?.into_iter().map(|(name, _)| name).collect())
}

pub fn read(root: &Path, name: &str) -> Result<Split> {
    let folder = split_folder(root, name, is_split);
    let file = source_in(&folder).unwrap_or(FIRST_VERSION);
    let (source, truth) = (folder.join(file), folder.join("mask_dict.json"));
    let items = expressions::read(&source, &folder.join("JPEGImages"), Some(FPS), |entry| &entry.anno_id)?;
    let targets = || items.iter().filter_map(|item| item.targets.as_ref());
    // The second version's `valid` has a file of masks, but withholds what each expression refers to.
    let is_withheld = targets().all(|ids| ids.is_empty() && plain(name) == "valid");
    let has_truth = truth.is_file() && !is_withheld;
    let is_second = file != FIRST_VERSION
        || truth.is_file() && (is_withheld || targets().any(Vec::is_empty))
        || folder.join(FRAMES_ARCHIVE).is_file();
    let version = if is_second { "v2" } else { "v1" };
    Ok(Split { dataset: Dataset::Mevis, name: name.to_owned(), version, has_truth, items, source, truth })
}
