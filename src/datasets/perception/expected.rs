//! An annotation file's truth, for showing beside predictions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::json;

use super::{Task, files, videos};
use crate::Result;
use crate::datasets::Dataset;
use crate::datasets::json::Number;
use crate::datasets::segmentation::names::portable;
use crate::geometry::{Mask, Rect, Size};
use crate::report::{Expected, dot};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Video {
    mc_question: Vec<Entry>,
    grounded_question: Vec<Entry>,
    object_tracking: Vec<Entry>,
    point_tracking: Vec<Entry>,
    action_localisation: Vec<Entry>,
    sound_localisation: Vec<Entry>,
}

/// A question, a track or an event: each has some of these.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    id: Option<Number<u64>>,
    question: Option<String>,
    area: Option<String>,
    options: Vec<String>,
    answer_id: Option<Number<usize>>,
    answers: Vec<Number<u64>>,
    label: String,
    /// Microseconds.
    timestamps: Vec<f64>,
    frame_ids: Vec<usize>,
    bounding_boxes: Vec<[f32; 4]>,
    /// All y, then all x.
    points: [Vec<f32>; 2],
}

impl Entry {
    fn id(&self) -> u64 {
        self.id.as_ref().map_or(0, |id| id.0)
    }
}

/// The boxes and points of `tracks` as masks.
fn drawn<'a>(tracks: impl IntoIterator<Item = &'a Entry>) -> Expected {
    let (mut boxes, mut points) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for Entry { frame_ids, bounding_boxes, points: [ys, xs], .. } in tracks {
        frame_ids.iter().zip(bounding_boxes).for_each(|(&at, &own)| boxes.entry(at).or_default().push(own));
        frame_ids
            .iter()
            .zip(xs)
            .zip(ys)
            .for_each(|((&at, &x), &y)| points.entry(at).or_default().push((x, y)));
    }
    let frames = Vec::from_iter(BTreeSet::from_iter(boxes.keys().chain(points.keys()).copied()));
    let mask = move |frame, size: Size| {
        let boxed = |&own: &[f32; 4]| {
            Mask::from_fn_within(size, Rect::from(own).rescaled(Size::square(1), size), |_, _| true)
        };
        let dotted = |&(x, y): &(f32, f32)| dot(size, (x * size.width as f32, y * size.height as f32));
        let all = boxes.get(&frame).into_iter().flatten().map(boxed);
        let all = all.chain(points.get(&frame).into_iter().flatten().map(dotted));
        Ok(all.fold(Mask::empty(size), |all, mask| all.union(&mask)))
    };
    Expected {
        mask: (!frames.is_empty()).then(|| Box::new(mask) as _),
        frames: Some(frames),
        ..Expected::default()
    }
}

impl Video {
    /// A question is an item, and so are all the tracks or events of a video together.
    fn expected(&self, dataset: Dataset, id: &str) -> Vec<(String, Expected)> {
        let score_id = |entry: &Entry| format!("{id}/{}", entry.id());
        let question = |question: &Entry| {
            let is_answer = |track: &&Entry| question.answers.iter().any(|answer| answer.0 == track.id());
            let expected = Expected {
                text: question.question.clone(),
                kind: question.area.clone(),
                answer: question.answer_id.as_ref().and_then(|id| question.options.get(id.0).cloned()),
                score_ids: vec![score_id(question)],
                ..drawn(self.object_tracking.iter().filter(is_answer))
            };
            (format!("{}_{}", portable(id), question.id()), expected)
        };
        let tracks =
            |tracks: &[Entry]| Expected { score_ids: tracks.iter().map(score_id).collect(), ..drawn(tracks) };
        let events = |events: &[Entry]| {
            let segment = |Entry { label, timestamps, .. }: &Entry| {
                Some(
                    json!({ "label": label, "start_s": timestamps.first()? / 1e6, "end_s": timestamps.last()? / 1e6 }),
                )
            };
            let labels = Vec::from_iter(BTreeSet::from_iter(events.iter().map(|event| event.label.as_str())));
            let (text, segments) = (
                Some(labels.join(", ")).filter(|text| !text.is_empty()),
                events.iter().filter_map(segment).collect(),
            );
            Expected { text, segments, score_ids: vec![id.to_owned()], ..Expected::default() }
        };
        let whole = match dataset {
            Dataset::McQa => return self.mc_question.iter().map(question).collect(),
            Dataset::GroundedQa => return self.grounded_question.iter().map(question).collect(),
            Dataset::ObjectTracking => tracks(&self.object_tracking),
            Dataset::PointTracking => tracks(&self.point_tracking),
            Dataset::SoundLocalisation => events(&self.sound_localisation),
            _ => events(&self.action_localisation),
        };
        vec![(portable(id), whole)]
    }
}

impl Task {
    /// What is expected of each item of a run on `split`, with its id.
    pub fn expected(&self, root: &Path, split: &str) -> Result<Vec<(String, Expected)>> {
        let (_, source) = files::one(self.key, root, Some(split))?;
        Ok(videos::<Video>(&source)?
            .iter()
            .flat_map(|(id, video)| video.expected(self.dataset, id))
            .collect())
    }
}
