//! One object that is being followed: what the tracker remembers of it, and where and how it was last seen.

use std::sync::Arc;

use super::Picture;
use super::appearance::{Appearance, Palette};
use super::views::Need;
use crate::geometry::{Mask, Point, Rect};
use crate::vision::Tracker;

/// An object that is gone for longer, in seconds or in frames looked at, may have been replaced by another.
const BRIEF: (f32, usize) = (1.5, 10);
/// The side of the widest view that shows an object well, in its own lengths: as a rule, and while it is in doubt.
const WIDEST: (f32, f32) = (8.0, 5.0);
/// With each look that misses it, the search reaches further by so many of its lengths.
const SPREAD: f32 = 0.3;

/// An object on a frame where it can be seen.
pub struct Sighting {
    pub picture: Picture,
    pub mask: Mask,
    pub bounds: Rect,
    pub palette: Palette,
    /// Made when it is first needed.
    pub appearance: std::sync::OnceLock<Appearance>,
}

impl Sighting {
    /// `None` for an empty mask.
    pub fn new(picture: &Picture, mask: Mask) -> Option<Arc<Self>> {
        let (bounds, palette) = (mask.bounds()?, Palette::of(&picture.image, &mask));
        Some(Arc::new(Self {
            picture: picture.clone(),
            mask,
            bounds,
            palette,
            appearance: Default::default(),
        }))
    }
}

pub struct Target<T: Tracker> {
    pub id: usize,
    /// See [`Claim`](super::ownership::Claim).
    pub shares: Vec<usize>,
    /// Made from `first` when the network is first needed.
    pub(super) memory: Option<T::Memory>,
    pub(super) first: Arc<Sighting>,
    /// The latest sighting that showed about all of it.
    pub(super) clear: Arc<Sighting>,
    pub(super) last: Arc<Sighting>,
    pub(super) view: Option<Rect>,
    /// In pixels a frame.
    velocity: Point,
    /// The tracker's estimate of the last mask.
    pub quality: f32,
    /// How many frames have been looked at since `last`.
    pub missed: usize,
    pub(super) is_past_a_cut: bool,
}

impl<T: Tracker> Clone for Target<T> {
    fn clone(&self) -> Self {
        let [first, clear, last] = [&self.first, &self.clear, &self.last].map(Arc::clone);
        Self { shares: self.shares.clone(), memory: self.memory.clone(), first, clear, last, ..*self }
    }
}

impl<T: Tracker> Target<T> {
    /// `None` for an empty mask.
    pub fn new(id: usize, picture: &Picture, mask: Mask) -> Option<Self> {
        let first = Sighting::new(picture, mask)?;
        Some(Self {
            id,
            shares: Vec::new(),
            memory: None,
            clear: first.clone(),
            last: first.clone(),
            first,
            view: None,
            velocity: (0.0, 0.0),
            quality: 1.0,
            missed: 0,
            is_past_a_cut: false,
        })
    }

    /// Its mask on the latest frame that was looked at.
    pub fn mask(&self) -> Mask {
        if self.missed == 0 { self.last.mask.clone() } else { Mask::empty(self.last.mask.size()) }
    }

    /// The IoU of its latest mask with another, once their middles are brought together.
    pub(super) fn outline_agreement(&self, other: &Mask) -> f64 {
        let own = self.mask();
        let middles = own.centroid().zip(other.centroid());
        middles.map_or(0.0, |(from, to)| own.shifted((to.0 - from.0, to.1 - from.1)).iou(other))
    }

    fn movement(&self, picture: &Picture) -> Point {
        let frames = picture.frame.abs_diff(self.last.picture.frame) as f32 / (1 + self.missed) as f32;
        (self.velocity.0 * frames, self.velocity.1 * frames)
    }

    /// Where it should be on `picture`; empty while it is hidden.
    pub(super) fn expected(&self, picture: &Picture) -> Mask {
        let (x, y) = self.movement(picture);
        self.mask().shifted((0.5 * x, 0.5 * y))
    }

    /// The box in which it would be no surprise. A half-hidden object gets room for all of itself.
    pub(super) fn whereabouts(&self, picture: &Picture) -> Rect {
        let (last, whole, (x, y)) = (self.last.bounds, self.clear.bounds, self.movement(picture));
        let here =
            Rect::around(last.centre(), last.width().max(whole.width()), last.height().max(whole.height()));
        here.hull(Rect::new(last.x1 + x, last.y1 + y, last.x2 + x, last.y2 + y))
    }

    pub(super) fn need(&self, picture: &Picture, is_in_doubt: bool) -> Need {
        let length = (self.clear.bounds.area() * self.clear.mask.area() as f32).powf(0.25);
        let widest = length * if is_in_doubt { WIDEST.1 } else { WIDEST.0 };
        // While it is hidden it may have stopped, kept its speed, or strayed, the more so the longer it is.
        let (near, (x, y), missed) = (self.whereabouts(picture), self.movement(picture), self.missed as f32);
        let (x, y, spread) = (x * missed, y * missed, SPREAD * missed);
        let onward = Rect::new(near.x1 + x, near.y1 + y, near.x2 + x, near.y2 + y);
        let rect = near.hull(onward).grown(spread * near.length());
        Need { rect, widest: widest * (1.0 + 2.0 * spread), current: self.view }
    }

    pub(super) fn is_long_gone(&self, picture: &Picture) -> bool {
        let seconds = (picture.time_s - self.last.picture.time_s).abs();
        self.is_past_a_cut || self.missed > BRIEF.1 || (self.missed > 1 && seconds > BRIEF.0)
    }

    /// Whether it was last seen at the picture's edge, and mostly beyond it.
    pub fn was_leaving(&self) -> bool {
        self.last.mask.is_clipped() && 2 * self.last.mask.area() < self.clear.mask.area()
    }

    /// Whether it has left the scene, so that only its appearance can tell that it is back.
    pub fn has_left(&self, picture: &Picture) -> bool {
        self.is_past_a_cut || (self.is_long_gone(picture) && self.last.mask.is_clipped())
    }

    pub(super) fn see(&mut self, seen: Arc<Sighting>, quality: f32) {
        let frames = seen.picture.frame.abs_diff(self.last.picture.frame).max(1) as f32;
        let (from, to) = (self.last.bounds.centre(), seen.bounds.centre());
        let is_continued = self.missed == 0 && !self.is_past_a_cut;
        self.velocity =
            if is_continued { ((to.0 - from.0) / frames, (to.1 - from.1) / frames) } else { (0.0, 0.0) };
        let share = seen.mask.area() as f32 / self.clear.mask.area() as f32;
        // An object that recedes shrinks both ways, and one that is being hidden only one way.
        let (own, known) = (seen.bounds, self.clear.bounds);
        let keeps_shape = (own.width() * known.height() / (own.height() * known.width())).ln().abs() < 0.25;
        if share >= 1.0
            || (!seen.mask.is_clipped() && quality > 0.6 && (share > 0.8 || keeps_shape && share > 0.3))
        {
            self.clear = seen.clone();
        }
        (self.last, self.quality, self.missed, self.is_past_a_cut) = (seen, quality, 0, false);
    }
}
