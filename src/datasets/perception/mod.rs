//! The Perception Test's six tasks, each one file of annotations and one of predictions.

mod answered;
mod asked;
mod expected;
mod files;
mod grounded_qa;
mod localisation;
mod mc_qa;
mod media;
mod object_tracking;
mod point_tracking;
mod submission;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::asked::{Asked, Classes, MissingCuts, TaskSplit, read_classes};
use self::submission::Submission;
use super::json::{self, Flag};
use super::predictions::Predictions;
use super::scores::{Tally, Values};
use super::{Dataset, Scores};
use crate::metrics::mean;
use crate::progress::Progress;
use crate::{Error, Result};

pub struct Task {
    pub dataset: Dataset,
    /// The name of the task's list in each video, and part of its files' names.
    key: &'static str,
    tally: fn(&Path, &Submission, &Progress) -> Result<Tally>,
}

impl Task {
    pub fn of(dataset: Dataset) -> Option<Self> {
        let (key, tally): (_, fn(&Path, &Submission, &Progress) -> _) = match dataset {
            Dataset::GroundedQa => ("grounded_question", grounded_qa::score),
            Dataset::McQa => ("mc_question", mc_qa::score),
            Dataset::ObjectTracking => ("object_tracking", object_tracking::score),
            Dataset::PointTracking => ("point_tracking", point_tracking::score),
            Dataset::ActionLocalisation => (localisation::ACTIONS, localisation::score),
            Dataset::SoundLocalisation => ("sound_localisation", localisation::score),
            Dataset::Mevis | Dataset::RefYoutubeVos | Dataset::RefDavis17 | Dataset::RefAvs => return None,
        };
        Some(Self { dataset, key, tally })
    }

    pub(super) fn score(
        &self,
        root: &Path,
        predictions: &Predictions,
        split: Option<&str>,
        progress: &Progress,
    ) -> Result<Scores> {
        let mut parts = Vec::new();
        for (name, source) in files::choose(self.key, root, predictions, split)? {
            let tally = (self.tally)(&source, &Submission::read(self.key, predictions, &name)?, progress)?;
            if tally.items.is_empty() || tally.values.is_empty() {
                return Err(Error::in_file(&source, format!("has no {} truth to score against", self.key)));
            }
            parts.push((name, "Perception Test", tally));
        }
        Ok(Scores::new(self.dataset, parts))
    }
}

#[derive(Deserialize)]
struct Metadata {
    num_frames: u32,
    /// Height, then width.
    resolution: [u32; 2],
    is_camera_moving: Flag,
}

/// An annotation file's videos, with their ids.
fn videos<V: DeserializeOwned>(source: &Path) -> Result<Vec<(String, V)>> {
    Ok(json::read::<BTreeMap<String, V>>(source)?.into_iter().collect())
}

/// The mean of the videos' scores as `name`, then the means for still and for moving cameras.
fn by_camera(name: &str, videos: &[(Flag, f64)]) -> Values {
    let over = |(prefix, moving): (&str, Option<bool>)| {
        let chosen = videos.iter().filter(|(flag, _)| moving.is_none_or(|moving| moving == flag.is_set()));
        Some((format!("{prefix}{name}"), mean(chosen.map(|video| video.1))?))
    };
    [("", None), ("static/", Some(false)), ("moving/", Some(true))].into_iter().filter_map(over).collect()
}

/// `values` by the frame that each belongs to.
fn by_frame<T>(frames: &[u32], values: impl ExactSizeIterator<Item = T>) -> Result<BTreeMap<u32, T>, String> {
    if frames.len() != values.len() {
        return Err(format!("has {} frame ids for {} positions", frames.len(), values.len()));
    }
    Ok(frames.iter().copied().zip(values).collect())
}
