//! Follows given objects from frame to frame. Nothing here knows of sentences, or which networks are used.
//!
//! [`Propagation`] is the one step. [`Models::follow`] gives masks on every frame, from boxes or known masks.

mod appearance;
mod carry;
mod continuity;
mod correct;
mod follow;
mod job;
mod masks;
mod ownership;
mod pass;
mod propagation;
mod target;
#[cfg(test)]
pub mod tests;
mod views;

use std::sync::Arc;

use image::RgbImage;

pub use appearance::{Palette, crop};
pub use carry::Morph;
pub use correct::Correction;
pub use job::{Anchor, TrackJob, Tracked};
pub use masks::{MOST_OBJECTS, Masks};
pub use ownership::despeckled;
pub use propagation::{Options, Propagation};
pub use target::Target;

use crate::Result;
use crate::geometry::{Mask, Point, Rect, Size};
use crate::ids::FrameIndex;
use crate::media::{Frame, Video};
use crate::progress::Progress;
use crate::vision::{Embedder, Tracker};

pub struct Models<'a, T: Tracker> {
    pub tracker: &'a T,
    pub embedder: &'a dyn Embedder,
    pub progress: &'a Progress,
}

/// The tracker's estimate of a region times its stability. A region with less is no object.
const LEAST_CLARITY: f32 = 0.3;

impl<T: Tracker> Models<'_, T> {
    /// The part of a picture in which the tracker sees an `object` best.
    fn view(&self, picture: Size, object: Rect) -> Rect {
        if self.tracker.is_exact() { picture.rect() } else { views::around(picture, object) }
    }

    /// The masks that a box and clicks may mean, each with how clear it is from 0 to 1.
    pub fn regions(
        &self,
        features: &T::Features,
        size: Size,
        rect: Option<Rect>,
        clicks: &[Point],
    ) -> Result<Vec<(Mask, f32)>> {
        let outlines = self.tracker.outlines(features, rect, clicks)?.into_iter();
        let judged =
            outlines.map(|outline| (outline.quality * outline.soft.stability(1.0).sqrt(), outline.soft));
        let clear = judged.filter(|(clarity, _)| *clarity >= LEAST_CLARITY);
        Ok(clear
            .map(|(clarity, soft)| (despeckled(&soft.to_mask(size)), clarity))
            .filter(|(mask, _)| !mask.is_empty())
            .collect())
    }
}

/// A frame that is cheap to hold on to.
#[derive(Clone)]
pub struct Picture {
    pub frame: FrameIndex,
    pub time_s: f32,
    pub image: Arc<RgbImage>,
}

impl Picture {
    pub fn of(video: &Video, Frame { index, image }: Frame) -> Self {
        Self { frame: index, time_s: video.time_s(index) as f32, image: Arc::new(image) }
    }

    pub fn size(&self) -> Size {
        Size::new(self.image.width(), self.image.height())
    }
}
