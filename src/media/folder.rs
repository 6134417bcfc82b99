//! Frames stored as one image file each.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageReader, RgbImage};

use super::container::open_regular;
use super::convert::turned;
use super::limits;
use crate::geometry::Size;
use crate::progress::Progress;
use crate::{Error, Result};

const EXTENSIONS: [&str; 5] = ["jpg", "jpeg", "png", "bmp", "webp"];

pub struct Folder {
    pub files: Vec<PathBuf>,
    pub size: Size,
}

impl Folder {
    /// Every image in `folder`, in natural order.
    pub fn open(folder: &Path, progress: &Progress) -> Result<Self> {
        let mut frames: Vec<_> = images_by_stem(folder)?.into_iter().collect();
        frames.sort_by(|(a, _), (b, _)| natural_order(a, b));
        let files = frames.iter().map(|(_, files)| only_one(folder, files)).collect::<Result<_>>()?;
        Self::of_files(folder, files, progress)
    }

    /// The images named `stems`, in that order.
    pub fn open_listed(folder: &Path, stems: &[String], progress: &Progress) -> Result<Self> {
        let images = images_by_stem(folder)?;
        let file = |stem: &String| match images.get(stem) {
            Some(files) => only_one(folder, files),
            None => Err(Error::in_file(folder, format!("no frame is named {stem:?}"))),
        };
        Self::of_files(folder, stems.iter().map(file).collect::<Result<_>>()?, progress)
    }

    /// Checks every file's header, so that a bad frame is reported before any work is done.
    pub fn of_files(source: &Path, files: Vec<PathBuf>, progress: &Progress) -> Result<Self> {
        let first = files.first().ok_or_else(|| {
            Error::in_file(source, "no frames in the folder (JPEG, PNG, BMP or WebP files)")
        })?;
        let (_, _, size) = read_header(first)?;
        let folder = Self { files, size };
        for frame in 1..folder.files.len() {
            progress.check()?;
            folder.decoder(frame)?;
        }
        Ok(folder)
    }

    pub fn read(&self, frame: usize) -> Result<RgbImage> {
        let (decoder, orientation) = self.decoder(frame)?;
        let mut image =
            DynamicImage::from_decoder(decoder).map_err(|cause| unreadable(&self.files[frame], cause))?;
        image.apply_orientation(orientation);
        Ok(image.into_rgb8())
    }

    fn decoder(&self, frame: usize) -> Result<(impl ImageDecoder, Orientation)> {
        let (decoder, orientation, size) = read_header(&self.files[frame])?;
        if size != self.size {
            let cause = format!("frames differ in size: this one is {size} and the first is {}", self.size);
            return Err(Error::in_file(&self.files[frame], cause));
        }
        Ok((decoder, orientation))
    }
}

pub fn has_image_name(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Compares numbers by value whatever their padding, and letters whatever their case.
fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    // `natord` reads digits after a leading zero as a fraction, which would put 010 before 9.
    fn unpadded(name: &str) -> impl Iterator<Item = char> {
        let mut in_number = false;
        let next_is_digit = name.chars().skip(1).map(|next| next.is_ascii_digit()).chain([false]);
        name.chars().zip(next_is_digit).filter_map(move |(this, next_is_digit)| {
            let is_padding = this == '0' && !in_number && next_is_digit;
            in_number = this.is_ascii_digit() && !is_padding;
            (!is_padding).then_some(this.to_ascii_lowercase())
        })
    }
    natord::compare_iter(
        unpadded(a),
        unpadded(b),
        |_| false,
        char::cmp,
        |c| c.to_digit(10).map(|d| d as isize),
    )
    .then_with(|| a.cmp(b))
}

fn images_by_stem(folder: &Path) -> Result<HashMap<String, Vec<PathBuf>>> {
    let mut images = HashMap::<_, Vec<_>>::new();
    for entry in folder.read_dir().map_err(|cause| Error::in_file(folder, cause))? {
        let path = entry.map_err(|cause| Error::in_file(folder, cause))?.path();
        let stem = stem(&path);
        if has_image_name(&path) && !stem.starts_with('.') && !path.is_dir() {
            images.entry(stem).or_default().push(path);
        }
    }
    Ok(images)
}

/// Masks are named by stem, so two frames cannot share one.
fn only_one(folder: &Path, files: &[PathBuf]) -> Result<PathBuf> {
    if let [file] = files {
        return Ok(file.clone());
    }
    let mut names: Vec<_> =
        files.iter().filter_map(|file| file.file_name()).map(|name| name.to_string_lossy()).collect();
    names.sort();
    Err(Error::in_file(folder, format!("frames share one name: {}", names.join(" and "))))
}

/// The decoder, the orientation and the displayed size. The format is told from the content.
fn read_header(path: &Path) -> Result<(impl ImageDecoder + use<>, Orientation, Size)> {
    let file =
        open_regular(path).map_err(|cause| Error::input(format!("a frame cannot be read: {cause}")))?;
    let reader = ImageReader::new(BufReader::new(file))
        .with_guessed_format()
        .map_err(|cause| unreadable(path, cause))?;
    let mut decoder = reader.into_decoder().map_err(|cause| unreadable(path, cause))?;
    let (width, height) = decoder.dimensions();
    limits::check_size(path, Size::new(width, height))?;
    let orientation = decoder.orientation().map_err(|cause| unreadable(path, cause))?;
    Ok((decoder, orientation, turned(Size::new(width, height), orientation)))
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::input(format!("a frame cannot be read: {}: {}", path.display(), cause.to_string().trim_end()))
}
