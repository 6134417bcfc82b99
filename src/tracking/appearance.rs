//! What an object looks like, for telling whether something seen later is the same one.

use image::RgbImage;

use crate::Result;
use crate::geometry::{Mask, Rect, Size, mean};
use crate::media::{Filter, resize};
use crate::vision::{Embedder, Embedding};

/// The levels of a colour difference in one bin.
const HUE_STEP: f32 = 12.0;
/// The weight of colours, and the agreement at which they speak neither for one object nor against.
const COLOUR: (f32, f32) = (1.5, 0.91);
/// The likeness that is enough after a cut, since an edit mostly shows the same things again; and after an exit.
pub const AFTER_A_CUT: f32 = 0.8;
const RETURN: std::ops::Range<f32> = 2.0..4.2;

/// Along brightness and the two colour differences.
const BINS: [usize; 3] = [8, 7, 7];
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
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Palette(Vec<f32>);

impl Palette {
    pub fn of(picture: &RgbImage, mask: &Mask) -> Self {
        Self::at(picture, mask.pixels().step_by(1 + mask.area() / 2000))
    }

    pub fn at(picture: &RgbImage, pixels: impl Iterator<Item = (u32, u32)>) -> Self {
        let mut counts = vec![0.0_f32; BINS.iter().product()];
        for at in pixels {
            let [red, green, blue] = picture[at].0.map(f32::from);
            let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
            let place = [
                7.0 * (luma / 255.0).sqrt(),
                3.0 + 0.713 * (red - luma) / HUE_STEP,
                3.0 + 0.564 * (blue - luma) / HUE_STEP,
            ];
            // A pixel is shared among the bins around it, so that a little more light moves little.
            for corner in 0..8 {
                let (bin, weight) = (0..3).fold((0, 1.0), |(bin, weight), axis| {
                    let along = place[axis].clamp(0.0, BINS[axis] as f32 - 1.001);
                    let step = corner >> axis & 1;
                    (
                        bin * BINS[axis] + along as usize + step,
                        weight * if step == 1 { along.fract() } else { 1.0 - along.fract() },
                    )
                });
                counts[bin] += weight;
            }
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

    /// The log-odds that both are of one object, where that is as likely as not beforehand.
    fn likeness(&self, other: &Self, embedder: &dyn Embedder) -> f32 {
        let same = embedder.same(&self.embedding, &other.embedding).clamp(1e-3, 1.0 - 1e-3);
        let by_colour =
            COLOUR.0 * ((1.005 - COLOUR.1) / (1.005 - self.palette.agreement(&other.palette))).ln();
        (same / (1.0 - same)).ln() + by_colour
    }
}

/// Poses differ, so the best few pairs decide.
fn best_third(pairs: impl Iterator<Item = f32>) -> Option<f32> {
    let mut pairs: Vec<f32> = pairs.collect();
    pairs.sort_by(|a, b| b.total_cmp(a));
    mean(pairs.iter().copied().take(pairs.len().div_ceil(3)))
}

/// The log-odds that two sets of appearances are of one object.
pub fn likeness(embedder: &dyn Embedder, ours: &[Appearance], theirs: &[Appearance]) -> f32 {
    best_third(ours.iter().flat_map(|a| theirs.iter().map(|b| a.likeness(b, embedder))))
        .unwrap_or(f32::NEG_INFINITY)
}

/// The likeness that something needs, after an exit, to be the object with these appearances. Strangers in one
/// place and light look much alike, so it must be nearly as like the object as that is like itself.
pub fn likeness_to_return(embedder: &dyn Embedder, own: &[Appearance]) -> f32 {
    let pairs = (0..own.len()).flat_map(|b| (0..b).map(move |a| own[a].likeness(&own[b], embedder)));
    best_third(pairs).map_or(RETURN.end, |own| (own - 1.0).clamp(RETURN.start, RETURN.end))
}
