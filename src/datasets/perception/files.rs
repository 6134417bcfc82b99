//! Finding a task's annotation files, which carry their split in their names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::{Submission, videos};
use crate::datasets::predictions::Predictions;
use crate::datasets::splits::{self, entries, name_of};
use crate::{Error, Result};

const UNIFIED: &str = "unified_";

pub(super) fn is_unified(split: &str) -> bool {
    split.contains(UNIFIED)
}

/// Which of `train`, `valid` and `test` a split is, or else its name.
pub(super) fn part(split: &str) -> String {
    let plain = splits::plain(split);
    let last = splits::plain(plain.rsplit('_').next().unwrap_or_default());
    if ["train", "valid", "test"].contains(&last.as_str()) { last } else { plain }
}

/// The splits that `wanted` names. One also goes by its file's name, and a unified one by its part.
fn named(root: &Path, found: &BTreeMap<String, PathBuf>, wanted: &str) -> Result<Vec<(String, PathBuf)>> {
    let (names, mut chosen) = (Vec::from_iter(found.keys().cloned()), Vec::new());
    for wanted in wanted.split(',').map(str::trim) {
        let split = splits::named(root, &names, wanted)
            .or_else(|unknown| {
                splits::named(root, &names, &format!("{UNIFIED}{}", part(wanted))).map_err(|_| unknown)
            })
            .map(|named| (named[0].clone(), found[&named[0]].clone()));
        let by_file = found.values().find(|path| path.file_stem().is_some_and(|stem| stem == wanted));
        let split = by_file.map_or(split, |path| Ok((wanted.to_owned(), path.clone())))?;
        if !chosen.contains(&split) {
            chosen.push(split);
        }
    }
    Ok(chosen)
}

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
        Some(wanted) => return named(root, &found, wanted),
        None if names.len() == 1 => chosen.clone_from(&names),
        // The test split's truth is not public.
        None => {
            for (name, source) in found.iter().filter(|(name, _)| part(name) != "test") {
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
    let all = || Ok(found.clone().into_iter().collect());
    match &wanted.map_or_else(all, |wanted| named(root, &found, wanted))?[..] {
        [only] => Ok(only.clone()),
        _ if wanted.is_some() => Err(Error::input("run one split of the Perception Test at a time")),
        _ => Err(splits::choice_needed(root, &names)),
    }
}

/// By split: `root` itself if it is a file, or the task's files in it and in its splits' folders.
fn annotations(key: &str, root: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let after = |path: &Path, prefix: &str| {
        let name = name_of(path);
        let split = name.trim_start_matches("challenge_").strip_prefix(prefix)?.strip_prefix('_')?;
        split.strip_suffix(".json").filter(|split| !split.ends_with("results")).map(str::to_owned)
    };
    let unified =
        |path: &Path| after(path, "mc_vqa").filter(|split| key == "mc_question" && is_unified(split));
    let split_of = |path: &Path| after(path, key).or_else(|| unified(path));
    if root.is_file() {
        let name = split_of(root).or_else(|| after(root, "all"));
        return Ok([(name.unwrap_or_else(|| name_of(&root.with_extension(""))), root.to_owned())].into());
    }
    let mut paths = Vec::new();
    for folder in ["train", "valid", "test"].map(|name| root.join(name)).iter().filter(|at| at.is_dir()) {
        paths.extend(entries(folder)?);
    }
    paths.extend(entries(root)?);
    let mut found: BTreeMap<_, _> =
        paths.iter().filter_map(|path| Some((split_of(path)?, path.clone()))).collect();
    // The file of all tasks stands in where a split has none for this one.
    for (split, path) in paths.iter().filter_map(|path| Some((after(path, "all")?, path))) {
        if !found.keys().any(|known| splits::plain(known) == splits::plain(&split)) {
            found.insert(split, path.clone());
        }
    }
    let sample = root.join("sample.json");
    if sample.is_file() {
        found.insert("sample".to_owned(), sample);
    }
    if found.is_empty() {
        return Err(Error::in_file(
            root,
            format!("holds no [challenge_]{key}_<split>.json, all_<split>.json or sample.json"),
        ));
    }
    Ok(found)
}
