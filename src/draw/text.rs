//! One line of text on a plate.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, ScaleFont};
use image::{Pixel, Rgb, RgbImage};

/// A plate's height in pixels: the least, and how much more for each pixel of the picture's side.
const HEIGHT: (f32, f32) = (11.0, 0.028);

static FONT: LazyLock<FontRef> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::bold()).expect("the font is compiled in"));

/// Writes `text` on a plate of `colour` whose bottom left corner is as near to `at` as the picture allows.
/// Text too wide for the picture is cut off.
pub fn tag(image: &mut RgbImage, at: (f32, f32), text: &str, colour: [u8; 3]) {
    let plate = plate(image, text, colour);
    let (width, height) = plate.dimensions();
    let (left, top) =
        ((at.0 as u32).min(image.width() - width), (at.1 as u32).min(image.height()).saturating_sub(height));
    image::imageops::replace(image, &plate, left.into(), top.into());
}

/// `text` on `colour`, at a size that suits `image` and fits in it.
pub(super) fn plate(image: &RgbImage, text: &str, colour: [u8; 3]) -> RgbImage {
    let side = (image.width() as f32 * image.height() as f32).sqrt();
    let height = ((HEIGHT.0 + HEIGHT.1 * side) as u32).min(image.height());
    let (font, margin) = (FONT.as_scaled(height as f32), height as f32 / 8.0);
    let (mut end, mut glyphs) = (margin, Vec::new());
    for character in text.chars().map(|character| if character.is_whitespace() { ' ' } else { character }) {
        let id = font.glyph_id(character);
        glyphs.extend(font.outline_glyph(id.with_scale_and_position(font.scale, (end, font.ascent()))));
        end += font.h_advance(id);
    }
    let width = ((end + margin).ceil() as u32).min(image.width());
    let (mut plate, ink) = (RgbImage::from_pixel(width, height, Rgb(colour)), Rgb(ink_for(colour)));
    for glyph in glyphs {
        let corner = glyph.px_bounds().min;
        glyph.draw(|x, y, cover| {
            if let Some(pixel) =
                plate.get_pixel_mut_checked((corner.x + x as f32) as u32, (corner.y + y as f32) as u32)
            {
                pixel.apply2(&ink, |old, ink| {
                    (f32::from(old) + cover.min(1.0) * (f32::from(ink) - f32::from(old))) as u8
                });
            }
        });
    }
    plate
}

/// Black on a light plate, white on a dark one.
fn ink_for(plate: [u8; 3]) -> [u8; 3] {
    let [r, g, b] = plate.map(u32::from);
    if 299 * r + 587 * g + 114 * b > 135_000 { [0; 3] } else { [255; 3] }
}
