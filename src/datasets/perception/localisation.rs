//! Finding when actions or sounds happen: mean average precision over all videos together.

use std::path::Path;

use serde::Deserialize;

use super::{Submission, videos};
use crate::Result;
use crate::datasets::json::Number;
use crate::datasets::predictions::each;
use crate::datasets::scores::{ItemScore, Tally, Values, named};
use crate::metrics::mean;
use crate::metrics::mean_ap::{Segment, THRESHOLDS, mean_ap};
use crate::progress::Progress;

pub const ACTIONS: &str = "action_localisation";

#[derive(Deserialize)]
struct Video {
    #[serde(default)]
    action_localisation: Vec<Event>,
    #[serde(default)]
    sound_localisation: Vec<Event>,
}

#[derive(Deserialize)]
struct Event {
    label_id: Number<i64>,
    /// Microseconds.
    timestamps: [f64; 2],
}

#[derive(Deserialize)]
struct Guess {
    label: Number<i64>,
    score: Number<f64>,
    /// Seconds.
    timestamps: [f64; 2],
}

pub(super) fn score(source: &Path, submission: &Submission, progress: &Progress) -> Result<Tally> {
    let videos: Vec<_> = videos::<Video>(source)?.into_iter().enumerate().collect();
    let scored = each(&videos, progress, |(index, (id, video))| {
        let segment = |Number(label), [start, end]: [f64; 2]| Segment { video: *index, label, start, end };
        let events =
            if submission.key == ACTIONS { &video.action_localisation } else { &video.sound_localisation };
        let truth: Vec<_> = events
            .iter()
            .map(|event| segment(event.label_id, event.timestamps.map(|time| time / 1e6)))
            .collect();
        let guesses = submission.whole(id).and_then(|guesses: Vec<Guess>| {
            let are_ranked = guesses.iter().all(|guess| guess.score.0.is_finite());
            if are_ranked { Ok(guesses) } else { Err("a score is not a finite number".to_owned()) }
        });
        let predicted: Vec<_> = guesses
            .iter()
            .flatten()
            .map(|guess| (segment(guess.label, guess.timestamps), guess.score.0))
            .collect();
        let item = ItemScore { id: id.clone(), values: values(&predicted, &truth), missing: guesses.err() };
        Ok((item, (predicted, truth)))
    })?;
    let (items, (predicted, truth)): (Vec<_>, (Vec<_>, Vec<_>)) = scored.into_iter().unzip();
    Ok(Tally { values: values(&predicted.concat(), &truth.concat()), items })
}

fn values(predicted: &[(Segment, f64)], truth: &[Segment]) -> Values {
    let by_threshold = mean_ap(predicted, truth).unwrap_or_default();
    let mut values = mean(by_threshold.iter().copied()).map(|all| named(["mAP"], [all])).unwrap_or_default();
    values.extend(THRESHOLDS.iter().map(|threshold| format!("mAP@{threshold:.1}")).zip(by_threshold));
    values
}
