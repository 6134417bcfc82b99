//! Which splits of a segmentation benchmark to score, and by which rules.

use std::path::Path;

use super::layout::Layout;
use super::{Split, score_avs, score_davis, score_expressions};
use crate::datasets::predictions::Predictions;
use crate::datasets::{Dataset, Scores, splits};
use crate::progress::Progress;
use crate::{Error, Result};

pub fn score(
    dataset: Dataset,
    root: &Path,
    predictions: &Predictions,
    split: Option<&str>,
    progress: &Progress,
) -> Result<Scores> {
    if predictions.path.is_file() {
        return Err(Error::in_file(&predictions.path, "is a file; give the folder that holds the masks"));
    }
    // An unpacked Ref-YouTube-VOS submission has one more level.
    let inner = predictions.path.join("Annotations");
    let folder = if dataset == Dataset::RefYoutubeVos && inner.is_dir() { &inner } else { &predictions.path };
    let (chosen, notes) = match split {
        Some(_) => (Split::open(dataset, root, split)?, Vec::new()),
        None => with_predictions(&Layout::find(dataset, root)?, folder)?,
    };
    let mut parts = Vec::new();
    for split in chosen {
        if !split.has_truth {
            let cause = format!("the split {} has no truth to score against", split.name);
            return Err(Error::in_file(&split.truth, cause));
        }
        let tally = match dataset {
            Dataset::RefAvs => score_avs::score(&split, folder, predictions.of_run, progress)?,
            Dataset::RefDavis17 => score_davis::score(&split, folder, progress)?,
            _ => score_expressions::score(&split, folder, progress)?,
        };
        parts.push((split.name, split.version, tally));
    }
    let mut scores = Scores::new(dataset, parts);
    scores.notes = notes;
    Ok(scores)
}

/// The splits that have truth and predictions, with a note on each that a reader would look for in vain.
/// Where there are none, the splits whose scoring will show what is lacking.
fn with_predictions(layout: &Layout, folder: &Path) -> Result<(Vec<Split>, Vec<String>)> {
    let is_predicted = |split: &Split| split.items.iter().any(|item| folder.join(&item.prediction).is_dir());
    let usual = layout.usual();
    let (predicted, mut others): (Vec<_>, Vec<_>) =
        layout.read(&layout.names)?.into_iter().partition(is_predicted);
    others.retain(|split| usual.contains(&split.name));
    if predicted.is_empty() {
        let undecided = || splits::choice_needed(layout.root, &layout.names);
        return if others.is_empty() { Err(undecided()) } else { Ok((others, Vec::new())) };
    }
    let (scored, blind): (Vec<_>, Vec<_>) = predicted.into_iter().partition(|split| split.has_truth);
    if scored.is_empty() {
        return Ok((blind, Vec::new()));
    }
    let note =
        |split: &Split, lack: &str| format!("The split {} has no {lack} and is not scored.", split.name);
    let notes = others.iter().map(|split| note(split, "predictions"));
    Ok((scored, notes.chain(blind.iter().map(|split| note(split, "truth"))).collect()))
}
