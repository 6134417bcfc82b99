//! The pages of a grey or RGB TIFF file, with samples of any type.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, Rgba};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::{CompressionMethod, Tag};
use tiff::{ColorType, TiffResult};

use super::container::open_regular;
use super::container::unreadable;
use super::convert::turned;
use super::limits::{self, MAX_SIDE};
use crate::geometry::Size;
use crate::{Error, Result};

/// The largest picture, with four samples of four bytes.
const MAX_PAGE_BYTES: usize = 16 * (MAX_SIDE as usize).pow(2);

pub struct TiffPages {
    path: PathBuf,
    decoder: Decoder<BufReader<File>>,
    /// Each page's place among the file's images, of which some may be thumbnails.
    places: Vec<usize>,
    pub size: Size,
    pub is_deep: bool,
}

struct Header {
    stored: Size,
    orientation: Orientation,
    is_thumbnail: bool,
    /// The samples are JPEG's YCbCr.
    is_ycbcr: bool,
    /// Samples a pixel and bits a sample, if the colours are grey or RGB in whole bytes.
    layout: Option<(usize, u8)>,
}

impl Header {
    fn read(decoder: &mut Decoder<BufReader<File>>) -> TiffResult<Self> {
        let (width, height) = decoder.dimensions()?;
        let orientation = decoder.find_tag_unsigned(Tag::Orientation)?.and_then(Orientation::from_exif);
        let is_jpeg =
            decoder.find_tag_unsigned(Tag::Compression)? == Some(CompressionMethod::ModernJPEG.to_u16());
        let is_ycbcr = is_jpeg && matches!(decoder.colortype(), Ok(ColorType::YCbCr(8)));
        let layout = match decoder.colortype() {
            _ if is_ycbcr => Some((3, 8)),
            Ok(ColorType::Gray(bits)) => Some((1, bits)),
            Ok(ColorType::Multiband { num_samples: 2, bit_depth }) => Some((2, bit_depth)),
            Ok(ColorType::RGB(bits)) => Some((3, bits)),
            Ok(ColorType::RGBA(bits)) => Some((4, bits)),
            _ => None,
        };
        Ok(Self {
            stored: Size::new(width, height),
            orientation: orientation.unwrap_or(Orientation::NoTransforms),
            is_thumbnail: decoder
                .find_tag_unsigned::<u32>(Tag::NewSubfileType)?
                .is_some_and(|kind| kind & 1 != 0),
            is_ycbcr,
            layout: layout.filter(|(_, bits)| [8, 16, 32, 64].contains(bits)),
        })
    }

    fn size(&self) -> Size {
        turned(self.stored, self.orientation)
    }
}

impl TiffPages {
    /// Checks every page's header. `None` for a single picture in other colours, such as a palette's.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let (mut decoder, pages) =
            read_headers(open_regular(path)?).map_err(|cause| unreadable(path, cause))?;
        let has_other_colours = pages.iter().any(|(_, page)| page.layout.is_none());
        let Some((_, first)) = pages.first().filter(|_| pages.len() > 1 || !has_other_colours) else {
            return Ok(None);
        };
        if has_other_colours {
            return Err(unreadable(path, "the pages of a TIFF must be grey or RGB, of 8, 16, 32 or 64 bits"));
        }
        let size = first.size();
        limits::check_size(path, size)?;
        if let Some((place, other)) = pages.iter().find(|(_, page)| page.size() != size) {
            let cause = format!(
                "pages differ in size: page {} is {} and the first is {size}",
                place + 1,
                other.size()
            );
            return Err(Error::in_file(path, cause));
        }
        if let Some(stated) = stated_by_imagej(&mut decoder).filter(|&stated| stated > pages.len()) {
            let cause =
                format!("has pages for {} of its {stated} images; save it as an image sequence", pages.len());
            return Err(Error::in_file(path, cause));
        }
        let is_deep = pages.iter().any(|(_, page)| page.layout.is_some_and(|(_, bits)| bits > 8));
        let places = pages.into_iter().map(|(place, _)| place).collect();
        Ok(Some(Self { path: path.to_owned(), decoder, places, size, is_deep }))
    }

    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn read(&mut self, page: usize) -> Result<DynamicImage> {
        let mut samples = DecodingResult::U8(Vec::new());
        let read = self.decoder.seek_to_image(self.places[page]).and_then(|()| {
            Ok((
                Header::read(&mut self.decoder)?,
                self.decoder.read_image_to_buffer(&mut samples)?.planes > 1,
            ))
        });
        let (header, is_planar) = read.map_err(|cause| unreadable(&self.path, cause))?;
        let mut image = picture(samples, &header, is_planar)
            .ok_or_else(|| unreadable(&self.path, format!("page {} lacks samples", page + 1)))?;
        image.apply_orientation(header.orientation);
        Ok(image)
    }
}

type Headers = (Decoder<BufReader<File>>, Vec<(usize, Header)>);

fn read_headers(file: File) -> TiffResult<Headers> {
    let mut limits = Limits::default();
    (limits.decoding_buffer_size, limits.intermediate_buffer_size) = (MAX_PAGE_BYTES, MAX_PAGE_BYTES);
    let mut decoder = Decoder::new(BufReader::new(file))?.with_limits(limits);
    let mut headers = vec![Header::read(&mut decoder)?];
    while decoder.more_images() {
        decoder.next_image()?;
        headers.push(Header::read(&mut decoder)?);
    }
    Ok((decoder, headers.into_iter().enumerate().filter(|(_, header)| !header.is_thumbnail).collect()))
}

/// Above 4 GB, ImageJ writes one page, and the number of images only in its description.
fn stated_by_imagej(decoder: &mut Decoder<BufReader<File>>) -> Option<usize> {
    decoder.seek_to_image(0).ok()?;
    let description = decoder.get_tag_ascii_string(Tag::ImageDescription).ok()?;
    description.strip_prefix("ImageJ=")?.lines().find_map(|line| line.strip_prefix("images=")?.parse().ok())
}

/// Samples of types that no image has become floats of the same value, for `Levels` to bring into range.
fn picture(samples: DecodingResult, header: &Header, is_planar: bool) -> Option<DynamicImage> {
    macro_rules! floats {
        ($samples:expr, $to_float:expr) => {
            rgba(&Vec::from_iter($samples.into_iter().map($to_float)), 1.0_f32, header, is_planar)?.into()
        };
    }
    Some(match samples {
        DecodingResult::U8(samples) if header.is_ycbcr => {
            let mut image = rgba(&samples, u8::MAX, header, is_planar)?;
            image.pixels_mut().for_each(|pixel| *pixel = from_ycbcr(*pixel));
            image.into()
        }
        DecodingResult::U8(samples) => rgba(&samples, u8::MAX, header, is_planar)?.into(),
        DecodingResult::U16(samples) => rgba(&samples, u16::MAX, header, is_planar)?.into(),
        DecodingResult::F32(samples) => rgba(&samples, 1.0, header, is_planar)?.into(),
        DecodingResult::I8(samples) => floats!(samples, f32::from),
        DecodingResult::I16(samples) => floats!(samples, f32::from),
        DecodingResult::F16(samples) => floats!(samples, f32::from),
        DecodingResult::U32(samples) => floats!(samples, |sample| sample as f32),
        DecodingResult::I32(samples) => floats!(samples, |sample| sample as f32),
        DecodingResult::U64(samples) => floats!(samples, |sample| sample as f32),
        DecodingResult::I64(samples) => floats!(samples, |sample| sample as f32),
        DecodingResult::F64(samples) => floats!(samples, |sample| sample as f32),
    })
}

fn from_ycbcr(Rgba([y, cb, cr, alpha]): Rgba<u8>) -> Rgba<u8> {
    let (y, cb, cr) = (f32::from(y), f32::from(cb) - 128.0, f32::from(cr) - 128.0);
    let [r, g, b] = [y + 1.402 * cr, y - 0.344_136 * cb - 0.714_136 * cr, y + 1.772 * cb];
    Rgba([r.round() as u8, g.round() as u8, b.round() as u8, alpha])
}

fn rgba<T: Copy>(
    samples: &[T],
    opaque: T,
    header: &Header,
    is_planar: bool,
) -> Option<ImageBuffer<Rgba<T>, Vec<T>>>
where
    Rgba<T>: image::Pixel<Subpixel = T>,
{
    let (Size { width, height }, pixels, (channels, _)) =
        (header.stored, header.stored.pixels(), header.layout?);
    let samples = samples.get(..pixels * channels)?;
    Some(ImageBuffer::from_fn(width, height, |x, y| {
        let pixel = y as usize * width as usize + x as usize;
        let at =
            |channel| samples[if is_planar { channel * pixels + pixel } else { pixel * channels + channel }];
        let [r, g, b] = if channels < 3 { [at(0); 3] } else { [0, 1, 2].map(at) };
        Rgba([r, g, b, if channels % 2 == 0 { at(channels - 1) } else { opaque }])
    }))
}
