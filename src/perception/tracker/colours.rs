//! Colours, by which the fast tracker notices that it has leapt onto something else.
//!
//! With a quarter of SAM's pixels and half its memory, it tends to settle on whatever has hidden its object.

use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::geometry::SoftMask;

const BINS: usize = 64;
/// Shares of colours that agree less than this, from 0 to 1, are of different things.
const ALIKE: f32 = 0.4;
/// A mask has leapt when less than this share of it lies where the object last was.
const STAYED: f32 = 0.3;

/// The rough colour at each point of a view's masks.
#[derive(Serialize, Deserialize)]
pub struct Colours(Vec<u8>);

/// The square roots of the share of each colour under a mask.
pub struct Palette([f32; BINS]);

impl Colours {
    pub fn of(pixels: &RgbImage, step: u32) -> Self {
        let along = || (step / 2..pixels.width()).step_by(step as usize);
        let bin = |x, y| pixels[(x, y)].0.iter().fold(0, |bin, value| 4 * bin + (value >> 6));
        Self(along().flat_map(|y| along().map(move |x| bin(x, y))).collect())
    }

    /// `None` for an empty mask.
    pub fn under(&self, mask: &SoftMask) -> Option<Palette> {
        let mut counts = [0.0_f32; BINS];
        let inside = self.0.iter().zip(mask.logits.iter()).filter(|(_, logit)| **logit > 0.0);
        inside.for_each(|(bin, _)| counts[usize::from(*bin) % BINS] += 1.0);
        let total: f32 = counts.iter().sum();
        (total > 0.0).then(|| Palette(counts.map(|count| (count / total).sqrt())))
    }

    /// Whether `mask` is away from where its object was `last`, and has none of its `known` palettes.
    pub fn is_stranger(&self, mask: &SoftMask, last: &SoftMask, known: [Option<&Palette>; 2]) -> bool {
        let Some(Palette(own)) = self.under(mask) else { return false };
        let agreement = |Palette(theirs): &Palette| own.iter().zip(theirs).map(|(a, b)| a * b).sum::<f32>();
        let is_unlike =
            known.into_iter().flatten().map(agreement).reduce(f32::max).is_some_and(|best| best < ALIKE);
        let stayed = || mask.inside().filter(|&(x, y)| last.at(x, y) > 0.0).count();
        is_unlike && (stayed() as f32) < STAYED * mask.inside().count() as f32
    }
}
