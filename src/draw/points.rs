//! Marks for tracked points.

use image::{Rgb, RgbImage};

use crate::geometry::{Point, distance};

/// A mark's radius grows by a pixel for each this many of the picture's side.
const SIDE_PER_PIXEL: f32 = 160.0;

/// A disc with a dark rim for a visible point, and a ring for a hidden one. Returns its radius.
pub fn dot(image: &mut RgbImage, centre: Point, is_visible: bool, colour: [u8; 3]) -> f32 {
    let radius = 2.5 + (image.width() as f32 * image.height() as f32).sqrt() / SIDE_PER_PIXEL;
    let span = |at: f32, length: u32| (at - radius) as u32..((at + radius + 1.0) as u32).min(length);
    for y in span(centre.1, image.height()) {
        for x in span(centre.0, image.width()) {
            match (distance((x as f32 + 0.5, y as f32 + 0.5), centre) / radius, is_visible) {
                (..0.75, true) | (0.75..1.0, false) => image[(x, y)] = Rgb(colour),
                (0.75..1.0, true) => image[(x, y)] = Rgb([0; 3]),
                _ => {}
            }
        }
    }
    radius
}
