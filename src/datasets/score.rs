//! Scoring a folder of predictions against a dataset.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;

use super::run::RunFolder;
use super::{Dataset, Scores, perception, segmentation};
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
    let predictions = Predictions::at(predictions, dataset)?;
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
    fn at(path: &Path, dataset: Dataset) -> Result<Self> {
        let Some(run) = RunFolder::holding(path) else {
            return Ok(Self { path: path.to_owned(), of_run: false, limit: None });
        };
        let header = run.header()?;
        if let Some(other) = header["dataset"].as_str().filter(|&name| name != dataset.name()) {
            return Err(Error::in_file(path, format!("is a run of {other}, not of {dataset}")));
        }
        Ok(Self { path: run.predictions(), of_run: true, limit: header["settings"]["limit"].as_u64() })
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
