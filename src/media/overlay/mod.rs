//! Writes drawn frames, with the source's timing and sound, as an MP4 that browsers play or a MOV for editors.

mod file;
mod picture;
mod preview;
mod sound;

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use ffmpeg_next::format::context::Output;
use image::{ImageBuffer, Pixel};

pub use self::file::Coding;
use self::file::{create_file, writing};
use self::picture::PictureWriter;
pub use self::picture::about_ffmpeg;
pub use self::preview::preview;
use self::sound::SoundWriter;
use super::container::start_ffmpeg;
use super::source::Source;
use super::video::Video;
use crate::ids::FrameIndex;
use crate::{Error, Result};

pub struct OverlayWriter {
    path: PathBuf,
    video: Video,
    start_s: f64,
    remaining: Range<usize>,
    output: Output,
    picture: PictureWriter,
    sound: Option<SoundWriter>,
    warnings: Vec<String>,
}

impl OverlayWriter {
    /// The file's clock starts at the first frame of `range`.
    pub fn create(path: &Path, video: &Video, range: Range<FrameIndex>) -> Result<Self> {
        Self::coded(path, video, range, Coding::Mp4, true)
    }

    pub fn coded(
        path: &Path,
        video: &Video,
        range: Range<FrameIndex>,
        coding: Coding,
        with_sound: bool,
    ) -> Result<Self> {
        if range.is_empty() || range.end > video.frame_count() {
            return Err(Error::failed(format!("frames {range:?} cannot make an overlay of this video")));
        }
        start_ffmpeg();
        let (start_s, mut warnings) = (video.time_s(range.start), Vec::new());
        let mut output = create_file(path, coding).with_context(|| writing(path))?;
        let movie = if let Source::Movie(movie) = video.source() { Some(movie) } else { None };
        // Browsers do not deinterlace, so an MP4 gains nothing from being coded in fields.
        let first_field =
            movie.and_then(|movie| movie.shape.first_field).filter(|_| coding == Coding::ProRes);
        let picture = PictureWriter::add(
            &mut output,
            (video.size(), video.rate()),
            (coding, first_field),
            &[],
            &mut warnings,
        )
        .with_context(|| writing(path))?;
        if let Some(timecode) = movie.and_then(|movie| movie.timecode.as_ref())
            && let Some(mut track) = output.stream_mut(0)
        {
            // The muxer counts the timecode's frames at this rate.
            track.set_avg_frame_rate(timecode.rate());
            track.set_metadata([("timecode", timecode.at(start_s).as_str())].iter().collect());
        }
        let sound = video.soundtrack().filter(|_| with_sound).and_then(|soundtrack| {
            SoundWriter::add(&mut output, soundtrack, start_s)
                .map_err(|cause| warnings.push(format!("the overlay has no sound: {cause:#}")))
                .ok()
        });
        output
            .write_header_with([("movflags", "+faststart")].iter().collect())
            .with_context(|| writing(path))?;
        let (path, video) = (path.to_owned(), video.clone());
        Ok(Self { path, video, start_s, remaining: range, output, picture, sound, warnings })
    }

    /// Adds the range's next frame, at the video's displayed size.
    pub fn push<P: Pixel<Subpixel = u8>>(&mut self, image: &ImageBuffer<P, Vec<u8>>) -> Result<()> {
        let size = self.video.size();
        if image.dimensions() != (size.width, size.height) {
            return Err(Error::failed(format!("an overlay frame is {:?}, not {size}", image.dimensions())));
        }
        let frame = self.remaining.next().context("the overlay was given too many frames")?;
        let [from_s, to_s] = [frame, frame + 1].map(|frame| self.video.time_s(frame) - self.start_s);
        self.picture.push(&mut self.output, image, to_s - from_s).with_context(|| writing(&self.path))?;
        if let Some(sound) = &mut self.sound {
            sound
                .fill(&mut self.output, to_s, self.remaining.is_empty())
                .with_context(|| writing(&self.path))?;
        }
        Ok(())
    }

    /// Completes the file, and returns what the user should know about it.
    pub fn finish(mut self) -> Result<Vec<String>> {
        if !self.remaining.is_empty() {
            return Err(Error::failed(format!("the overlay lacks frames {:?}", self.remaining)));
        }
        self.picture.finish(&mut self.output).with_context(|| writing(&self.path))?;
        if let Some(sound) = &mut self.sound {
            sound.finish(&mut self.output, &mut self.warnings).with_context(|| writing(&self.path))?;
        }
        self.output.write_trailer().with_context(|| writing(&self.path))?;
        Ok(self.warnings)
    }
}
