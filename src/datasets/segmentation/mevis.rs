//! MeViS's layout: a folder for each split, with its expressions, frames and masks.

use std::path::Path;

use super::{Split, expressions, split_folder, split_folders};
use crate::Result;
use crate::datasets::Dataset;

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
    let items = expressions::read(&source, &folder.join("JPEGImages"), None, |entry| &entry.anno_id)?;
    let has_truth = truth.is_file();
    let has_no_target =
        has_truth && items.iter().any(|item| item.targets.as_ref().is_some_and(Vec::is_empty));
    let version = if file != FIRST_VERSION || has_no_target { "v2" } else { "v1" };
    Ok(Split { dataset: Dataset::Mevis, name: name.to_owned(), version, has_truth, items, source, truth })
}
