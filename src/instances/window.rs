//! A stretch of one shot, seen at some sample frames. It is a unit of work, not of identity.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Picture;
use crate::Result;
use crate::calibration::window::*;
use crate::geometry::{Affine, Mask, Point, Rect, Size, Trajectory, distance, spread};
use crate::ids::{FrameIndex, SampleIndex};
use crate::media::{Filter, Video, resize};
use crate::vision::flow::{Pyramid, grid};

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
    if rate.is_none() && frames.len() <= SAMPLES.end {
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
    let steps = (total.round() as usize + 1).clamp(SAMPLES.start, SAMPLES.end) - 1;
    let at = |step: usize| sums.partition_point(|&sum| sum < total * step as f32 / steps as f32 - 1e-3);
    let mut samples: Vec<usize> =
        (0..steps).map(|step| frames.start + at(step)).chain([frames.end - 1]).collect();
    samples.dedup();
    samples
}

/// Between each two samples, where some points of the picture went.
#[derive(Serialize, Deserialize)]
pub struct Flow(pub(super) Vec<Vec<(Point, Point)>>);

impl Flow {
    pub fn of(pictures: &[Picture]) -> Self {
        let pyramids: Vec<Pyramid> = pictures.iter().map(|picture| Pyramid::new(&picture.image)).collect();
        Self(
            pyramids
                .windows(2)
                .map(|pair| pair[0].follow(&pair[1], grid(pictures[0].size().rect(), 16)))
                .collect(),
        )
    }
}

impl Window {
    pub fn new(video: &Video, shot: Range<FrameIndex>, frames: Vec<FrameIndex>) -> Self {
        let times_s = frames.iter().map(|&frame| video.time_s(frame) as f32).collect();
        Self { shot, frames, times_s, size: video.size().within(WORKING_PIXELS) }
    }

    pub fn span(&self) -> Range<usize> {
        self.frames[0]..self.frames[self.frames.len() - 1] + 1
    }

    /// The samples on which objects are detected.
    pub fn keys(&self) -> Vec<usize> {
        spread(0..self.frames.len(), (self.frames.len().div_ceil(KEY_STRIDE)).max(LEAST_KEYS))
    }

    /// Some frames, which rise, at the working size.
    pub fn read(video: &Video, frames: &[FrameIndex]) -> Result<Vec<Picture>> {
        let (whole, size) = (video.size(), video.size().within(WORKING_PIXELS));
        let reduced = |mut frame: crate::media::Frame| {
            if whole != size {
                frame.image = resize(&frame.image, whole.rect(), size, Filter::Bilinear);
            }
            Picture::of(video, frame)
        };
        video.read(frames.to_vec()).map(|frame| frame.map(reduced)).collect()
    }

    /// The camera's own trajectory: that of something which keeps its place in the picture.
    pub fn camera(&self, flow: &Flow) -> Trajectory {
        let (side, count) = (0.12 * self.size.width as f32, self.frames.len());
        let middle =
            Mask::from_fn_within(self.size, Rect::around(self.size.rect().centre(), side, side), |_, _| true);
        let masks = vec![middle; count];
        self.trajectory(flow, &masks, &vec![true; count], &[&masks])
    }

    /// The trajectory of an object with these `masks`. All `objects` are kept out of the background.
    pub fn trajectory(
        &self,
        flow: &Flow,
        masks: &[Mask],
        reliable: &[bool],
        objects: &[&[Mask]],
    ) -> Trajectory {
        let camera = |sample: SampleIndex| {
            // Flow is measured in a window, so a point just beside an object still moves with it.
            let margin = 0.012 * self.size.width as f32;
            let taken: Vec<Rect> =
                objects.iter().filter_map(|other| Some(other[sample].bounds()?.grown(margin))).collect();
            let is_background = |(point, _): &(Point, Point)| !taken.iter().any(|rect| rect.contains(*point));
            let mut background: Vec<_> = flow.0[sample].iter().copied().filter(is_background).collect();
            if let Some(own) = masks[sample].bounds() {
                let feet = (own.centre().0, own.y2);
                background.sort_by(|a, b| distance(a.0, feet).total_cmp(&distance(b.0, feet)));
                background.truncate(NEARBY_POINTS);
            }
            Affine::fit(&background).filter(|_| background.len() >= LEAST_POINTS).unwrap_or(Affine::IDENTITY)
        };
        let camera: Vec<Affine> = (0..flow.0.len()).map(camera).collect();
        Trajectory::new(self.size, &self.times_s, masks, reliable, &camera)
    }
}
