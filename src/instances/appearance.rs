//! What an object looks like, for telling whether something seen later is the same one.

use image::RgbImage;

use crate::Result;
use crate::geometry::{Mask, Rect, Size, mean, sigmoid};
use crate::media::{Filter, resize};
use crate::vision::{Embedder, Embedding};

const BINS: usize = 64;
const CROP_SIDE: u32 = 224;

/// A view of an object with a little of its surroundings, which `dim` fades so that neighbours count less.
pub fn crop(picture: &RgbImage, mask: &Mask, side: u32, dim: f32) -> RgbImage {
    let size = mask.size();
    let bounds = mask.bounds().unwrap_or(size.rect());
    let length = 1.1 * bounds.length() + 8.0;
    // A long object is stretched a little rather than drowned in background.
    let fill = |own: f32| (1.1 * own + 8.0).max(0.6 * length);
    let region = Rect::around(bounds.centre(), fill(bounds.width()), fill(bounds.height())).moved_into(size);
    let scale = side as f32 / region.length();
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

/// The square roots of the share of each rough colour under a mask.
#[derive(Clone)]
pub struct Palette(Vec<f32>);

impl Palette {
    pub fn of(picture: &RgbImage, mask: &Mask) -> Self {
        let mut counts = [0.0_f32; BINS];
        for (x, y) in mask.pixels().step_by(1 + mask.area() / 4000) {
            counts[picture[(x, y)].0.iter().fold(0, |bin, value| 4 * bin + usize::from(value >> 6))] += 1.0;
        }
        let total = counts.iter().sum::<f32>().max(1.0);
        Self(counts.iter().map(|count| (count / total).sqrt()).collect())
    }

    /// From 0, when no colour is shared, to 1.
    pub fn agreement(&self, other: &Self) -> f32 {
        self.0.iter().zip(&other.0).map(|(a, b)| a * b).sum()
    }
}

/// An object on one frame.
#[derive(Clone)]
pub struct Appearance {
    embedding: Embedding,
    palette: Palette,
}

impl Appearance {
    pub fn of(embedder: &dyn Embedder, picture: &RgbImage, mask: &Mask) -> Result<Self> {
        // Whatever stands in the same place has the same surroundings, so they are left out.
        let embedding = embedder.embed(&crop(picture, mask, CROP_SIDE, 1.0))?;
        Ok(Self { embedding, palette: Palette::of(picture, mask) })
    }
}

/// The probability that two sets of appearances are of one object, where that is as likely as not beforehand.
pub fn same(embedder: &dyn Embedder, ours: &[Appearance], theirs: &[Appearance]) -> f32 {
    let pair = |a: &Appearance, b: &Appearance| {
        tracing::debug!(cosine = a.embedding.cosine(&b.embedding), palette = a.palette.agreement(&b.palette));
        embedder.same(&a.embedding, &b.embedding) * sigmoid(20.0 * (a.palette.agreement(&b.palette) - 0.7))
    };
    let mut pairs: Vec<f32> = ours.iter().flat_map(|a| theirs.iter().map(move |b| pair(a, b))).collect();
    // Poses differ, so the best few pairs decide.
    pairs.sort_by(|a, b| b.total_cmp(a));
    mean(pairs.iter().copied().take(pairs.len().div_ceil(3))).unwrap_or(0.0)
}
