//! A shot seen at a few moments, which is enough to tell its objects apart.

use std::ops::Range;
use std::sync::Arc;

use image::RgbImage;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::flow::{Pyramid, grid};
use super::tracker::{Features, Seed};
use super::{Embedding, Perception};
use crate::Result;
use crate::geometry::{Affine, Mask, Point, Rect, Size, Trajectory, distance};
use crate::media::{Filter, Video, resize};
use crate::progress::Unit;
use crate::runtime::Lazy;

/// Larger frames are reduced to this many pixels.
const WORKING_PIXELS: usize = 1280 * 720;
/// The camera's movement at an object is that of this many background points nearest its feet.
const NEARBY_POINTS: usize = 48;
/// With fewer, as before a blank wall, the camera is taken to be still.
const LEAST_POINTS: usize = 8;
/// A track has leapt when its overlap with its last mask is less than this share of its rival's.
const LEAP: f64 = 0.7;

pub struct Scene<'a> {
    pub(super) perception: &'a Perception,
    video: &'a Video,
    pub shot: Range<usize>,
    /// The frame of each moment.
    pub frames: Vec<usize>,
    pub times_s: Vec<f32>,
    /// The size of its pictures and masks.
    pub size: Size,
    pictures: Lazy<Vec<RgbImage>>,
    features: Vec<Lazy<Features>>,
}

/// `count` of the values in `range`, evenly from its first to its last; the middle one if `count` is 1.
pub fn spread(range: Range<usize>, count: usize) -> Vec<usize> {
    let (count, last) = (count.min(range.len()), range.len().saturating_sub(1));
    let step = |at: usize| if count == 1 { last / 2 } else { (at * last + (count - 1) / 2) / (count - 1) };
    (0..count).map(|at| range.start + step(at)).collect()
}

/// A square view of an object with a little of its surroundings, which `dim` fades so that neighbours count less.
pub fn crop(picture: &RgbImage, mask: &Mask, side: u32, dim: f32) -> RgbImage {
    let size = mask.size();
    let bounds = mask.bounds().unwrap_or(size.rect());
    let length = 1.1 * bounds.width().max(bounds.height()) + 8.0;
    // A long object is stretched a little rather than drowned in background.
    let fill = |own: f32| (1.1 * own + 8.0).max(0.6 * length);
    let region = Rect::around(bounds.centre(), fill(bounds.width()), fill(bounds.height())).moved_into(size);
    let scale = side as f32 / region.width().max(region.height());
    let shape =
        Size::new(((region.width() * scale) as u32).max(1), ((region.height() * scale) as u32).max(1));
    let mut view = resize(picture, region, shape, Filter::Bicubic);
    for (x, y, pixel) in view.enumerate_pixels_mut() {
        let source = |at: u32, start: f32| (start + (at as f32 + 0.5) / scale) as u32;
        if !mask.contains(source(x, region.x1), source(y, region.y1)) {
            pixel.0 = pixel.0.map(|value| (f32::from(value) * (1.0 - dim) + 128.0 * dim) as u8);
        }
    }
    view
}

/// Of two tracks on the same pixels, the one that leapt there is wrong.
fn has_leapt_onto(rival: &[Mask], (previous, before): (usize, &Mask), (now, mask): (usize, &Mask)) -> bool {
    rival[now].overlap(mask) * 10 > mask.area() * 3
        && mask.iou(before) < LEAP * rival[now].iou(&rival[previous])
}

impl<'a> Scene<'a> {
    /// Looks at `shot` on the given frames, which rise.
    pub fn new(perception: &'a Perception, video: &'a Video, shot: Range<usize>, frames: Vec<usize>) -> Self {
        let times_s = frames.iter().map(|&frame| video.time_s(frame) as f32).collect();
        let (size, features) =
            (video.size().within(WORKING_PIXELS), frames.iter().map(|_| Lazy::default()).collect());
        Self { perception, video, shot, frames, times_s, size, pictures: Lazy::default(), features }
    }

    pub fn pictures(&self) -> Result<Arc<Vec<RgbImage>>> {
        self.pictures.get(|| {
            let whole = self.video.size();
            let reduced = |image| {
                if whole == self.size {
                    image
                } else {
                    resize(&image, whole.rect(), self.size, Filter::Bilinear)
                }
            };
            self.video.read(self.frames.clone()).map(|frame| Ok(reduced(frame?.image))).collect()
        })
    }

    /// Frees the pictures and features; they are made again if they are needed.
    pub fn release(&mut self) {
        self.pictures = Lazy::default();
        self.features.fill_with(Lazy::default);
    }

    /// Where full-rate tracking starts, given a `start` in this scene's own moments and pixels.
    pub fn seed(&self, start: &Seed) -> Seed {
        let size = self.video.size();
        let shape = start.shape.as_ref().map(|shape| shape.resized(size));
        Seed { frame: self.frames[start.frame], rect: start.rect.rescaled(self.size, size), shape }
    }

    pub(super) fn cached<T>(
        &self,
        kind: &str,
        key: impl Serialize,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        self.perception.cached(
            kind,
            (self.video.content_key()?, self.perception.sam()?.identity(), key),
            compute,
        )
    }

    pub(super) fn features(&self, moment: usize) -> Result<Arc<Features>> {
        let encode = || self.perception.sam()?.encode(&self.pictures()?[moment], self.size.rect());
        self.features[moment].get(|| self.cached("frame-features", self.frames[moment], encode))
    }

    /// The embedding of the object under `mask` at `moment`. Surroundings help to recognise a `sure` object;
    /// a doubtful one is shown almost alone, or a wall would pass for whatever stands before it.
    pub fn look(&self, moment: usize, mask: &Mask, sure: bool) -> Result<Embedding> {
        let dim = if sure { 0.4 } else { 0.9 };
        let embed = || {
            self.perception.embedder.picture(&crop(
                &self.pictures()?[moment],
                mask,
                super::embedder::SIDE,
                dim,
            ))
        };
        self.cached("object-embeddings", (self.frames[moment], mask, dim), embed)
    }

    /// Follows the object at `start` through every moment, keeping off the tracks of its `rivals`.
    pub(super) fn track(&self, start: &Seed, rivals: &[&[Mask]]) -> Result<Vec<Mask>> {
        // Most tracks meet no rival, and one made alone is found in the cache whatever else is tracked.
        let (alone, moment) = (self.track_among(start, &[])?, start.frame);
        let runs_into = |rival: &&[Mask]| {
            let mut steps = (0..alone.len())
                .filter(|&now| now != moment)
                .map(|now| (if now > moment { now - 1 } else { now + 1 }, now));
            steps.any(|(previous, now)| {
                has_leapt_onto(rival, (previous, &alone[previous]), (now, &alone[now]))
            })
        };
        let met: Vec<&[Mask]> = rivals.iter().copied().filter(runs_into).collect();
        if met.is_empty() { Ok(alone) } else { self.track_among(start, &met) }
    }

    fn track_among(&self, start: &Seed, rivals: &[&[Mask]]) -> Result<Vec<Mask>> {
        self.cached("candidate-tracks", (&self.frames, start, rivals), || {
            let (sam, count, moment) = (self.perception.sam()?, self.frames.len(), start.frame);
            let mut stage =
                self.perception.progress().stage("tracking a candidate", Unit::Frames, count as u64 - 1);
            let marked = sam.outline_seed(&*self.features(moment)?, start)?;
            let first = sam.start(&*self.features(moment)?, &marked, count)?;
            let mut track = vec![marked.soft.to_mask(self.size); count];
            for order in [(moment + 1..count).collect::<Vec<_>>(), (0..moment).rev().collect()] {
                let (mut memory, mut previous) = (first.clone(), moment);
                for now in order {
                    let features = self.features(now)?;
                    let mut outline = sam.find(&features, &memory)?;
                    let mask = outline.soft.to_mask(self.size);
                    for rival in rivals
                        .iter()
                        .filter(|rival| has_leapt_onto(rival, (previous, &track[previous]), (now, &mask)))
                    {
                        outline.yield_to(&rival[now], self.size);
                    }
                    sam.remember(&features, &outline, &mut memory)?;
                    (track[now], previous) = (outline.soft.to_mask(self.size), now);
                    stage.advance(1)?;
                }
            }
            Ok(track)
        })
    }

    /// The camera's own trajectory: that of something which keeps its place in the picture.
    pub fn camera(&self) -> Result<Trajectory> {
        let side = 0.12 * self.size.width as f32;
        let middle =
            Mask::from_fn_within(self.size, Rect::around(self.size.rect().centre(), side, side), |_, _| true);
        Ok(self.trajectories(&[&vec![middle; self.frames.len()]])?.swap_remove(0))
    }

    /// The trajectory of each of `objects`, whose masks are all kept out of the background.
    pub(super) fn trajectories(&self, objects: &[&[Mask]]) -> Result<Vec<Trajectory>> {
        let flow: Vec<Vec<(Point, Point)>> = self.cached("camera-flow", &self.frames, || {
            let pyramids: Vec<Pyramid> = self.pictures()?.iter().map(Pyramid::new).collect();
            Ok(pyramids.windows(2).map(|pair| pair[0].follow(&pair[1], grid(self.size.rect(), 16))).collect())
        })?;
        let camera = |masks: &[Mask], moment: usize| {
            let own = masks[moment].bounds();
            // Flow is measured in a window, so a point just beside an object still moves with it.
            let margin = 0.012 * self.size.width as f32;
            let taken: Vec<Rect> =
                objects.iter().filter_map(|other| Some(other[moment].bounds()?.grown(margin))).collect();
            let is_background = |(point, _): &(Point, Point)| !taken.iter().any(|rect| rect.contains(*point));
            let mut background: Vec<_> = flow[moment].iter().copied().filter(is_background).collect();
            if let Some(own) = own {
                let feet = (own.centre().0, own.y2);
                background.sort_by(|a, b| distance(a.0, feet).total_cmp(&distance(b.0, feet)));
                background.truncate(NEARBY_POINTS);
            }
            Affine::fit(&background).filter(|_| background.len() >= LEAST_POINTS).unwrap_or(Affine::IDENTITY)
        };
        let trajectory = |masks: &&[Mask]| {
            let camera: Vec<Affine> = (0..flow.len()).map(|moment| camera(masks, moment)).collect();
            Trajectory::new(self.size, &self.times_s, masks, &camera)
        };
        Ok(objects.iter().map(trajectory).collect())
    }
}
