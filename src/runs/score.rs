//! Scoring a run, or a bare folder of predictions.

use std::path::Path;

use serde_json::json;

use super::corrections;
use super::folder::{RunFolder, SCORES};
use crate::datasets::{self, Dataset, Predictions, Scores};
use crate::progress::Progress;
use crate::{Error, Result};

/// Like [`datasets::score`], for a `path` that may be a run's folder.
pub fn score(
    dataset: Dataset,
    root: &Path,
    path: &Path,
    split: Option<&str>,
    progress: &Progress,
) -> Result<Scores> {
    path.metadata().map_err(|cause| Error::in_file(path, cause))?;
    let run = RunFolder::holding(path);
    let header = run.as_ref().map(RunFolder::header).transpose()?.unwrap_or_default();
    if let Some(other) = header["dataset"].as_str().filter(|&name| name != dataset.name()) {
        return Err(Error::in_file(path, format!("is a run of {other}, not of {dataset}")));
    }
    let predictions = Predictions {
        of_run: run.is_some(),
        path: run.as_ref().map_or(path.to_owned(), RunFolder::predictions),
    };
    let mut scores = datasets::score(dataset, root, &predictions, split, progress)?;
    if let Some(limit) = header["settings"]["limit"].as_u64().filter(|_| scores.missing() > 0) {
        scores.notes.push(format!("The run was made with --limit {limit}; the rest count as missing."));
    }
    if let Some(run) = &run {
        corrections::disclose(run, &mut scores);
    }
    Ok(scores)
}

pub(super) fn record_scores(
    dataset: Dataset,
    root: &Path,
    folder: &RunFolder,
    splits: &str,
    progress: &Progress,
) -> Result<Scores> {
    let scores = score(dataset, root, &folder.file(""), Some(splits), progress)?;
    let record = json!({
        "dataset": dataset.name(),
        "version": scores.version,
        "splits": scores.splits,
        "scores": scores.flat(),
        "items": scores.items,
    });
    folder.write_json(SCORES, &record)?;
    Ok(scores)
}
