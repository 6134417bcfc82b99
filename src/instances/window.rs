//! A stretch of one shot, seen at some sample frames. It is a unit of work, not of identity.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::track::{Sighting, Track};
use crate::Result;
use crate::geometry::{Affine, Mask, Point, Rect, Size, Trajectory, distance, mean};
use crate::ids::{FrameIndex, SampleIndex};
use crate::media::{Filter, Frame, Video, resize};
use crate::tracking::Picture;
use crate::vision::flow::{Pyramid, grid};

/// Larger frames are reduced to this many pixels.
const WORKING_PIXELS: usize = 1280 * 720;
const LEAST_SAMPLES: usize = 12;
/// Where nothing changes, and where much does.
const SAMPLES_A_SECOND: [f32; 2] = [0.7, 4.0];
/// A picture changes much at this many levels a second, as a mean over its thumbnail.
const MUCH_CHANGE: f32 = 2.0;
/// A folder of up to so many frames is seen whole.
const SMALL_FOLDER: usize = 48;
/// The camera's movement at an object is that of this many background points nearest its feet.
const NEARBY_POINTS: usize = 48;
/// With fewer, as before a blank wall, the camera is taken to be still.
const LEAST_POINTS: usize = 8;
/// A box is good enough to measure movement by if its area is within this logarithm of its neighbours'.
const STEADY_AREA: f32 = 0.5;

#[derive(Clone, PartialEq)]
pub struct Window {
    pub shot: Range<FrameIndex>,
    /// The frame of each sample. The last is the next window's first, if the shot goes on.
    pub frames: Vec<FrameIndex>,
    pub times_s: Vec<f32>,
    /// The size of its pictures and masks.
    pub size: Size,
}

/// The samples of `frames`, the first and last among them, and closer together where the picture changes.
/// `changes` holds each frame's difference from the one before; `rate` is `None` where it is a guess.
pub fn sample(frames: Range<FrameIndex>, changes: &[f32], rate: Option<f64>) -> Vec<usize> {
    if rate.is_none() && frames.len() <= SMALL_FOLDER {
        return frames.collect();
    }
    let ([least, most], rate) = (SAMPLES_A_SECOND, rate.map_or(SAMPLES_A_SECOND[1], |rate| rate as f32));
    let share =
        |change: &f32| ((least + (most - least) * (change * rate / MUCH_CHANGE).min(1.0)) / rate).min(1.0);
    let sums = changes.iter().skip(1).map(share).scan(0.0, |sum, share| {
        *sum += share;
        Some(*sum)
    });
    let sums: Vec<f32> = [0.0].into_iter().chain(sums).collect();
    let total = sums[sums.len() - 1];
    let steps = (total.round() as usize).max(LEAST_SAMPLES - 1);
    let at = |step: usize| sums.partition_point(|&sum| sum < total * step as f32 / steps as f32 - 1e-3);
    let mut samples: Vec<usize> =
        (0..steps).map(|step| frames.start + at(step)).chain([frames.end - 1]).collect();
    samples.dedup();
    samples
}

/// Between each two samples, where some points of the picture went.
#[derive(Default, Serialize, Deserialize)]
pub struct Flow(pub(super) Vec<Vec<(Point, Point)>>);

impl Flow {
    /// What takes the background of one sample to a later one.
    pub fn camera(&self, from: SampleIndex, to: SampleIndex) -> Affine {
        self.0[from..to].iter().filter_map(|step| Affine::fit(step)).fold(Affine::IDENTITY, Affine::then)
    }
}

/// A frame at the size at which windows are looked at.
pub fn reduced(video: &Video, mut frame: Frame) -> Picture {
    let (whole, size) = (video.size(), video.size().within(WORKING_PIXELS));
    if whole != size {
        frame.image = resize(&frame.image, whole.rect(), size, Filter::Bilinear);
    }
    Picture::of(video, frame)
}

/// Some frames at that size, one at a time.
pub fn pictures(video: &Video, frames: Vec<FrameIndex>) -> impl Iterator<Item = Result<Picture>> {
    video.read(frames).map(|frame| Ok(reduced(video, frame?)))
}

impl Window {
    pub fn new(video: &Video, shot: Range<FrameIndex>, frames: Vec<FrameIndex>) -> Self {
        let times_s = frames.iter().map(|&frame| video.time_s(frame) as f32).collect();
        Self { shot, frames, times_s, size: video.size().within(WORKING_PIXELS) }
    }

    pub fn span(&self) -> Range<usize> {
        self.frames[0]..self.frames[self.frames.len() - 1] + 1
    }

    /// The sample on a `frame`, or else the next.
    pub fn sample_at(&self, frame: FrameIndex) -> SampleIndex {
        self.frames.partition_point(|&other| other < frame).min(self.frames.len() - 1)
    }

    /// The frames of up to `count` samples, each from the middle of its part of the window.
    pub fn keys(&self, count: usize) -> Vec<FrameIndex> {
        let middle = |part: usize| self.frames[(2 * part + 1) * self.frames.len() / (2 * count)];
        let mut keys = Vec::from_iter((0..count).map(middle));
        keys.dedup();
        keys
    }

    /// The flow between its samples. `visit` sees each picture, with what takes the last one's background to it.
    pub fn flow(&self, video: &Video, mut visit: impl FnMut(&Picture, Affine) -> Result<()>) -> Result<Flow> {
        let (mut flow, mut before) = (Flow::default(), None::<Pyramid>);
        for (sample, picture) in pictures(video, self.frames.clone()).enumerate() {
            let picture = picture?;
            let pyramid = Pyramid::new(&picture.image);
            flow.0.extend(before.map(|before| before.follow(&pyramid, grid(self.size.rect(), 16))));
            before = Some(pyramid);
            visit(&picture, flow.camera(sample.saturating_sub(1), sample))?;
        }
        Ok(flow)
    }

    /// The camera's own trajectory: that of something which keeps its place in the picture.
    pub fn camera(&self, flow: &Flow) -> Trajectory {
        let side = 0.12 * self.size.width as f32;
        let middle = Sighting::boxed(Rect::around(self.size.rect().centre(), side, side), 1.0);
        let sightings = self.frames.iter().map(|&frame| (frame, middle.clone())).collect();
        self.trajectory(flow, &Track { sightings, ..Track::default() }, &[])
    }

    /// The trajectory of a `track`'s boxes. The `others` are kept out of the background too.
    pub fn trajectory(&self, flow: &Flow, track: &Track, others: &[Track]) -> Trajectory {
        let seen = Vec::from_iter(self.frames.iter().map(|frame| track.sightings.get(frame)));
        let camera = |sample: SampleIndex| {
            let frame = self.frames[sample];
            let Some(own) = track.rect_at(frame) else {
                return Affine::IDENTITY;
            };
            // Flow is measured in a window, so a point just beside an object still moves with it.
            let margin = 0.012 * self.size.width as f32;
            let boxes = others.iter().filter_map(|other| other.rect_at(frame)).chain([own]);
            let taken = Vec::from_iter(boxes.map(|rect| rect.grown(margin)));
            let is_background = |(point, _): &(Point, Point)| !taken.iter().any(|rect| rect.contains(*point));
            let mut background: Vec<_> = flow.0[sample].iter().copied().filter(is_background).collect();
            let feet = (own.centre().0, own.y2);
            background.sort_by(|a, b| distance(a.0, feet).total_cmp(&distance(b.0, feet)));
            background.truncate(NEARBY_POINTS);
            Affine::fit(&background).filter(|_| background.len() >= LEAST_POINTS).unwrap_or(Affine::IDENTITY)
        };
        let is_reliable = |sample: SampleIndex| {
            let neighbours = [sample.checked_sub(1), Some(sample + 1)].map(|at| *seen.get(at?)?);
            let around = mean(neighbours.into_iter().flatten().map(|other| other.rect.area().ln()));
            seen[sample].zip(around).is_some_and(|(own, around)| {
                (own.confidence > 0.0 || own.mask.is_some())
                    && (own.rect.area().ln() - around).abs() < STEADY_AREA
            })
        };
        let filled = |one: &Option<&Sighting>| {
            one.map_or(Mask::empty(self.size), |one| Mask::of_rect(self.size, one.rect))
        };
        let boxes = Vec::from_iter(seen.iter().map(filled));
        let reliable = Vec::from_iter((0..seen.len()).map(is_reliable));
        let camera = Vec::from_iter((0..flow.0.len()).map(camera));
        Trajectory::new(self.size, &self.times_s, &boxes, &reliable, &camera)
    }
}
