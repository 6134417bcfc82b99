//! Where the sound of a video is, and how long it lasts.

use super::container::Container;
use super::limits;
use crate::progress::Progress;
use crate::store::Fingerprint;
use crate::{Error, Result};
use ffmpeg_next::{ffi, media};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Where a video's sound is.
pub struct Soundtrack {
    pub path: PathBuf,
    /// The file's clock at the first displayed frame.
    pub origin_s: f64,
    /// The hash of a separate file.
    hash: OnceLock<String>,
}

impl Soundtrack {
    pub fn new(path: &Path, origin_s: f64) -> Self {
        Self { path: path.to_owned(), origin_s, hash: OnceLock::new() }
    }

    pub(super) fn hash(&self) -> Result<String> {
        if let Some(hash) = self.hash.get() {
            return Ok(hash.clone());
        }
        let hash = Fingerprint::of(&self.path, "the sound", &Progress::default())?.sha256;
        Ok(self.hash.get_or_init(|| hash).clone())
    }
}

/// A separate sound file, and its length in seconds.
pub fn measure(path: &Path, progress: &Progress) -> Result<(Soundtrack, f64)> {
    let (mut container, track) = open_track(path)?;
    let stream = container.stream(track)?;
    let tick_s = f64::from(stream.time_base());
    let origin_s =
        if stream.start_time() == ffi::AV_NOPTS_VALUE { 0.0 } else { stream.start_time() as f64 * tick_s };
    let mut end_s = origin_s;
    while let Some(packet) = container.next_packet_of(track)? {
        progress.check()?;
        end_s = packet.pts().map_or(end_s, |pts| pts as f64 * tick_s) + packet.duration() as f64 * tick_s;
        limits::check_duration(path, end_s - origin_s)?;
    }
    if end_s <= origin_s {
        return Err(Error::in_file(path, "the sound is empty"));
    }
    Ok((Soundtrack::new(path, origin_s), end_s - origin_s))
}

pub(super) fn open_track(path: &Path) -> Result<(Container, usize)> {
    let mut container = Container::open(path)?;
    let track = container.track(media::Type::Audio).ok_or_else(|| Error::in_file(path, "no sound stream"))?;
    container.keep_only(track);
    Ok((container, track))
}
