//! Finds objects, follows them and keeps their identity. Nothing here knows of sentences, or which networks are used.
//!
//! A [`Window`] of a shot is looked at on some sample frames. Detections on a few of them become [`Proposal`]s, and
//! those that are wanted become [`Track`]s. [`link`] joins the tracks of one object into an instance.
//! [`Models::follow`] gives masks on every frame, from a user's boxes or from an instance's samples.

mod appearance;
mod carry;
mod continuity;
mod correct;
mod discovery;
mod follow;
mod halves;
mod job;
mod linking;
mod masks;
mod moving;
mod ownership;
mod pass;
mod propagation;
mod proposals;
mod review;
mod target;
#[cfg(test)]
mod tests;
mod views;
mod window;

use std::sync::Arc;

use image::RgbImage;

pub use appearance::crop;
pub use correct::Correction;
pub use job::{Anchor, TrackJob, Tracked};
pub use linking::{Piece, link};
pub use masks::{MOST_OBJECTS, Masks};
pub use proposals::{Proposal, tiles};
pub use review::Track;
pub use window::{Flow, Window, sample};

use crate::geometry::Size;
use crate::ids::FrameIndex;
use crate::media::{Frame, Video};
use crate::progress::Progress;
use crate::vision::{Detector, Embedder, Tracker};

pub struct Models<'a, T: Tracker> {
    pub detector: &'a dyn Detector,
    pub tracker: &'a T,
    pub embedder: &'a dyn Embedder,
    pub progress: &'a Progress,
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
