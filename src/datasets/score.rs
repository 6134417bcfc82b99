//! Scoring a folder of predictions against a dataset.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;
use serde_json::Value;

use super::{Dataset, Scores, json, perception, segmentation};
use crate::progress::{Progress, Unit};
use crate::{Error, Result};

/// Scores `predictions`, bare or a run's folder, on the splits that `split` names with commas between
/// them, or else on every split that has both truth and predictions.
pub fn score(
    dataset: Dataset,
    root: &Path,
    predictions: &Path,
    split: Option<&str>,
    progress: &Progress,
) -> Result<Scores> {
    for path in [root, predictions] {
        path.metadata().map_err(|cause| Error::in_file(path, cause))?;
    }
    let predictions = Predictions::at(predictions)?;
    let mut scores = match perception::Task::of(dataset) {
        Some(task) => task.score(root, &predictions, split, progress)?,
        None => segmentation::score(dataset, root, &predictions, split, progress)?,
    };
    if let Some(limit) = predictions.limit.filter(|_| scores.missing() > 0) {
        scores.notes.push(format!("The run was made with --limit {limit}; the rest count as missing."));
    }
    Ok(scores)
}

pub(super) struct Predictions {
    pub path: PathBuf,
    /// Whether a run wrote them, so that whatever is not there failed or was never reached.
    pub of_run: bool,
    limit: Option<u64>,
}

impl Predictions {
    fn at(path: &Path) -> Result<Self> {
        let parent = path.parent().filter(|_| path.ends_with("predictions"));
        let Some(run) = [path].into_iter().chain(parent).find(|run| run.join("run.json").is_file()) else {
            return Ok(Self { path: path.to_owned(), of_run: false, limit: None });
        };
        let header: Value = json::read(&run.join("run.json"))?;
        Ok(Self { path: run.join("predictions"), of_run: true, limit: header["settings"]["limit"].as_u64() })
    }
}

/// Does `work` on each of `items` in parallel, as one stage, and keeps their order.
pub(super) fn each<T: Sync, R: Send>(
    items: &[T],
    progress: &Progress,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let stage = Mutex::new(progress.stage("scoring", Unit::Items, items.len() as u64));
    let counted = |item| {
        let result = work(item)?;
        stage.lock().expect("advancing a stage does not panic").advance(1)?;
        Ok(result)
    };
    items.par_iter().map(counted).collect()
}
