//! A video in a few numbers.

use serde::{Deserialize, Serialize};

use super::Video;

/// What was understood of the input.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VideoFacts {
    pub path: String,
    pub frames: usize,
    pub width: u32,
    pub height: u32,
    pub fps: f64,
    /// `None` for a folder of frames.
    pub duration_s: Option<f64>,
    pub has_audio: bool,
}

impl VideoFacts {
    pub(crate) fn of(video: &Video) -> Self {
        let (path, size) = (video.path().to_string_lossy().into_owned(), video.size());
        let (frames, fps, duration_s, has_audio) =
            (video.frame_count(), video.rate(), video.duration_s(), video.has_audio());
        Self { path, frames, width: size.width, height: size.height, fps, duration_s, has_audio }
    }
}
