//! Tasks' results as a video's entry in the official file of predictions.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Asked, Task};
use crate::Question;
use crate::datasets::Dataset;
use crate::media::VideoFacts;
use crate::tasks::Request;
use crate::tasks::{Object, PointTrack, Segment};

/// The part of `result.json` that predictions are made of.
#[derive(Deserialize)]
pub struct Found {
    video: VideoFacts,
    objects: Vec<Object>,
    option: Option<usize>,
    #[serde(default)]
    points: Vec<PointTrack>,
    #[serde(default)]
    segments: Vec<Segment>,
}

/// Far finer than a pixel, and short in the file.
fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}

/// A box on each of `frames`, as the scorers demand. A hidden object is taken to move straight to where it
/// is seen next. `None` if it is never seen.
fn bridged(boxes: &BTreeMap<usize, [f64; 4]>, frames: usize) -> Option<Vec<[f64; 4]>> {
    let at = |frame: usize| {
        let (before, after) = (boxes.range(..=frame).next_back(), boxes.range(frame..).next());
        let ((&from, first), (&to, last)) = (before.or(after)?, after.or(before)?);
        let share = if from < to { (frame - from) as f64 / (to - from) as f64 } else { 0.0 };
        Some(std::array::from_fn(|edge| rounded(first[edge] + share * (last[edge] - first[edge]))))
    };
    (0..frames).map(at).collect()
}

impl Found {
    /// `given` is the box that tracking began with, which stands in if the tracker saw nothing there.
    fn box_track(&self, id: u64, object: &Object, given: Option<&(usize, [f32; 4])>) -> Option<Value> {
        let (sides, frames) = ([self.video.width, self.video.height].map(f64::from), self.video.frames);
        let unit =
            |corners: &[u32; 4]| std::array::from_fn(|edge| f64::from(corners[edge]) / sides[edge % 2]);
        let mut boxes: BTreeMap<_, _> =
            object.boxes.iter().map(|(&frame, corners)| (frame, unit(corners))).collect();
        boxes.extend(given.map(|&(frame, corners)| (frame, corners.map(f64::from))));
        let (boxes, frames) = (bridged(&boxes, frames)?, Vec::from_iter(0..frames));
        Some(json!({ "id": id, "score": object.score, "frame_ids": frames, "bounding_boxes": boxes }))
    }

    /// The frames on which the point is visible, from the query's on.
    fn point_track(&self, id: u64, point: &PointTrack, query: usize) -> Value {
        let seen = (point.start_frame..).zip(&point.track).filter(|&(frame, seen)| frame >= query && seen.2);
        let (width, height) = (f64::from(self.video.width), f64::from(self.video.height));
        let (frames, points): (Vec<_>, (Vec<_>, Vec<_>)) =
            seen.map(|(frame, (x, y, _))| (frame, (rounded(y / height), rounded(x / width)))).unzip();
        json!({ "id": id, "frame_ids": frames, "points": points })
    }

    fn entries(&self, asked: &Asked) -> Vec<Value> {
        let ids = asked.ids.iter().copied();
        match &asked.request {
            Request::Ask(Question { ground: true, .. }) => {
                (0..).zip(&self.objects).filter_map(|(id, object)| self.box_track(id, object, None)).collect()
            }
            Request::Ask(Question { options, .. }) => Vec::from_iter(
                self.option
                    .map(|at| json!({ "id": asked.ids[0], "answer_id": at, "answer": options.get(at) })),
            ),
            Request::Track { boxes, points } => {
                // By id, since a fix may have dropped one.
                let object = |own: usize| self.objects.iter().find(|object| object.id == own);
                let objects = (1..).zip(ids.clone().zip(boxes));
                let paths = ids.zip(&self.points).zip(points);
                (objects.filter_map(|(own, (id, given))| self.box_track(id, object(own)?, Some(given))))
                    .chain(paths.map(|((id, point), given)| self.point_track(id, point, given.0)))
                    .collect()
            }
            Request::Locate { names, .. } => {
                let of_class = |(id, name): (u64, &String)| {
                    let segments = self.segments.iter().filter(|segment| segment.label == *name);
                    Vec::from_iter(segments.map(|Segment { score, start_s, end_s, .. }| {
                        json!({ "label": id.to_string(), "score": score.to_string(), "timestamps": [start_s, end_s] })
                    }))
                };
                ids.zip(names).flat_map(of_class).collect()
            }
            Request::Segment(_) => Vec::new(),
        }
    }
}

impl Task {
    pub fn results_name(&self, split: &str) -> String {
        super::submission::official_name(self.key, &crate::datasets::splits::plain(split))
    }

    /// What the official file holds for one video, given its finished items.
    pub fn prediction(&self, finished: &[(&Asked, Found)]) -> Value {
        let all = || finished.iter().flat_map(|(asked, found)| found.entries(asked)).collect::<Value>();
        let keyed =
            |(asked, found): &(&Asked, Found)| (asked.ids[0].to_string(), found.entries(asked).into());
        match self.dataset {
            Dataset::McQa | Dataset::ObjectTracking => all(),
            Dataset::GroundedQa => json!({ self.key: finished.iter().map(keyed).collect::<Map<_, _>>() }),
            _ => json!({ self.key: all() }),
        }
    }
}
