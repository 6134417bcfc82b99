//! Scoring a folder of predictions against a dataset.

use std::path::Path;

use super::{Dataset, Predictions, Scores, perception, segmentation};
use crate::progress::Progress;
use crate::{Error, Result};

/// Scores the splits that `split` names with commas between them, or else every split that has both truth and
/// predictions.
pub fn score(
    dataset: Dataset,
    root: &Path,
    predictions: &Predictions,
    split: Option<&str>,
    progress: &Progress,
) -> Result<Scores> {
    root.metadata().map_err(|cause| Error::in_file(root, cause))?;
    match perception::Task::of(dataset) {
        Some(task) => task.score(root, predictions, split, progress),
        None => segmentation::score(dataset, root, predictions, split, progress),
    }
}
