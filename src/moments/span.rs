//! A stretch of time in which something may happen.

use serde::Serialize;

use crate::query::Episode;

#[derive(Clone, Debug, Serialize)]
pub struct Span {
    pub start_s: f64,
    pub end_s: f64,
    pub score: f32,
    pub heard: bool,
}

impl Span {
    /// The part of an `episode` that lies `within` two times, to the millisecond.
    pub fn of(episode: Episode, within: (f64, f64), score: f32) -> Option<Self> {
        let [start_s, end_s] =
            [episode.from_s, episode.to_s].map(|time_s| (f64::from(time_s) * 1e3).round() / 1e3);
        let (start_s, end_s) = (start_s.max(within.0), end_s.min(within.1));
        (start_s < end_s).then_some(Self { start_s, end_s, score, heard: false })
    }

    pub fn iou(&self, other: &Self) -> f64 {
        let shared = self.end_s.min(other.end_s) - self.start_s.max(other.start_s);
        shared.max(0.0) / (self.end_s.max(other.end_s) - self.start_s.min(other.start_s))
    }
}
