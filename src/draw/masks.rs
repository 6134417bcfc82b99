//! Fills and outlines. A mask of another size than the picture is scaled to it.

use std::borrow::Cow;

use image::{Rgb, RgbImage};

use crate::geometry::{Mask, Size};

const FILL_PERCENT: u16 = 40;

/// A translucent fill with a solid edge.
pub fn tint(image: &mut RgbImage, mask: &Mask, colour: [u8; 3]) {
    let mask = fitted(mask, image);
    for (x, y) in mask.pixels() {
        for (channel, paint) in image[(x, y)].0.iter_mut().zip(colour) {
            *channel =
                ((u16::from(*channel) * (100 - FILL_PERCENT) + u16::from(paint) * FILL_PERCENT) / 100) as u8;
        }
    }
    edge(image, &mask, colour, 300);
}

/// A thin edge that leaves the object's own colours visible.
pub fn outline(image: &mut RgbImage, mask: &Mask, colour: [u8; 3]) {
    edge(image, &fitted(mask, image), colour, 400);
}

fn fitted<'a>(mask: &'a Mask, image: &RgbImage) -> Cow<'a, Mask> {
    let size = Size::new(image.width(), image.height());
    if mask.size() == size { Cow::Borrowed(mask) } else { Cow::Owned(mask.resized(size)) }
}

/// Paints the inside of the mask's edge, one pixel thick for each `side_per_pixel` of the picture's side.
fn edge(image: &mut RgbImage, mask: &Mask, colour: [u8; 3], side_per_pixel: u32) {
    let thickness = ((mask.size().pixels().isqrt() as u32 + side_per_pixel / 2) / side_per_pixel).max(1);
    let runs = mask.runs();
    let row = |y: u32| &runs[runs.partition_point(|run| run.y < y)..runs.partition_point(|run| run.y <= y)];
    for run in runs {
        let mut paint = |from: u32, to: u32| {
            (from.max(run.start)..to.min(run.end)).for_each(|x| image[(x, run.y)] = Rgb(colour));
        };
        paint(run.start, run.start + thickness);
        paint(run.end.saturating_sub(thickness), run.end);
        // Wherever a row nearby has a gap. Rows above the picture wrap round to ones that hold nothing.
        for y in (1..=thickness).flat_map(|step| [run.y.wrapping_sub(step), run.y + step]) {
            let mut gap_start = 0;
            for other in row(y) {
                paint(gap_start, other.start);
                gap_start = other.end;
            }
            paint(gap_start, run.end);
        }
    }
}
