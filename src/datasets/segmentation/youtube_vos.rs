//! Ref-YouTube-VOS's layout: a folder of pictures for each split, and the expressions beside them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Split, expressions, split_folder, split_folders, with_name};
use crate::Result;
use crate::datasets::Dataset;
use crate::datasets::splits::name_of;

pub const EXPECTED: &str = "<split>/ and meta_expressions/<split>/meta_expressions.json";
/// Every fifth frame of 30 a second is listed.
const FPS: f64 = 6.0;

/// The expressions of the split in `folder`: beside it as released, or else inside it.
fn source_of(folder: &Path) -> Option<PathBuf> {
    let folder = with_name(folder).ok()?;
    let beside = folder.with_file_name("meta_expressions").join(name_of(&folder));
    [beside, folder].into_iter().map(|at| at.join("meta_expressions.json")).find(|file| file.is_file())
}

fn is_split(folder: &Path) -> bool {
    source_of(folder).is_some()
}

pub fn splits(root: &Path) -> Result<Vec<String>> {
    Ok(split_folders(root, is_split)?.into_iter().map(|(name, _)| name).collect())
}

pub fn read(root: &Path, name: &str) -> Result<Split> {
    let mut split = read_listed(root, name, FPS)?;
    let test = with_name(&split_folder(root, name, is_split))?.with_file_name("test");
    if let Some(source) = source_of(&test) {
        split.version = "2021";
        // The validation file still lists the videos that became the test split.
        if name == "valid" {
            let moved = expressions::read(&source, &test, None, |entry| &entry.obj_id)?;
            let moved: HashSet<_> = moved.into_iter().map(|item| item.video_id).collect();
            split.items.retain(|item| !moved.contains(&item.video_id));
        }
    }
    Ok(split)
}

/// Everything that a split's file lists.
pub fn read_listed(root: &Path, name: &str, fps: f64) -> Result<Split> {
    let folder = split_folder(root, name, is_split);
    let source = source_of(&folder).unwrap_or_else(|| folder.join("meta_expressions.json"));
    let items = expressions::read(&source, &folder.join("JPEGImages"), Some(fps), |entry| &entry.obj_id)?;
    let truth = folder.join("Annotations");
    let has_truth = truth.is_dir() && items.iter().any(|item| item.targets.is_some());
    let (dataset, version) = (Dataset::RefYoutubeVos, "release unknown");
    Ok(Split { dataset, name: name.to_owned(), version, has_truth, items, source, truth })
}
