//! Seeks in a movie, and decodes on to the frames that are wanted.

use super::decode::{Pictures, is_whole};
use super::index::Key;
use super::movie::Movie;
use crate::ids::FrameIndex;
use crate::progress::Progress;
use crate::{Error, Result};
use ffmpeg_next::frame;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering;

/// A seek costs about as much as decoding this many packets.
pub(super) const SEEK_COST: usize = 8;

/// After this many false key frames in a row, a stream is read only from its start.
pub(super) const KEYS_TO_TRY: usize = 3;

/// How far away a picture may be to stand in for one that the decoder does not give.
pub(super) const STAND_IN_REACH: usize = 4;

/// Finds frames by number, seeking only where that beats reading on.
pub struct Cursor<'a> {
    movie: &'a Movie,
    progress: &'a Progress,
    /// Fails once the frames are no longer wanted.
    check: &'a dyn Fn() -> Result<()>,
    pictures: Pictures,
    /// The places to seek to.
    keys: &'a [Key],
    /// Where this run of decoding began. In an open GOP, earlier frames follow but lack their references.
    first_frame: FrameIndex,
    last_asked: usize,
    latest: Option<(usize, Rc<frame::Video>)>,
    has_warned: bool,
}

impl<'a> Cursor<'a> {
    pub fn open(movie: &'a Movie, progress: &'a Progress, check: &'a dyn Fn() -> Result<()>) -> Result<Self> {
        Ok(Self {
            movie,
            progress,
            check,
            pictures: Pictures::open(&movie.path, movie.track)?,
            keys: &movie.index.keys,
            first_frame: 0,
            last_asked: 0,
            latest: None,
            has_warned: false,
        })
    }

    fn key_before(&self, frame: FrameIndex) -> usize {
        self.keys.partition_point(|key| key.first_frame <= frame) - 1
    }

    fn go_to(&mut self, frame: FrameIndex) -> Result<()> {
        let key = self.key_before(frame);
        if frame < self.last_asked || self.keys[key].packet > self.pictures.packet + SEEK_COST {
            self.seek(key)?;
        }
        self.last_asked = frame;
        self.decode_up_to(frame)
    }

    /// The first frame that is missing or patched up, among `frames` and those that they are predicted from.
    pub fn first_damaged(&mut self, frames: Range<FrameIndex>) -> Result<Option<FrameIndex>> {
        let movie = self.movie;
        let is_known_whole = |frame: FrameIndex| movie.decoded_whole[frame].load(Ordering::Relaxed);
        for frame in self.keys[self.key_before(frames.start)].first_frame..frames.end {
            if !is_known_whole(frame) {
                self.go_to(frame)?;
                if !is_known_whole(frame) {
                    return Ok(Some(frame));
                }
            }
        }
        Ok(None)
    }

    pub fn picture(&mut self, frame: FrameIndex) -> Result<Rc<frame::Video>> {
        self.go_to(frame)?;
        let path = &self.movie.path;
        let (found, picture) =
            self.latest.clone().filter(|(found, _)| found.abs_diff(frame) <= STAND_IN_REACH).ok_or_else(
                || Error::in_file(path, format!("the file is damaged: frame {frame} cannot be decoded")),
            )?;
        if found != frame && !std::mem::replace(&mut self.has_warned, true) {
            self.progress
                .say(&format!("{}: frame {frame} is damaged; frame {found} stands in", path.display()));
        }
        Ok(picture)
    }

    pub(super) fn seek(&mut self, key: usize) -> Result<()> {
        for key in (1..=key).rev().take(KEYS_TO_TRY) {
            if self.start_at(key)? {
                return Ok(());
            }
        }
        if key > KEYS_TO_TRY {
            self.keys = &self.keys[..1];
        }
        self.start_at(0).map(drop)
    }

    /// Whether the key frame gave its own picture, whole. One that only begins a gradual refresh gives none, and a
    /// damaged one is patched from the frames before it.
    pub(super) fn start_at(&mut self, key: usize) -> Result<bool> {
        (self.first_frame, self.latest) = (self.keys[key].first_frame, None);
        self.pictures.start_at(&self.keys[key], self.check)?;
        self.decode_up_to(self.first_frame)?;
        Ok(self
            .latest
            .as_ref()
            .is_some_and(|(found, picture)| *found == self.first_frame && is_whole(picture)))
    }

    pub(super) fn decode_up_to(&mut self, frame: FrameIndex) -> Result<()> {
        let (index, check, first) = (&self.movie.index, self.check, self.first_frame);
        let label = |packet: usize| {
            let shown = index.frame_of_packet.get(packet).copied().flatten();
            check().map(|()| shown.map(|shown| shown as usize).filter(|&shown| shown >= first))
        };
        while self.latest.as_ref().is_none_or(|(latest, _)| *latest < frame)
            && let Some((found, picture)) = self.pictures.next(label)?
        {
            if let Some(known) = self.movie.decoded_whole.get(found).filter(|_| is_whole(&picture)) {
                known.store(true, Ordering::Relaxed);
            }
            self.latest = Some((found, Rc::new(picture)));
        }
        Ok(())
    }
}
