//! Where a video's frames come from, and decoding them from each kind of source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use image::DynamicImage;

use super::container::damaged;
use super::convert::{Converter, Quality};
use super::cursor::Cursor;
use super::folder;
use super::image_file::Content;
use super::images::Images;
use super::levels::{FRAMES_SAMPLED, Levels};
use super::movie::Movie;
use super::webp::AnimatedWebp;
use crate::Result;
use crate::geometry::Size;
use crate::ids::FrameIndex;
use crate::progress::Progress;

/// Going backwards, pictures are decoded forwards in chunks of at most this many pixels and frames.
const CHUNK_PIXELS: usize = 64 << 20;
const CHUNK_FRAMES: usize = 256;

pub enum Source {
    Movie(Movie),
    Images(Images),
    Webp(AnimatedWebp),
}

type Decoded<'a> = Box<dyn Iterator<Item = Result<DynamicImage>> + 'a>;

impl Source {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self> {
        if path.is_dir() {
            return Images::of_folder(path, folder::all_frames(path)?, progress).map(Self::Images);
        }
        match Content::of(path)? {
            Content::AnimatedWebp => AnimatedWebp::open(path, progress).map(Self::Webp),
            Content::AnimatedPng(stated) => {
                let source = Self::Movie(Movie::open(path, progress)?);
                if source.frame_count() < stated { Err(damaged(path)) } else { Ok(source) }
            }
            Content::Other if !folder::has_image_name(path) => Movie::open(path, progress).map(Self::Movie),
            Content::Tiff | Content::Other => Images::of_file(path).map(Self::Images),
        }
    }

    pub fn size(&self) -> Size {
        match self {
            Self::Movie(movie) => movie.shape.size,
            Self::Images(images) => images.size,
            Self::Webp(webp) => webp.size,
        }
    }

    pub fn frame_count(&self) -> usize {
        match self {
            Self::Movie(movie) => movie.index.times_s.len() - 1,
            Self::Images(images) => images.count(),
            Self::Webp(webp) => webp.times_s.len() - 1,
        }
    }

    /// Each frame's start and the last one's end, unless the source has no timing of its own.
    pub fn times_s(&self) -> Option<&[f64]> {
        match self {
            Self::Movie(movie) => Some(&movie.index.times_s),
            Self::Images(_) => None,
            Self::Webp(webp) => Some(&webp.times_s),
        }
    }

    pub fn files(&self) -> &[PathBuf] {
        match self {
            Self::Movie(Movie { path, .. }) | Self::Webp(AnimatedWebp { path, .. }) => {
                std::slice::from_ref(path)
            }
            Self::Images(images) => &images.files,
        }
    }

    /// How deep frames are brought into 8 bits, if they use little of their range.
    pub fn levels(&self, progress: &Progress) -> Result<Option<Levels>> {
        let spread = |count: usize| {
            let sampled = count.min(FRAMES_SAMPLED);
            (0..sampled).map(move |at| at * (count - 1) / (sampled - 1).max(1))
        };
        let frames: Vec<FrameIndex> = match self {
            Self::Images(images) => spread(images.deep.len()).map(|at| images.deep[at]).collect(),
            Self::Movie(movie) if movie.is_deep_grey => spread(self.frame_count()).collect(),
            _ => return Ok(None),
        };
        Levels::measure(self.decode(&frames, (self.size(), Quality::Fast), progress, &|| progress.check())?)
    }

    /// `frames` in that order. Only a movie's are scaled to `size` here. `check` fails once they are not wanted.
    pub fn decode<'a>(
        &'a self,
        frames: &'a [usize],
        (size, quality): (Size, Quality),
        progress: &'a Progress,
        check: &'a dyn Fn() -> Result<()>,
    ) -> Result<Decoded<'a>> {
        Ok(match self {
            Self::Images(images) => {
                let mut read = images.reader();
                Box::new(frames.iter().map(move |&frame| check().and_then(|()| read(frame))))
            }
            Self::Webp(webp) => Box::new(in_chunks(frames, self.size(), webp.reader(check)?)),
            Self::Movie(movie) => {
                let mut cursor = Cursor::open(movie, progress, check)?;
                let mut converter = Converter::new(movie.shape, size, quality);
                let pictures = in_chunks(frames, self.size(), move |frame| cursor.picture(frame));
                Box::new(pictures.map(move |picture| converter.convert(&*picture?)))
            }
        })
    }
}

/// The pictures of `frames`, for which `read` is asked in ascending runs.
fn in_chunks<P: Clone>(
    frames: &[FrameIndex],
    size: Size,
    mut read: impl FnMut(usize) -> Result<P>,
) -> impl Iterator<Item = Result<P>> {
    let chunk_frames = (CHUNK_PIXELS / size.pixels()).clamp(1, CHUNK_FRAMES);
    let chunks = frames.chunk_by(|this, next| next <= this).flat_map(move |run| run.chunks(chunk_frames));
    chunks.flat_map(move |chunk| {
        let ascending = BTreeSet::from_iter(chunk).into_iter();
        let pictures: Result<BTreeMap<_, _>> = ascending.map(|&frame| Ok((frame, read(frame)?))).collect();
        let (pictures, error) =
            pictures.map_or_else(|error| (BTreeMap::new(), Some(error)), |all| (all, None));
        chunk.iter().filter_map(move |frame| pictures.get(frame).cloned().map(Ok)).chain(error.map(Err))
    })
}
