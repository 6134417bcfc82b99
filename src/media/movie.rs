//! What opening a video file learns: its track, its frames' order and times, and its displayed shape.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use ffmpeg_next::{codec, ffi, frame, media};

use super::container::{Container, damaged};
use super::convert::{Shape, is_deep_grey};
use super::decode::Pictures;
use super::index::{Index, Scan};
use super::limits;
use super::timecode::Timecode;
use crate::progress::{Progress, Unit};
use crate::{Error, Result};

/// How many frames are decoded to confirm timestamps that look careless.
const FRAMES_TO_CONFIRM: usize = 32;

pub struct Movie {
    pub path: PathBuf,
    pub track: usize,
    pub index: Index,
    pub shape: Shape,
    pub has_audio: bool,
    pub is_deep_grey: bool,
    pub timecode: Option<Timecode>,
    /// For each frame, whether it has yet left a decoder undamaged.
    pub decoded_whole: Vec<AtomicBool>,
}

impl Movie {
    pub fn open(path: &Path, progress: &Progress) -> Result<Self> {
        let mut container = Container::open(path)?;
        let track =
            container.track(media::Type::Video).ok_or_else(|| Error::in_file(path, "no video stream"))?;
        let scan = Scan::read(&mut container, track, progress)?;
        let mut pictures = Pictures::open(path, track)?;
        let (first_packet, first) =
            next_packet_shown(&mut pictures, progress)?.ok_or_else(|| damaged(path))?;
        let shape = Shape::of(&container.stream(track)?, &first);
        limits::check_size(path, shape.size)?;
        let index = {
            let order = display_order(&scan, pictures, first_packet, progress)?;
            scan.into_index(&order)
        };
        limits::check_duration(path, index.times_s[index.times_s.len() - 1])?;
        let has_audio = container.track(media::Type::Audio).is_some();
        let (is_deep_grey, timecode) = (is_deep_grey(first.format()), Timecode::of(&container, track));
        let decoded_whole = index.times_s[1..].iter().map(|_| AtomicBool::new(false)).collect();
        Ok(Self {
            path: path.to_owned(),
            track,
            index,
            shape,
            has_audio,
            is_deep_grey,
            timecode,
            decoded_whole,
        })
    }
}

/// The packet of each displayed frame: from timestamps where they can be trusted, else by decoding it all.
fn display_order(
    scan: &Scan,
    mut pictures: Pictures,
    first: usize,
    progress: &Progress,
) -> Result<Vec<usize>> {
    // SAFETY: the decoder is open.
    let decoder = unsafe { &*pictures.decoder.as_ptr() };
    let may_reorder = decoder.has_b_frames > 0;
    let may_split_fields = pictures.decoder.id() == codec::Id::H264
        && !matches!(
            decoder.field_order,
            ffi::AVFieldOrder::AV_FIELD_UNKNOWN | ffi::AVFieldOrder::AV_FIELD_PROGRESSIVE
        );
    let mut decoded = vec![first];
    if let Some(mut stamped) = scan.stamped_order() {
        // A file cut out of a longer stream begins with pictures that cannot be decoded.
        stamped.drain(..stamped.iter().position(|&packet| packet == first).unwrap_or(stamped.len()));
        let is_doubtful = may_split_fields || (may_reorder && stamped.is_sorted());
        while is_doubtful
            && decoded.len() < FRAMES_TO_CONFIRM
            && let Some((packet, _)) = next_packet_shown(&mut pictures, progress)?
        {
            decoded.push(packet);
        }
        if stamped.starts_with(&decoded) {
            return Ok(stamped);
        }
    }
    let mut stage = progress.stage("counting frames", Unit::Frames, scan.packet_count() as u64);
    while let Some((packet, _)) = next_packet_shown(&mut pictures, progress)? {
        decoded.push(packet);
        stage.advance(1)?;
    }
    let mut seen = vec![false; scan.packet_count()];
    decoded.retain(|&packet| seen.get_mut(packet).is_some_and(|seen| !std::mem::replace(seen, true)));
    if decoded.is_empty() { Err(damaged(&pictures.container.path)) } else { Ok(decoded) }
}

fn next_packet_shown(pictures: &mut Pictures, progress: &Progress) -> Result<Option<(usize, frame::Video)>> {
    pictures.next(|packet| progress.check().map(|()| Some(packet)))
}
