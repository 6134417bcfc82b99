//! Crops and resizes with antialiasing, as Pillow does.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use image::RgbImage;

use crate::geometry::{Rect, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Bilinear,
    Bicubic,
}

/// `region` of `image` at the size `to`. The region is first clamped to the picture and to at least a pixel.
pub fn resize(image: &RgbImage, region: Rect, to: Size, filter: Filter) -> RgbImage {
    let mut resized = RgbImage::new(to.width, to.height);
    if image.is_empty() || resized.is_empty() {
        return resized;
    }
    let (left, width) = clamp_span(region.x1, region.x2, image.width());
    let (top, height) = clamp_span(region.y1, region.y2, image.height());
    let filter = match filter {
        Filter::Bilinear => FilterType::Bilinear,
        Filter::Bicubic => FilterType::CatmullRom,
    };
    let options =
        ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter)).crop(left, top, width, height);
    let source = ImageRef::new(image.width(), image.height(), image, PixelType::U8x3)
        .expect("an image fills its buffer");
    let mut target = Image::from_slice_u8(to.width, to.height, &mut resized, PixelType::U8x3)
        .expect("an image fills its buffer");
    Resizer::new().resize(&source, &mut target, &options).expect("the region lies inside the picture");
    resized
}

/// The start and length of a span inside `0..side`.
fn clamp_span(start: f32, end: f32, side: u32) -> (f64, f64) {
    // On a binary grid the sums below are exact, so rounding cannot push the span outside. NaN becomes 0.
    let snapped = |at: f32| f64::from((at * 1024.0).round() as i32) / 1024.0;
    let start = snapped(start).clamp(0.0, f64::from(side - 1));
    (start, snapped(end).clamp(start + 1.0, f64::from(side)) - start)
}
