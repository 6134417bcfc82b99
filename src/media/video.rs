//! One handle on a video file, a folder of frames or an image file.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use super::container::open_regular;
use super::cursor::Cursor;
use super::folder;
use super::images::Images;
use super::levels::Levels;
use super::limits;
use super::soundtrack::{self, Soundtrack};
use super::source::Source;
use crate::geometry::Size;
use crate::ids::FrameIndex;
use crate::progress::Progress;
use crate::{Error, Result};

const DEFAULT_RATE: f64 = 25.0;
const MAX_RATE: f64 = 10_000.0;
/// Times closer than this are the same, so that 0.12 s is the start of frame 3 at 25 a second.
const SAME_TIME_S: f64 = 1e-5;

#[derive(Clone, Debug, Default)]
pub struct VideoOptions {
    /// A folder's frames a second. A video file keeps its own timing.
    pub fps: Option<f64>,
    /// A sound file that starts with the first frame, in place of the video's own sound.
    pub audio: Option<PathBuf>,
}

/// Frames count from 0 in display order, and times from the first frame. Clones share everything.
#[derive(Clone)]
pub struct Video(Arc<Opened>);

struct Opened {
    path: PathBuf,
    source: Source,
    levels: Option<Levels>,
    rate: f64,
    soundtrack: Option<Soundtrack>,
    content_key: OnceLock<String>,
    progress: Progress,
}

impl Video {
    /// Cancelling `progress` also stops later reading and hashing of this video.
    pub fn open(path: &Path, options: &VideoOptions, progress: &Progress) -> Result<Self> {
        Self::new(path, Source::open(path, progress)?, options, progress)
    }

    /// Opens the frames of `folder` that are named `stems`, in that order.
    pub fn open_frames(
        folder: &Path,
        stems: &[String],
        options: &VideoOptions,
        progress: &Progress,
    ) -> Result<Self> {
        let images = Images::of_folder(folder, folder::listed_frames(folder, stems)?, progress)?;
        Self::new(folder, Source::Images(images), options, progress)
    }

    fn new(path: &Path, source: Source, options: &VideoOptions, progress: &Progress) -> Result<Self> {
        if let Some(fps) = options.fps.filter(|&fps| !(fps > 0.0 && fps <= MAX_RATE)) {
            return Err(Error::input(format!(
                "the frame rate must be above 0 and at most {MAX_RATE}, not {fps}"
            )));
        }
        let separate =
            options.audio.as_deref().map(|path| soundtrack::measure(path, progress)).transpose()?;
        let count = source.frame_count() as f64;
        let rate = match source.times_s() {
            Some([.., end_s]) => count / end_s,
            _ => {
                let by_sound = separate.as_ref().map(|(_, length_s)| count / length_s);
                let rate = options.fps.or(by_sound).unwrap_or(DEFAULT_RATE);
                limits::check_duration(path, count / rate)?;
                rate
            }
        };
        let own_sound = match &source {
            Source::Movie(movie) if movie.has_audio => Some(Soundtrack::new(path, movie.index.origin_s)),
            _ => None,
        };
        Ok(Self(Arc::new(Opened {
            path: path.to_owned(),
            levels: source.levels(progress)?,
            source,
            rate,
            soundtrack: separate.map(|(sound, _)| sound).or(own_sound),
            content_key: OnceLock::new(),
            progress: progress.clone(),
        })))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The displayed size.
    pub fn size(&self) -> Size {
        self.source().size()
    }

    /// At least 1.
    pub fn frame_count(&self) -> usize {
        self.source().frame_count()
    }

    /// `None` for images, which have no timing of their own.
    pub fn duration_s(&self) -> Option<f64> {
        self.source().times_s()?.last().copied()
    }

    /// Mean frames a second.
    pub fn rate(&self) -> f64 {
        self.0.rate
    }

    /// When `frame` starts; from the frame count on, when the video ends.
    pub fn time_s(&self, frame: FrameIndex) -> f64 {
        let frame = frame.min(self.frame_count());
        self.source().times_s().map_or_else(|| frame as f64 / self.rate(), |times_s| times_s[frame])
    }

    /// The frame on show at `time_s`; outside the video, the nearest one.
    pub fn frame_at(&self, time_s: f64) -> usize {
        self.frames_started_before(time_s + SAME_TIME_S).saturating_sub(1)
    }

    /// The stem of this frame's mask file.
    pub fn frame_name(&self, frame: FrameIndex) -> String {
        match self.source() {
            Source::Images(images) if self.path() != images.files[0] => folder::stem(&images.files[frame]),
            _ => format!("{frame:05}"),
        }
    }

    /// The image that holds `frame` and no other, if there is one.
    pub fn frame_file(&self, frame: FrameIndex) -> Option<&Path> {
        match self.source() {
            Source::Images(images) if images.pages == 1 => Some(&images.files[frame]),
            _ => None,
        }
    }

    pub fn has_audio(&self) -> bool {
        self.0.soundtrack.is_some()
    }

    /// The frames on show at any time from `from_s` up to `to_s`, which may lie past the end.
    pub fn frames_between(&self, from_s: Option<f64>, to_s: Option<f64>) -> Result<Range<usize>> {
        if let Some(bad) = from_s.into_iter().chain(to_s).find(|time| !(time.is_finite() && *time >= 0.0)) {
            return Err(Error::input(format!("a time must be 0 or more seconds, not {bad}")));
        }
        let end_s = self.time_s(self.frame_count());
        let (from_s, to_s) = (from_s.unwrap_or(0.0), to_s.unwrap_or(end_s));
        if from_s + SAME_TIME_S >= end_s {
            let cause =
                format!("the range is empty: it starts at {from_s} s and the video ends at {end_s:.2} s");
            return Err(Error::in_file(self.path(), cause));
        }
        let range = self.frame_at(from_s)..self.frames_started_before(to_s - SAME_TIME_S);
        if from_s >= to_s || range.is_empty() {
            return Err(Error::input(format!(
                "the range is empty: it starts at {from_s} s and ends at {to_s} s"
            )));
        }
        Ok(range)
    }

    /// The first damaged frame that spoils any of `frames`. Only frames that have not been read yet are decoded.
    pub fn first_damaged(&self, frames: Range<FrameIndex>) -> Result<Option<FrameIndex>> {
        // A damaged image is refused when it is read.
        let Source::Movie(movie) = self.source() else { return Ok(None) };
        Cursor::open(movie, self.progress(), &|| self.progress().check())?.first_damaged(frames)
    }

    /// A hash of what decides the frames' pixels. Names, the rate and separate sound are no part of it.
    pub fn content_key(&self) -> Result<String> {
        if let Some(key) = self.0.content_key.get() {
            return Ok(key.clone());
        }
        let (mut all, mut buffer) = (Sha256::new(), vec![0; 1 << 20]);
        for path in self.source().files() {
            let (mut file, mut one) = (open_regular(path)?, Sha256::new());
            while let read @ 1.. = file.read(&mut buffer).map_err(|cause| Error::in_file(path, cause))? {
                self.progress().check()?;
                one.update(&buffer[..read]);
            }
            all.update(one.finalize());
        }
        Ok(self.0.content_key.get_or_init(|| hex::encode(all.finalize())).clone())
    }

    /// Refuses this video unless it is the one of a recording, of which the key or the shape may be known.
    pub fn check_recorded(&self, key: Option<&str>, shape: Option<(Size, usize)>) -> Result<()> {
        // The first release recorded an animated image or a TIFF stack as its first picture.
        let fits = |(size, frames): (Size, usize)| {
            size == self.size()
                && (frames == self.frame_count() || (frames == 1 && folder::has_image_name(self.path())))
        };
        let is_other = !shape.is_none_or(fits)
            || key.map(|key| self.content_key().map(|own| own != key)).transpose()? == Some(true);
        if is_other {
            Err(Error::in_file(self.path(), "this is not the video that was recorded"))
        } else {
            Ok(())
        }
    }

    fn frames_started_before(&self, time_s: f64) -> usize {
        let started = match self.source().times_s() {
            Some(times_s) => times_s.partition_point(|&start_s| start_s < time_s),
            None => (time_s * self.rate()).ceil() as usize,
        };
        started.min(self.frame_count())
    }

    pub(super) fn source(&self) -> &Source {
        &self.0.source
    }

    pub(super) fn levels(&self) -> Option<Levels> {
        self.0.levels
    }

    pub(super) fn soundtrack(&self) -> Option<&Soundtrack> {
        self.0.soundtrack.as_ref()
    }

    pub(super) fn progress(&self) -> &Progress {
        &self.0.progress
    }
}
