//! Turns a decoded picture into the RGB image that a player would show.

use anyhow::Context as _;
use ffmpeg_next::format::{Pixel, stream::Stream};
use ffmpeg_next::software::scaling::{self, Flags};
use ffmpeg_next::{color, ffi, frame, packet};
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, Luma, RgbImage, RgbaImage, imageops};

use super::hdr::ToneMap;
use crate::Result;
use crate::geometry::Size;

#[derive(Clone, Copy, PartialEq)]
pub enum Quality {
    /// RGB by FFmpeg's quickest way, which can be a level or two too dark.
    Fast,
    /// RGBA, rounded exactly.
    Exact,
}

/// Which rows of an interlaced picture come first in time.
#[derive(Clone, Copy, PartialEq)]
pub enum FirstField {
    Top,
    Bottom,
}

/// How a track's stored pictures are displayed.
#[derive(Clone, Copy)]
pub struct Shape {
    pub size: Size,
    /// `None` for progressive pictures, and for those turned so that their fields are no longer rows.
    pub first_field: Option<FirstField>,
    orientation: Orientation,
    /// A pixel's width over its height, where the container overrides the codec.
    pixel_aspect: Option<f64>,
}

impl Shape {
    pub fn of(stream: &Stream, first: &frame::Video) -> Self {
        let in_container =
            stream.side_data().find(|data| data.kind() == packet::side_data::Type::DisplayMatrix);
        let in_picture = first.side_data(frame::side_data::Type::DisplayMatrix);
        let matrix =
            in_container.as_ref().map(|data| data.data()).or(in_picture.as_ref().map(|data| data.data()));
        let orientation = matrix.and_then(orientation_of).unwrap_or(Orientation::NoTransforms);
        // SAFETY: the stream belongs to an open input.
        let pixel_aspect = ratio(unsafe { (*stream.as_ptr()).sample_aspect_ratio }.into());
        let is_top = match orientation {
            Orientation::NoTransforms | Orientation::FlipHorizontal => Some(first.is_top_first()),
            Orientation::Rotate180 | Orientation::FlipVertical => {
                Some(first.is_top_first() == (first.height() % 2 == 1))
            }
            _ => None,
        };
        let first_field = is_top
            .filter(|_| first.is_interlaced())
            .map(|is_top| if is_top { FirstField::Top } else { FirstField::Bottom });
        Self {
            size: turned(stretched(first, pixel_aspect), orientation),
            first_field,
            orientation,
            pixel_aspect,
        }
    }
}

/// The size of a picture after `orientation`, or before it.
pub fn turned(size: Size, orientation: Orientation) -> Size {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    match orientation {
        Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => Size::new(size.height, size.width),
        _ => size,
    }
}

/// The matrix shows `(x, y)` at `(a x + c y, b x + d y)`.
fn orientation_of(matrix: &[u8]) -> Option<Orientation> {
    let [a, b, _, c, d, ..] = bytemuck::try_pod_read_unaligned::<[i32; 9]>(matrix).ok()?;
    let is_sideways = b.unsigned_abs() > a.unsigned_abs();
    let (flips_x, flips_y) = if is_sideways { (c < 0, b < 0) } else { (a < 0, d < 0) };
    Some(match (is_sideways, flips_x, flips_y) {
        (false, false, false) => Orientation::NoTransforms,
        (false, true, false) => Orientation::FlipHorizontal,
        (false, false, true) => Orientation::FlipVertical,
        (false, true, true) => Orientation::Rotate180,
        (true, false, false) => Orientation::Rotate90FlipH,
        (true, true, false) => Orientation::Rotate90,
        (true, false, true) => Orientation::Rotate270,
        (true, true, true) => Orientation::Rotate270FlipH,
    })
}

fn ratio(value: ffmpeg_next::Rational) -> Option<f64> {
    (value.numerator() > 0 && value.denominator() > 0).then(|| value.into())
}

fn stretched(picture: &frame::Video, pixel_aspect: Option<f64>) -> Size {
    let aspect = pixel_aspect.or(ratio(picture.aspect_ratio())).unwrap_or(1.0);
    Size::new(((f64::from(picture.width()) * aspect).round() as u32).max(1), picture.height())
}

/// Whether the pictures are grey with more than 8 bits, as a thermal camera's or a microscope's are.
pub fn is_deep_grey(format: Pixel) -> bool {
    // SAFETY: descriptors are static.
    format
        .descriptor()
        .is_some_and(|it| it.nb_components() == 1 && unsafe { (*it.as_ptr()).comp[0].depth } > 8)
}

/// Everything about a picture that decides how it is converted.
type Kind = (Pixel, Size, Size, color::Space, color::Range, color::TransferCharacteristic);

struct Pipeline {
    kind: Kind,
    scaler: scaling::Context,
    tone_map: Option<ToneMap>,
    scaled: frame::Video,
}

pub struct Converter {
    shape: Shape,
    to: Size,
    quality: Quality,
    pipeline: Option<Pipeline>,
}

impl Converter {
    /// Gives images of the size `to`, which stands for the whole displayed picture.
    pub fn new(shape: Shape, to: Size, quality: Quality) -> Self {
        Self { shape, to, quality, pipeline: None }
    }

    /// Deep grey keeps 16 bits; all else gets 8.
    pub fn convert(&mut self, picture: &frame::Video) -> Result<DynamicImage> {
        let (from, to) = (Size::new(picture.width(), picture.height()), self.fitted(picture));
        let transfer = picture.color_transfer_characteristic();
        let kind = (picture.format(), from, to, picture.color_space(), picture.color_range(), transfer);
        let pipeline = match self.pipeline.take() {
            Some(pipeline) if pipeline.kind == kind => pipeline,
            _ => Pipeline::new(kind, self.quality)?,
        };
        let mut image = self.pipeline.insert(pipeline).run(picture, to)?;
        image.apply_orientation(self.shape.orientation);
        if (image.width(), image.height()) == (self.to.width, self.to.height) {
            return Ok(image);
        }
        let mut canvas = DynamicImage::new(self.to.width, self.to.height, image.color());
        let (left, top) = ((self.to.width - image.width()) / 2, (self.to.height - image.height()) / 2);
        imageops::replace(&mut canvas, &image, left.into(), top.into());
        Ok(canvas)
    }

    /// The size to scale to before turning: all of the target, unless the stream has changed its proportions.
    fn fitted(&self, picture: &frame::Video) -> Size {
        let Shape { size, orientation, pixel_aspect, .. } = self.shape;
        let aspect = |size: Size| f64::from(size.width) / f64::from(size.height);
        let widening = aspect(stretched(picture, pixel_aspect)) / aspect(turned(size, orientation));
        let share = |side: u32, share: f64| {
            if share > 0.98 { side } else { ((f64::from(side) * share).round() as u32).max(1) }
        };
        let full = turned(self.to, orientation);
        Size::new(share(full.width, widening), share(full.height, 1.0 / widening))
    }
}

impl Pipeline {
    fn new(kind: Kind, quality: Quality) -> Result<Self> {
        let (format, from, to, space, range, transfer) = kind;
        let tone_map = ToneMap::for_transfer(transfer);
        let rgb = match (&tone_map, quality) {
            (Some(_), Quality::Fast) => Pixel::RGB48LE,
            (Some(_), Quality::Exact) => Pixel::RGBA64LE,
            _ if is_deep_grey(format) => Pixel::GRAY16LE,
            (None, Quality::Fast) => Pixel::RGB24,
            (None, Quality::Exact) => Pixel::RGBA,
        };
        let mut flags = if 2 * to.width < from.width { Flags::AREA } else { Flags::BICUBIC };
        flags.set(Flags::ACCURATE_RND | Flags::FULL_CHR_H_INT, quality == Quality::Exact);
        let mut scaler =
            scaling::Context::get(format, from.width, from.height, rgb, to.width, to.height, flags)
                .with_context(|| format!("converting {from} {format:?} pictures to RGB"))?;
        let space = match space {
            color::Space::Unspecified if tone_map.is_some() => color::Space::BT2020NCL,
            color::Space::Unspecified if from.width.min(from.height) > 576 => color::Space::BT709,
            space => space,
        };
        let is_grey = format == Pixel::GRAY8 || is_deep_grey(format);
        let is_full = range == color::Range::JPEG || (range != color::Range::MPEG && is_grey);
        set_colours(&mut scaler, space, is_full, true);
        Ok(Self { kind, scaler, tone_map, scaled: frame::Video::empty() })
    }

    fn run(&mut self, picture: &frame::Video, Size { width, height }: Size) -> Result<DynamicImage> {
        self.scaler.run(picture, &mut self.scaled).context("converting a picture to RGB")?;
        let (scaled, stride) = (self.scaled.data(0), self.scaled.stride(0));
        Ok(match self.scaled.format() {
            Pixel::GRAY16LE => DynamicImage::ImageLuma16(ImageBuffer::from_fn(width, height, |x, y| {
                let at = y as usize * stride + 2 * x as usize;
                Luma([u16::from_le_bytes([scaled[at], scaled[at + 1]])])
            })),
            Pixel::RGBA | Pixel::RGBA64LE => self.fill(RgbaImage::new(width, height)).into(),
            _ => self.fill(RgbImage::new(width, height)).into(),
        })
    }

    fn fill<P: image::Pixel<Subpixel = u8>>(
        &self,
        mut image: ImageBuffer<P, Vec<u8>>,
    ) -> ImageBuffer<P, Vec<u8>> {
        let (channels, width) = (usize::from(P::CHANNEL_COUNT), image.width() as usize);
        let rows = self.scaled.data(0).chunks(self.scaled.stride(0));
        for (row, scaled) in image.chunks_exact_mut(channels * width).zip(rows) {
            match &self.tone_map {
                Some(tone_map) => tone_map.apply(scaled, row, channels),
                None => row.copy_from_slice(&scaled[..row.len()]),
            }
        }
        image
    }
}

/// Sets the matrix of the scaler's YUV side, and whether each side uses the full range of values.
pub fn set_colours(scaler: &mut scaling::Context, space: color::Space, from_full: bool, to_full: bool) {
    const UNCHANGED: i32 = 1 << 16;
    // SAFETY: the scaler is open, and an unknown space gives the static BT.601 table.
    unsafe {
        let table = ffi::sws_getCoefficients(ffi::AVColorSpace::from(space) as i32);
        let (from, to) = (from_full.into(), to_full.into());
        ffi::sws_setColorspaceDetails(scaler.as_mut_ptr(), table, from, table, to, 0, UNCHANGED, UNCHANGED);
    }
}
