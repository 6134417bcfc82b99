//! One image file: what it holds, told from its content, and its pictures.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use ffmpeg_next::media;
use image::codecs::webp::WebPDecoder;
use image::{DynamicImage, ImageDecoder, ImageReader};

use super::container::unreadable;
use super::container::{Container, damaged, open_regular};
use super::convert::{Converter, Quality, Shape, turned};
use super::decode::Pictures;
use super::limits;
use super::tiff_pages::TiffPages;
use crate::geometry::Size;
use crate::{Error, Result};

/// The formats in which a file with an image's name may hold several pictures.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Tiff,
    /// With the number of frames that its header states.
    AnimatedPng(usize),
    AnimatedWebp,
    Other,
}

impl Content {
    /// A damaged header counts as `Other`, and is reported when the file is opened as that.
    pub fn of(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(open_regular(path)?);
        Ok(match file.fill_buf().map_err(|cause| Error::in_file(path, cause))? {
            [b'I', b'I', b'*' | b'+', 0, ..] | [b'M', b'M', 0, b'*' | b'+', ..] => Self::Tiff,
            [0x89, b'P', b'N', b'G', ..] => {
                let animation =
                    png::Decoder::new(file).read_info().ok().and_then(|png| png.info().animation_control);
                match animation.map(|animation| animation.num_frames as usize) {
                    Some(frames @ 2..) => Self::AnimatedPng(frames),
                    _ => Self::Other,
                }
            }
            [b'R', b'I', b'F', b'F', ..] => match WebPDecoder::new(file) {
                Ok(webp) if webp.has_animation() => Self::AnimatedWebp,
                _ => Self::Other,
            },
            _ => Self::Other,
        })
    }
}

enum Decoder {
    Image,
    Tiff(Box<TiffPages>),
    /// A TIFF of one page, in colours that only FFmpeg reads.
    Decoded(DynamicImage),
}

pub struct ImageFile {
    path: PathBuf,
    decoder: Decoder,
    /// The displayed size.
    pub size: Size,
    pub pages: usize,
    /// Whether a sample has more than 8 bits.
    pub is_deep: bool,
}

impl ImageFile {
    pub fn open(path: &Path) -> Result<Self> {
        let content =
            Content::of(path).map_err(|cause| Error::input(format!("a frame cannot be read: {cause}")))?;
        let (decoder, size, pages, is_deep) = match content {
            Content::AnimatedPng(_) | Content::AnimatedWebp => return Err(not_one_frame(path)),
            Content::Tiff => match TiffPages::open(path)? {
                Some(tiff) => {
                    let (size, pages, is_deep) = (tiff.size, tiff.count(), tiff.is_deep);
                    (Decoder::Tiff(Box::new(tiff)), size, pages, is_deep)
                }
                None => {
                    let (image, size) = decode_with_ffmpeg(path)?;
                    let is_deep = is_deep(image.color());
                    (Decoder::Decoded(image), size, 1, is_deep)
                }
            },
            Content::Other => {
                let mut decoder = image_decoder(path)?;
                let orientation = decoder.orientation().map_err(|cause| unreadable(path, cause))?;
                let (width, height) = decoder.dimensions();
                (
                    Decoder::Image,
                    turned(Size::new(width, height), orientation),
                    1,
                    is_deep(decoder.color_type()),
                )
            }
        };
        Ok(Self { path: path.to_owned(), decoder, size, pages, is_deep })
    }

    /// The page as displayed, with all of its depth and transparency.
    pub fn read(&mut self, page: usize) -> Result<DynamicImage> {
        match &mut self.decoder {
            Decoder::Tiff(tiff) => tiff.read(page),
            Decoder::Decoded(image) => Ok(image.clone()),
            Decoder::Image => {
                let mut decoder = image_decoder(&self.path)?;
                let image = decoder.orientation().and_then(|orientation| {
                    let mut image = DynamicImage::from_decoder(decoder)?;
                    image.apply_orientation(orientation);
                    Ok(image)
                });
                image.map_err(|cause| unreadable(&self.path, cause))
            }
        }
    }
}

pub fn is_deep(colour: image::ColorType) -> bool {
    colour.bytes_per_pixel() > colour.channel_count()
}

fn image_decoder(path: &Path) -> Result<impl ImageDecoder + use<>> {
    let reader =
        File::open(path).and_then(|file| ImageReader::new(BufReader::new(file)).with_guessed_format());
    let decoder = reader
        .map_err(|cause| unreadable(path, cause))?
        .into_decoder()
        .map_err(|cause| unreadable(path, cause))?;
    let (width, height) = decoder.dimensions();
    limits::check_size(path, Size::new(width, height))?;
    Ok(decoder)
}

fn decode_with_ffmpeg(path: &Path) -> Result<(DynamicImage, Size)> {
    let container = Container::open(path)?;
    let track = container.track(media::Type::Video).ok_or_else(|| damaged(path))?;
    let (_, picture) = Pictures::open(path, track)?
        .next(|_| Ok(Some(0)))?
        .ok_or_else(|| unreadable(path, "it is damaged, or its kind of TIFF is not supported"))?;
    let shape = Shape::of(&container.stream(track)?, &picture);
    limits::check_size(path, shape.size)?;
    Ok((Converter::new(shape, shape.size, Quality::Exact).convert(&picture)?, shape.size))
}

pub fn not_one_frame(path: &Path) -> Error {
    Error::in_file(path, "holds several pictures, so it is no frame of a folder; give this file as the video")
}
