//! A run's folder and its dataset's truth, as the viewer needs them. Nothing here writes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::folder::{ITEMS, SCORES};
use super::{List, RunFolder, corrections, score};
use crate::datasets::segmentation::Split;
use crate::datasets::splits::name_of;
use crate::datasets::{Dataset, Scores, json, perception};
use crate::progress::Progress;
use crate::report::{Expected, Record, Run, RunItem};
use crate::{Error, Result};

/// A dataset's root is at most this far above one of its videos.
pub(super) const DEPTH: usize = 5;

impl RunFolder {
    /// The run that the folder `item` belongs to, and the item's id.
    pub fn around(item: &Path) -> Option<(Self, String)> {
        let item = item.canonicalize().ok()?;
        let items = item.parent().filter(|items| items.ends_with(ITEMS))?;
        Some((Self::holding(items.parent()?)?, name_of(&item)))
    }

    /// Whether an item has changed since its predictions were made.
    pub fn is_outdated(&self, run: &Run) -> bool {
        run.items.keys().any(|id| super::item::has_changed(self, id))
    }

    pub fn review(&self) -> Result<Run> {
        let item = |id: &str| RunItem {
            folder: self.item(id),
            failures: self.failure(id),
            is_cached: self.cached_receipt(id).exists(),
            uncorrected: corrections::earlier_scores(self, id),
        };
        let (header, scores) = (self.header()?, self.file(SCORES));
        if !header["dataset"].is_string() {
            return Err(Error::in_file(&self.file(""), "its run.json names no dataset"));
        }
        Ok(Run {
            folder: self.file("").components().collect(),
            header,
            scores: if scores.exists() { json::read(&scores)? } else { Value::Null },
            items: self.item_ids().iter().map(|id| (id.clone(), item(id))).collect(),
        })
    }
}

/// A dataset as one run used it.
pub struct Key {
    dataset: Dataset,
    root: PathBuf,
    splits: String,
    /// By item id.
    pub expected: HashMap<String, Expected>,
}

impl Key {
    fn at(run: &Run, dataset: Dataset, root: &Path) -> Result<Self> {
        let splits: Vec<String> = serde_json::from_value(run.header["splits"].clone()).unwrap_or_default();
        let splits = splits.join(",");
        let parts: Result<Vec<_>> = match perception::Task::of(dataset) {
            Some(task) => Ok(vec![task.expected(root, &splits)?]),
            None => Split::open(dataset, root, Some(&splits))?.into_iter().map(Split::expected).collect(),
        };
        let expected: HashMap<_, _> = parts?.into_iter().flatten().collect();
        if let Some(id) = run.items.keys().find(|id| !expected.contains_key(*id)) {
            return Err(Error::in_file(root, format!("is not the data of this run: it has no item {id}")));
        }
        Ok(Self { dataset, root: root.to_owned(), splits, expected })
    }

    /// Reads the dataset at `root`, or else the one that lies around the run's videos. A list has none.
    pub fn find(run: &Run, root: Option<&Path>) -> Result<Option<Self>> {
        let name = run.header["dataset"].as_str().unwrap_or_default();
        let dataset = match (name.parse(), root) {
            (Ok(dataset), Some(root)) => return Self::at(run, dataset, root).map(Some),
            (Ok(dataset), None) => dataset,
            (Err(_), None) => return Ok(None),
            (Err(_), Some(_)) if name == List::NAME => return Ok(None),
            (Err(unknown), Some(_)) => return Err(unknown),
        };
        let input = run.items.values().find_map(|item| Record::read(&item.folder).ok()).map(|it| it.input());
        let video = Path::new(input.as_ref().and_then(|input| input["video"].as_str()).unwrap_or_default());
        Ok(video.ancestors().skip(1).take(DEPTH).find_map(|root| Self::at(run, dataset, root).ok()))
    }

    /// The scores of the run's predictions as they are, unless it has no truth.
    pub(super) fn scores_now(&self, run: &Run, progress: &Progress) -> Result<Option<Scores>> {
        match score(self.dataset, &self.root, &run.folder, Some(&self.splits), progress) {
            Err(Error::Input(cause)) => {
                progress.say(&format!("no scores: {cause}"));
                Ok(None)
            }
            scores => scores.map(Some),
        }
    }

    /// Gives a run that has not ended the scores of the items that it has done.
    pub fn score(&self, run: &mut Run, progress: &Progress) -> Result<()> {
        if run.scores.is_null()
            && let Some(mut scores) = self.scores_now(run, progress)?
        {
            scores.items.retain(|item| item.missing.is_none());
            run.scores = json!({ "items": scores.items });
        }
        Ok(())
    }
}
