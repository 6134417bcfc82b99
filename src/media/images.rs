//! Frames with no timing of their own: an image file each, or the pages of one.

use std::path::{Path, PathBuf};

use image::DynamicImage;

use super::image_file::{ImageFile, not_one_frame};
use crate::geometry::Size;
use crate::progress::Progress;
use crate::{Error, Result};

pub struct Images {
    /// Not empty.
    pub files: Vec<PathBuf>,
    /// The pages of each file. Only a lone file has more than one.
    pub pages: usize,
    pub size: Size,
    /// The frames whose samples have more than 8 bits.
    pub deep: Vec<usize>,
}

impl Images {
    pub fn of_file(path: &Path) -> Result<Self> {
        let ImageFile { size, pages, is_deep, .. } = ImageFile::open(path)?;
        Ok(Self { files: vec![path.to_owned()], pages, size, deep: (0..pages).filter(|_| is_deep).collect() })
    }

    /// Checks every file's header, so that a bad frame is reported before any work is done.
    pub fn of_folder(folder: &Path, files: Vec<PathBuf>, progress: &Progress) -> Result<Self> {
        let first = files.first().ok_or_else(|| {
            Error::in_file(folder, "no frames in the folder (JPEG, PNG, TIFF, BMP or WebP files)")
        })?;
        let mut images = Self { size: ImageFile::open(first)?.size, files, pages: 1, deep: Vec::new() };
        for file in 0..images.files.len() {
            progress.check()?;
            if images.open(file)?.is_deep {
                images.deep.push(file);
            }
        }
        Ok(images)
    }

    pub fn count(&self) -> usize {
        self.files.len() * self.pages
    }

    /// Gives any frame. It keeps its latest file open, since finding a page means reading all headers before it.
    pub fn reader(&self) -> impl FnMut(usize) -> Result<DynamicImage> {
        let mut latest: Option<(usize, ImageFile)> = None;
        move |frame| {
            let number = frame / self.pages;
            let file = match latest.take() {
                Some((open, file)) if open == number => file,
                _ => self.open(number)?,
            };
            latest.insert((number, file)).1.read(frame % self.pages)
        }
    }

    fn open(&self, file: usize) -> Result<ImageFile> {
        let path = &self.files[file];
        let file = ImageFile::open(path)?;
        if file.pages != self.pages {
            return Err(not_one_frame(path));
        }
        if file.size != self.size {
            let cause =
                format!("frames differ in size: this one is {} and the first is {}", file.size, self.size);
            return Err(Error::in_file(path, cause));
        }
        Ok(file)
    }
}
