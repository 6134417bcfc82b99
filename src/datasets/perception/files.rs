//! Finding a task's annotation files, which carry their split in their names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::{Submission, videos};
use crate::datasets::score::Predictions;
use crate::datasets::splits::{self, entries, name_of};
use crate::{Error, Result};

/// The splits to score, with their annotation files.
pub(super) fn choose(
    key: &'static str,
    root: &Path,
    predictions: &Predictions,
    wanted: Option<&str>,
) -> Result<Vec<(String, PathBuf)>> {
    let found = annotations(key, root)?;
    let names: Vec<_> = found.keys().cloned().collect();
    let mut chosen = Vec::new();
    match wanted {
        Some(wanted) => chosen = splits::named(root, &names, wanted)?,
        None if names.len() == 1 => chosen.clone_from(&names),
        // The test split's truth is not public.
        None => {
            for (name, source) in found.iter().filter(|(name, _)| splits::plain(name) != "test") {
                if Submission::file(key, &predictions.path, name)?.is_some() {
                    let submission = Submission::read(key, predictions, name)?;
                    if videos::<IgnoredAny>(source)?.iter().any(|(id, _)| submission.has(id)) {
                        chosen.push(name.clone());
                    }
                }
            }
        }
    }
    if chosen.is_empty() {
        return Err(splits::choice_needed(root, &names));
    }
    Ok(chosen.into_iter().map(|name| (name.clone(), found[&name].clone())).collect())
}

/// The split to run, with its annotation file.
pub(super) fn one(key: &str, root: &Path, wanted: Option<&str>) -> Result<(String, PathBuf)> {
    let found = annotations(key, root)?;
    let names: Vec<_> = found.keys().cloned().collect();
    match &wanted.map_or_else(|| Ok(names.clone()), |wanted| splits::named(root, &names, wanted))?[..] {
        [only] => Ok((only.clone(), found[only].clone())),
        _ if wanted.is_some() => Err(Error::input("run one split of the Perception Test at a time")),
        _ => Err(splits::choice_needed(root, &names)),
    }
}

/// The first file of this `name` in one of the `inner` folders of one of `folders`.
pub(super) fn beside(folders: &[PathBuf], inner: &[&str], name: &str) -> Option<PathBuf> {
    let mut paths = folders.iter().flat_map(|folder| inner.iter().map(|inner| folder.join(inner).join(name)));
    paths.find(|path| path.is_file())
}

/// By split: `root` itself if it is a file, or the task's files in it and in its splits' folders.
pub(super) fn annotations(key: &str, root: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let split_of = |path: &Path| {
        let name = name_of(path);
        let split = name.trim_start_matches("challenge_").strip_prefix(key)?.strip_prefix('_')?;
        split.strip_suffix(".json").filter(|split| !split.ends_with("results")).map(str::to_owned)
    };
    if root.is_file() {
        let name = split_of(root).unwrap_or_else(|| name_of(&root.with_extension("")));
        return Ok([(name, root.to_owned())].into());
    }
    let mut paths = Vec::new();
    for folder in ["train", "valid", "test"].map(|name| root.join(name)).iter().filter(|at| at.is_dir()) {
        paths.extend(entries(folder)?);
    }
    paths.extend(entries(root)?);
    let mut found: BTreeMap<_, _> =
        paths.into_iter().filter_map(|path| Some((split_of(&path)?, path))).collect();
    let sample = root.join("sample.json");
    if sample.is_file() {
        found.insert("sample".to_owned(), sample);
    }
    if found.is_empty() {
        return Err(Error::in_file(
            root,
            format!("holds no [challenge_]{key}_<split>.json and no sample.json"),
        ));
    }
    Ok(found)
}
