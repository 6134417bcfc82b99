//! The 2025 Perception Test's joint tracks, each ranked by the mean of two tasks' scores.

use std::fmt;

use serde_json::{Map, Value};

use super::{Dataset, Scores};
use crate::{Error, Result};

/// Two datasets, each with the key of its headline score.
#[derive(Clone, Copy)]
pub struct Joint([(Dataset, &'static str); 2]);

pub struct JointScores {
    parts: [Scores; 2],
    mean: f64,
}

impl Joint {
    pub fn named(name: &str) -> Option<Self> {
        Some(Self(match super::dataset::plain(name).as_str() {
            "jointtracking" => [(Dataset::ObjectTracking, "IoU"), (Dataset::PointTracking, "AJ")],
            "jointlocalisation" => {
                [(Dataset::ActionLocalisation, "mAP"), (Dataset::SoundLocalisation, "mAP")]
            }
            _ => return None,
        }))
    }

    /// `predictions` are the two tasks', or one folder that holds both.
    pub fn score<P>(
        self,
        predictions: &[P],
        score: impl Fn(Dataset, &P) -> Result<Scores>,
    ) -> Result<JointScores> {
        let [(first, _), (second, _)] = self.0;
        let parts = match predictions {
            [both] => [score(first, both)?, score(second, both)?],
            [one, other] => [score(first, one)?, score(second, other)?],
            _ => {
                return Err(Error::input(format!("give the predictions of {first}, then those of {second}")));
            }
        };
        let headlines = parts.iter().zip(self.0).map(|(scores, (_, key))| scores.flat().get(key)?.as_f64());
        let sum: Option<f64> = headlines.sum();
        let sum = sum.ok_or_else(|| Error::input("a joint score is of one split; choose it with --split"))?;
        Ok(JointScores { parts, mean: sum / 2.0 })
    }
}

impl JointScores {
    /// `mean`, then each task's keys after its name.
    pub fn flat(&self) -> Map<String, Value> {
        let keys = self.parts.iter().flat_map(|scores| {
            scores.flat().into_iter().map(|(key, value)| (format!("{}/{key}", scores.dataset), value))
        });
        [("mean".to_owned(), self.mean.into())].into_iter().chain(keys).collect()
    }
}

impl fmt::Display for JointScores {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}\n{}\nMean of the two: {:.4}", self.parts[0], self.parts[1], self.mean)
    }
}
