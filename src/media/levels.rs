//! Brings deep samples that use little of their range, such as a thermal camera's counts, into 8 bits.

use image::{DynamicImage, Rgba, RgbaImage};

use crate::Result;

/// How many frames, evenly spread, set the levels of a whole video.
pub const FRAMES_SAMPLED: usize = 16;
const PIXELS_SAMPLED: usize = 1 << 16;
/// Samples that span less of their range than this are stretched. Dark colour is likelier to be meant so.
const NARROW_GREY: f32 = 1.0 / 4.0;
const NARROW_COLOUR: f32 = 1.0 / 16.0;
/// One in this many samples at each end may be a dead or hot pixel.
const OUTLIERS: usize = 1000;

/// The values that become black and white, where 16-bit samples run from 0 to 1.
#[derive(Clone, Copy)]
pub struct Levels {
    low: f32,
    high: f32,
}

impl Levels {
    /// One mapping for all frames, so that brightness still means the same on each. `None` if none is needed.
    pub fn measure(images: impl Iterator<Item = Result<DynamicImage>>) -> Result<Option<Self>> {
        let (mut low, mut high, mut is_grey) = (f32::INFINITY, f32::NEG_INFINITY, true);
        for image in images {
            let image = image?.into_rgba32f();
            let Some(own) = Self::of(&image) else { continue };
            (low, high) = (low.min(own.low), high.max(own.high));
            is_grey &=
                image.pixels().all(|Rgba([r, g, b, _])| r.total_cmp(g).is_eq() && g.total_cmp(b).is_eq());
            if low >= 0.0 && high <= 1.0 && high - low >= if is_grey { NARROW_GREY } else { NARROW_COLOUR } {
                return Ok(None);
            }
        }
        Ok((low < high).then_some(Self { low, high }))
    }

    /// A picture's extremes, but no further from the bulk of its samples than that is wide.
    fn of(image: &image::Rgba32FImage) -> Option<Self> {
        let samples = |step: usize| {
            image
                .pixels()
                .step_by(step)
                .flat_map(|pixel| &pixel.0[..3])
                .copied()
                .filter(|sample| sample.is_finite())
        };
        let (least, most) = (samples(1).reduce(f32::min)?, samples(1).reduce(f32::max)?);
        let mut sorted: Vec<f32> = samples((image.pixels().len() / PIXELS_SAMPLED) | 1).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        let outliers = sorted.len() / OUTLIERS;
        Some(match sorted[outliers..sorted.len() - outliers] {
            [low, .., high] if low < high => {
                Self { low: least.max(low - (high - low)), high: most.min(high + (high - low)) }
            }
            _ => Self { low: least, high: most },
        })
    }

    pub fn apply(self, image: DynamicImage) -> RgbaImage {
        let (image, level) = (image.into_rgba32f(), |value: f32| (value - self.low) / (self.high - self.low));
        RgbaImage::from_fn(image.width(), image.height(), |x, y| {
            let [r, g, b, alpha] = image[(x, y)].0;
            Rgba([level(r), level(g), level(b), alpha].map(|share| (255.0 * share).round() as u8))
        })
    }
}
