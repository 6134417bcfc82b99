//! A small MP4 of chosen frames, for a page to hold.

use std::fs;

use anyhow::Context as _;

use super::file::{Coding, create_file};
use super::picture::PictureWriter;
use super::sound::SoundWriter;
use crate::Result;
use crate::ids::FrameIndex;
use crate::media::Video;
use crate::media::container::start_ffmpeg;
use crate::media::frames::Frames;

const MOST_PIXELS: usize = 854 * 480;
/// A longer span is silent, since sound would make its size grow with its length.
const LONGEST_SOUND_S: f64 = 150.0;
/// Without sound to keep in step with, no frame stays longer.
const LONGEST_STILL_S: f64 = 0.25;

pub struct Preview {
    pub mp4: Vec<u8>,
    /// When each frame starts on the file's own clock, and then when the last one ends.
    pub times_s: Vec<f64>,
    pub has_sound: bool,
}

/// The ascending `frames`, each held until the next, and the last until the frame `end`.
pub fn preview(video: &Video, frames: &[FrameIndex], end: usize, with_sound: bool) -> Result<Preview> {
    const WRITING: &str = "cannot write a preview";
    start_ffmpeg();
    let (file, size) = (tempfile::NamedTempFile::new().context(WRITING)?, video.size().within(MOST_PIXELS));
    let mut output = create_file(file.path(), Coding::Mp4).context(WRITING)?;
    let mut picture = PictureWriter::add(
        &mut output,
        (size, video.rate()),
        (Coding::Mp4, None),
        &[("crf", "26")],
        &mut Vec::new(),
    )?;
    let start_s = video.time_s(frames.first().copied().unwrap_or(end));
    let soundtrack =
        video.soundtrack().filter(|_| with_sound && video.time_s(end) - start_s <= LONGEST_SOUND_S);
    let mut sound = soundtrack.and_then(|soundtrack| SoundWriter::add(&mut output, soundtrack, start_s).ok());
    output.write_header().context(WRITING)?;

    let (mut times_s, mut clock_s) = (vec![0.0], 0.0);
    let followers = frames.iter().skip(1).chain([&end]);
    for (frame, &next) in Frames::start(video.clone(), frames.to_vec(), size).zip(followers) {
        let frame = frame?;
        let lasts_s = video.time_s(next) - video.time_s(frame.index);
        let lasts_s = if sound.is_some() { lasts_s } else { lasts_s.min(LONGEST_STILL_S) };
        picture.push(&mut output, &frame.image, lasts_s).context(WRITING)?;
        clock_s += lasts_s;
        times_s.push(clock_s);
        if let Some(sound) = &mut sound {
            sound.fill(&mut output, clock_s, next == end).context(WRITING)?;
        }
    }
    picture.finish(&mut output).context(WRITING)?;
    if let Some(sound) = &mut sound {
        sound.finish(&mut output, &mut Vec::new()).context(WRITING)?;
    }
    output.write_trailer().context(WRITING)?;
    drop(output);
    Ok(Preview { mp4: fs::read(file.path()).context(WRITING)?, times_s, has_sound: sound.is_some() })
}
