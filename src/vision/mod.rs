//! The networks that see, behind the traits that the rooms above use.

mod blazeface;
mod detr;
mod dino;
pub mod flow;
mod labels;
mod memo;
mod parts;
pub mod points;
mod sam;
mod siglip;

use std::sync::Arc;

use image::RgbImage;
use serde::{Deserialize, Serialize};

pub use blazeface::BlazeFace;
pub use detr::Detr;
pub use dino::Dino;
pub use labels::Labels;
pub use parts::{LocatedPart, PartLocator};
pub use sam::{Preset, Sam, Weights};
pub use siglip::Siglip;

use crate::Result;
use crate::geometry::{Point, Rect, SoftMask};
use crate::runtime::Runtime;
use crate::store::{Cache, Floats};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detection {
    pub rect: Rect,
    /// The probability that there is an object at all.
    pub confidence: f32,
    pub labels: Labels,
}

pub trait Detector: Send + Sync {
    /// Changes whenever its weights do. Needs no download.
    fn identity(&self) -> Result<String>;

    /// The nouns that its labels are.
    fn names(&self) -> Vec<&'static str>;

    /// The objects within `view`, in the picture's pixels, the most confident first.
    fn detect(&self, picture: &RgbImage, view: Rect) -> Result<Vec<Detection>>;
}

/// The detector that tasks use.
pub fn detector(runtime: &Runtime, cache: &Cache) -> Box<dyn Detector> {
    Box::new(Detr::new(runtime, cache))
}

/// A unit vector.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Embedding(pub(crate) Floats);

impl Embedding {
    /// The unit vector in the direction of some `values`.
    pub fn along(values: &[f32]) -> Self {
        let length = values.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        Self(Floats(values.iter().map(|value| value / length).collect()))
    }

    pub fn cosine(&self, other: &Self) -> f32 {
        ndarray::aview1(&self.0).dot(&ndarray::aview1(&other.0))
    }
}

/// Features by which one object is told from another of its kind.
pub trait Embedder: Sync {
    fn embed(&self, crop: &RgbImage) -> Result<Embedding>;

    /// The probability that two crops show one object, where that is as likely as not beforehand.
    fn same(&self, a: &Embedding, b: &Embedding) -> f32;
}

/// One object on one frame.
#[derive(Clone)]
pub struct Outline {
    /// It has no inside where the object is hidden.
    pub soft: SoftMask,
    /// The network's estimate of the mask's IoU with the truth.
    pub quality: f32,
    /// What else the tracker wants back in order to remember the object.
    pub token: Arc<[f32]>,
}

/// How closely the tracker compares a frame with its memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Enough for an object that stands alone.
    Usual,
    /// Enough to tell it from a look-alike that it touches.
    High,
}

pub trait Tracker: Sync {
    /// A part of a frame, encoded. One serves every object.
    type Features;
    /// Cheap to clone, so that tracking can branch.
    type Memory: Clone;

    /// Whether it must compute its published function: whole frames, all of them, with nothing overruled.
    fn is_exact(&self) -> bool;

    fn encode(&self, picture: &RgbImage, view: Rect) -> Result<Self::Features>;

    /// What may be meant by one object in `rect` and under all the `clicks`, the likeliest first.
    fn outlines(
        &self,
        features: &Self::Features,
        rect: Option<Rect>,
        clicks: &[Point],
    ) -> Result<Vec<Outline>>;

    /// The memory of an object first seen as `outline`, to be followed through `frames` frames in all.
    fn start(&self, features: &Self::Features, outline: &Outline, frames: usize) -> Result<Self::Memory>;

    /// The remembered object in the next frame.
    fn find(&self, features: &Self::Features, memory: &Self::Memory, effort: Effort) -> Result<Outline>;

    fn remember(&self, features: &Self::Features, outline: &Outline, memory: &mut Self::Memory)
    -> Result<()>;
}
