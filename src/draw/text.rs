//! One line of text on a plate.

use font8x8::{BASIC_FONTS, GREEK_FONTS, HIRAGANA_FONTS, LATIN_FONTS, UnicodeFonts};
use image::{Rgb, RgbImage};

/// A glyph's side and the plate's margin, in font dots.
const GLYPH: u32 = 8;
const MARGIN: u32 = 1;
/// A dot is one pixel wide for each this many pixels of the picture's side.
const SIDE_PER_DOT: u32 = 260;

/// Writes `text` on a plate of `colour` whose bottom left corner is as near to `at` as the picture allows.
///
/// Text too wide for the picture is cut short, and characters that the font lacks become `?`.
pub fn tag(image: &mut RgbImage, at: (f32, f32), text: &str, colour: [u8; 3]) {
    let side = (u64::from(image.width()) * u64::from(image.height())).isqrt() as u32;
    let dot = (side / SIDE_PER_DOT + 1).min(image.height() / (GLYPH + 2 * MARGIN)).max(1);
    let room = ((image.width() / dot).saturating_sub(2 * MARGIN) / GLYPH) as usize;
    let mut glyphs: Vec<_> = text.chars().take(room + 1).map(glyph).collect();
    if glyphs.len() > room {
        glyphs.truncate(room);
        glyphs.iter_mut().skip(1).rev().take(2).for_each(|last| *last = glyph('.'));
    }
    if glyphs.is_empty() {
        return;
    }
    let width = (glyphs.len() as u32 * GLYPH + 2 * MARGIN) * dot;
    let height = ((GLYPH + 2 * MARGIN) * dot).min(image.height());
    let (left, top) =
        ((at.0 as u32).min(image.width() - width), (at.1 as u32).min(image.height()).saturating_sub(height));
    let is_ink = |x: u32, y: u32| {
        let (x, y) = ((x / dot).checked_sub(MARGIN)?, (y / dot).checked_sub(MARGIN)?);
        Some(glyphs.get((x / GLYPH) as usize)?.get(y as usize)? >> (x % GLYPH) & 1 == 1)
    };
    let ink = ink_for(colour);
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        image[(left + x, top + y)] = Rgb(if is_ink(x, y) == Some(true) { ink } else { colour });
    }
}

fn glyph(character: char) -> [u8; 8] {
    let character = if character.is_whitespace() { ' ' } else { character };
    BASIC_FONTS
        .get(character)
        .or_else(|| LATIN_FONTS.get(character))
        .or_else(|| GREEK_FONTS.get(character))
        .or_else(|| HIRAGANA_FONTS.get(character))
        .unwrap_or_else(|| glyph('?'))
}

/// Black on a light plate, white on a dark one.
fn ink_for(plate: [u8; 3]) -> [u8; 3] {
    let [r, g, b] = plate.map(u32::from);
    if 299 * r + 587 * g + 114 * b > 135_000 { [0; 3] } else { [255; 3] }
}
