//! One object through one window.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::geometry::{Mask, Rect, Size, highest, mean, median};
use crate::ids::FrameIndex;
use crate::vision::Labels;

/// Two boxes that agree this well are of one object.
pub const SAME_BOX: f32 = 0.5;
/// A detection, or a label, this probable is taken as it is.
pub const SURE: f32 = 0.9;

/// An object on one frame, in the pixels of its window.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sighting {
    pub rect: Rect,
    /// The detector's, and 0 where it missed the object.
    pub confidence: f32,
    /// The largest share of its box that a like object's covers.
    pub overlap: f32,
    pub mask: Option<Mask>,
}

impl Sighting {
    pub fn boxed(rect: Rect, confidence: f32) -> Self {
        Self { rect, confidence, overlap: 0.0, mask: None }
    }

    /// `None` for an empty mask.
    pub fn outlined(mask: Mask, confidence: f32) -> Option<Self> {
        Some(Self { rect: mask.bounds()?, confidence, overlap: 0.0, mask: Some(mask) })
    }
}

/// How a track's masks were made, from the cheapest to the best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Outlines {
    #[default]
    None,
    /// By SAM, from each box alone.
    Prompted,
    /// By SAM, with its memory of the object.
    Followed,
    /// As the plain shape of a face or a plate, on every frame.
    Drawn,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Track {
    /// On samples of its window, and for drawn tracks also between them. There is at least one.
    pub sightings: BTreeMap<FrameIndex, Sighting>,
    pub labels: Labels,
    pub outlines: Outlines,
}

/// An object on one sample.
#[derive(Clone)]
pub struct Sample {
    pub frame: FrameIndex,
    /// Its filled box unless it has been outlined, and empty where it is not seen.
    pub mask: Mask,
    /// From 0 to 1: how well the frame shows it.
    pub clarity: f32,
}

impl Sample {
    /// The clearest in each of up to `count` parts of the time that the object is well in view.
    pub fn clearest(mut all: Vec<Self>, count: usize) -> Vec<Self> {
        let best = highest(all.iter().map(|sample| sample.clarity));
        all.retain(|sample| !sample.mask.is_empty() && sample.clarity >= 0.3 * best);
        let parts = (0..count).map(|part| &all[part * all.len() / count..(part + 1) * all.len() / count]);
        parts.filter_map(|part| part.iter().max_by(|a, b| a.clarity.total_cmp(&b.clarity))).cloned().collect()
    }
}

impl Track {
    /// A thing that was seen once, and without a detector.
    pub fn seed(frame: FrameIndex, sighting: Sighting) -> Self {
        Self { sightings: [(frame, sighting)].into(), ..Self::default() }
    }

    pub fn first(&self) -> FrameIndex {
        self.sightings.keys().next().copied().unwrap_or(0)
    }

    pub fn last(&self) -> FrameIndex {
        self.sightings.keys().next_back().copied().unwrap_or(0)
    }

    /// Its box on any frame from its first to its last.
    pub fn rect_at(&self, frame: FrameIndex) -> Option<Rect> {
        let (from, before) = self.sightings.range(..=frame).next_back()?;
        let (to, after) = self.sightings.range(frame..).next()?;
        Some(before.rect.towards(after.rect, (frame - from) as f32 / (to - from).max(1) as f32))
    }

    /// Adds boxes on those `frames` of its life on which it was missed.
    pub fn fill_gaps(&mut self, frames: &[FrameIndex]) {
        let boxes = Vec::from_iter(frames.iter().filter_map(|&frame| Some((frame, self.rect_at(frame)?))));
        for (frame, rect) in boxes {
            self.sightings.entry(frame).or_insert(Sighting::boxed(rect, 0.0));
        }
    }

    /// The sum of its detections' confidences.
    pub fn support(&self) -> f32 {
        self.sightings.values().map(|sighting| sighting.confidence).sum()
    }

    /// The mean confidence of its detections.
    pub fn confidence(&self) -> f32 {
        let all = self.sightings.values().map(|sighting| sighting.confidence);
        mean(all.filter(|confidence| *confidence > 0.0)).unwrap_or(0.0)
    }

    /// The confidence of its best detection.
    pub fn peak(&self) -> f32 {
        highest(self.sightings.values().map(|sighting| sighting.confidence))
    }

    /// Whether the detector is sure of it, and of its name.
    pub fn is_named(&self) -> bool {
        self.labels.certainty() >= SURE && self.peak() >= SURE
    }

    /// The share of its sightings that have the box of `other`.
    pub fn share_in(&self, other: &Self) -> f32 {
        let is_same = |(frame, own): (&FrameIndex, &Sighting)| {
            other.sightings.get(frame).is_some_and(|theirs| theirs.rect.iou(own.rect) >= SAME_BOX)
        };
        mean(self.sightings.iter().map(|one| f32::from(is_same(one)))).unwrap_or(0.0)
    }

    /// It on each of some `frames`.
    pub fn samples(&self, frames: &[FrameIndex], size: Size) -> Vec<Sample> {
        let usual_area = median(self.sightings.values().map(|sighting| sighting.rect.area()));
        let sample = |&frame: &FrameIndex| {
            let Some(Sighting { rect, confidence, overlap, mask }) = self.sightings.get(&frame) else {
                return Sample { frame, mask: Mask::empty(size), clarity: 0.0 };
            };
            let mask = mask.clone().unwrap_or_else(|| Mask::of_rect(size, *rect));
            let nearness = (rect.area() / (2.0 * usual_area)).min(1.0).sqrt();
            let wholeness = if mask.is_clipped() { 0.6 } else { 1.0 } * (1.0 - 0.7 * overlap);
            Sample { frame, mask, clarity: nearness * wholeness * (0.1 + 0.9 * confidence.powi(3)) }
        };
        frames.iter().map(sample).collect()
    }

    /// Up to `count` of its clearest samples.
    pub fn clearest(&self, count: usize, size: Size) -> Vec<Sample> {
        Sample::clearest(self.samples(&Vec::from_iter(self.sightings.keys().copied()), size), count)
    }
}
