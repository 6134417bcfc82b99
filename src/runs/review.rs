//! A run's folder and its dataset's truth, as the viewer needs them. Nothing here writes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::folder::{FAILURES, ITEMS, SCORES};
use super::score;
use super::{List, RunFolder};
use crate::datasets::segmentation::Split;
use crate::datasets::splits::{entries, name_of};
use crate::datasets::{Dataset, json, perception};
use crate::progress::Progress;
use crate::report::{Expected, Record, Run};
use crate::store::is_clutter;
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
        let names =
            |folder: &str| entries(&self.file(folder)).unwrap_or_default().into_iter().map(|at| name_of(&at));
        let failed = names(FAILURES).filter_map(|name| name.strip_suffix(".json").map(str::to_owned));
        let ids = names(ITEMS).filter(|id| self.item(id).is_dir()).chain(failed).filter(|id| !is_clutter(id));
        let (header, scores) = (self.header()?, self.file(SCORES));
        if !header["dataset"].is_string() {
            return Err(Error::in_file(&self.file(""), "its run.json names no dataset"));
        }
        Ok(Run {
            folder: self.file("").components().collect(),
            header,
            scores: if scores.exists() { json::read(&scores)? } else { Value::Null },
            items: ids.map(|id| (id.clone(), (self.item(&id), self.failure(&id)))).collect(),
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
        let input = run.items.values().find_map(|(folder, _)| Record::read(folder).ok()).map(|it| it.input());
        let video = Path::new(input.as_ref().and_then(|input| input["video"].as_str()).unwrap_or_default());
        Ok(video.ancestors().skip(1).take(DEPTH).find_map(|root| Self::at(run, dataset, root).ok()))
    }

    /// Gives a run that has not ended the scores of the items that it has done.
    pub fn score(&self, run: &mut Run, progress: &Progress) -> Result<()> {
        if run.scores.is_null() {
            match score(self.dataset, &self.root, &run.folder, Some(&self.splits), progress) {
                Ok(mut scores) => {
                    scores.items.retain(|item| item.missing.is_none());
                    run.scores = json!({ "items": scores.items });
                }
                Err(Error::Input(cause)) => progress.say(&format!("no scores: {cause}")),
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }
}
