//! One handle on a video file, a folder of frames or a single image.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use super::audio::{self, Soundtrack};
use super::container::open_regular;
use super::folder::{self, Folder};
use super::frames::Frames;
use super::limits;
use super::movie::Movie;
use crate::geometry::Size;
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

pub(super) enum Source {
    Movie(Movie),
    Folder(Folder),
}

/// Frames count from 0 in display order, and times from the first frame. Clones share everything.
#[derive(Clone)]
pub struct Video(Arc<Opened>);

struct Opened {
    path: PathBuf,
    source: Source,
    rate: f64,
    soundtrack: Option<Soundtrack>,
    content_key: OnceLock<String>,
    progress: Progress,
}

impl Video {
    /// Cancelling `progress` also stops later reading and hashing of this video.
    pub fn open(path: &Path, options: &VideoOptions, progress: &Progress) -> Result<Self> {
        let source = if path.is_dir() {
            Source::Folder(Folder::open(path, progress)?)
        } else if folder::has_image_name(path) {
            Source::Folder(Folder::of_files(path, vec![path.to_owned()], progress)?)
        } else {
            Source::Movie(Movie::open(path, progress)?)
        };
        Self::new(path, source, options, progress)
    }

    /// Opens the frames of `folder` that are named `stems`, in that order.
    pub fn open_frames(
        folder: &Path,
        stems: &[String],
        options: &VideoOptions,
        progress: &Progress,
    ) -> Result<Self> {
        Self::new(folder, Source::Folder(Folder::open_listed(folder, stems, progress)?), options, progress)
    }

    fn new(path: &Path, source: Source, options: &VideoOptions, progress: &Progress) -> Result<Self> {
        if let Some(fps) = options.fps.filter(|&fps| !(fps > 0.0 && fps <= MAX_RATE)) {
            return Err(Error::input(format!(
                "the frame rate must be above 0 and at most {MAX_RATE}, not {fps}"
            )));
        }
        let separate = options.audio.as_deref().map(|path| audio::measure(path, progress)).transpose()?;
        let (rate, own_sound) = match &source {
            Source::Movie(Movie { index, has_audio, .. }) => {
                let count = index.times_s.len() - 1;
                let sound = has_audio.then(|| Soundtrack::new(path, index.origin_s));
                (count as f64 / index.times_s[count], sound)
            }
            Source::Folder(folder) => {
                let count = folder.files.len() as f64;
                let by_sound = separate.as_ref().map(|(_, length_s)| count / length_s);
                let rate = options.fps.or(by_sound).unwrap_or(DEFAULT_RATE);
                limits::check_duration(path, count / rate)?;
                (rate, None)
            }
        };
        Ok(Self(Arc::new(Opened {
            path: path.to_owned(),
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
        match self.source() {
            Source::Movie(movie) => movie.shape.size,
            Source::Folder(folder) => folder.size,
        }
    }

    /// At least 1.
    pub fn frame_count(&self) -> usize {
        match self.source() {
            Source::Movie(movie) => movie.index.times_s.len() - 1,
            Source::Folder(folder) => folder.files.len(),
        }
    }

    /// `None` for images, which have no timing of their own.
    pub fn duration_s(&self) -> Option<f64> {
        matches!(self.source(), Source::Movie(_)).then(|| self.time_s(self.frame_count()))
    }

    /// Mean frames a second.
    pub fn rate(&self) -> f64 {
        self.0.rate
    }

    /// When `frame` starts; from the frame count on, when the video ends.
    pub fn time_s(&self, frame: usize) -> f64 {
        let frame = frame.min(self.frame_count());
        match self.source() {
            Source::Movie(movie) => movie.index.times_s[frame],
            Source::Folder(_) => frame as f64 / self.rate(),
        }
    }

    /// The frame on show at `time_s`; outside the video, the nearest one.
    pub fn frame_at(&self, time_s: f64) -> usize {
        self.frames_started_before(time_s + SAME_TIME_S).saturating_sub(1)
    }

    /// The stem of this frame's mask file.
    pub fn frame_name(&self, frame: usize) -> String {
        match self.source() {
            Source::Folder(folder) if self.path() != folder.files[0] => folder::stem(&folder.files[frame]),
            _ => format!("{frame:05}"),
        }
    }

    /// The image that holds `frame`, unless the video is one file.
    pub fn frame_file(&self, frame: usize) -> Option<&Path> {
        if let Source::Folder(folder) = self.source() { Some(&folder.files[frame]) } else { None }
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

    /// A hash of what decides the frames' pixels. Names, the rate and separate sound are no part of it.
    pub fn content_key(&self) -> Result<String> {
        if let Some(key) = self.0.content_key.get() {
            return Ok(key.clone());
        }
        let files = match self.source() {
            Source::Movie(movie) => std::slice::from_ref(&movie.path),
            Source::Folder(folder) => &folder.files,
        };
        let (mut all, mut buffer) = (Sha256::new(), vec![0; 1 << 20]);
        for path in files {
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
        let is_other = shape.is_some_and(|shape| shape != (self.size(), self.frame_count()))
            || key.map(|key| self.content_key().map(|own| own != key)).transpose()? == Some(true);
        if is_other {
            Err(Error::in_file(self.path(), "this is not the video that was recorded"))
        } else {
            Ok(())
        }
    }

    /// Decodes `frames` on another thread, in exactly that order.
    pub fn read(&self, frames: Vec<usize>) -> Frames {
        Frames::start(self.clone(), frames, self.size())
    }

    fn frames_started_before(&self, time_s: f64) -> usize {
        let started = match self.source() {
            Source::Movie(movie) => movie.index.times_s.partition_point(|&start_s| start_s < time_s),
            Source::Folder(_) => (time_s * self.rate()).ceil() as usize,
        };
        started.min(self.frame_count())
    }

    pub(super) fn source(&self) -> &Source {
        &self.0.source
    }

    pub(super) fn soundtrack(&self) -> Option<&Soundtrack> {
        self.0.soundtrack.as_ref()
    }

    pub(super) fn progress(&self) -> &Progress {
        &self.0.progress
    }
}
