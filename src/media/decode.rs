//! Decodes any frame of a video file, with the same pixels however it is reached.

use std::path::Path;
use std::rc::Rc;

use ffmpeg_next::{self as av, Packet, color, ffi, frame};

use super::container::{Colours, Container, damaged};
use super::index::Key;
use super::movie::Movie;
use crate::progress::Progress;
use crate::{Error, Result};

/// A seek costs about as much as decoding this many packets.
const SEEK_COST: usize = 8;
/// After this many false key frames in a row, a stream is read only from its start.
const KEYS_TO_TRY: usize = 3;
/// How far away a picture may be to stand in for one that the decoder does not give.
const STAND_IN_REACH: usize = 4;

/// A track's pictures as they leave the decoder.
pub struct Pictures {
    pub container: Container,
    pub decoder: av::decoder::Opened,
    track: usize,
    /// The number of the next packet to decode.
    packet: usize,
    /// That packet, when a seek has read it already.
    pending: Option<Packet>,
    is_draining: bool,
}

impl Pictures {
    pub fn open(path: &Path, track: usize) -> Result<Self> {
        let mut container = Container::open(path)?;
        container.keep_only(track);
        let decoder = container.decoder(track)?;
        Ok(Self { container, decoder, track, packet: 0, pending: None, is_draining: false })
    }

    /// The next picture, with the label that `label` gave its packet's number. Unlabelled ones are left out.
    ///
    /// Labels travel through the decoder in place of timestamps, which may be missing or repeated.
    pub fn next(
        &mut self,
        label: impl Fn(usize) -> Result<Option<usize>>,
    ) -> Result<Option<(usize, frame::Video)>> {
        let mut picture = frame::Video::empty();
        loop {
            if self.decoder.receive_frame(&mut picture).is_ok() {
                self.fill_in_colours(&mut picture);
                match picture.pts().map(usize::try_from) {
                    Some(Ok(label)) => return Ok(Some((label, picture))),
                    _ => continue,
                }
            }
            if self.is_draining {
                return Ok(None);
            }
            // A packet that the decoder rejects shows up as a missing picture, which the caller judges.
            if let Some(mut packet) = self.next_packet()? {
                packet.set_pts(Some(label(self.packet)?.map_or(-1, |label| label as i64)));
                packet.set_dts(None);
                self.packet += 1;
                self.decoder.send_packet(&packet).ok();
            } else {
                self.is_draining = true;
                self.decoder.send_eof().ok();
            }
        }
    }

    fn fill_in_colours(&self, picture: &mut frame::Video) {
        let Some(Colours { space, transfer }) = self.container.colours(self.track) else { return };
        if picture.color_space() == color::Space::Unspecified {
            picture.set_color_space(space);
        }
        if picture.color_transfer_characteristic() == color::TransferCharacteristic::Unspecified {
            picture.set_color_transfer_characteristic(transfer);
        }
    }

    fn next_packet(&mut self) -> Result<Option<Packet>> {
        match self.pending.take() {
            None => self.container.next_packet_of(self.track),
            pending => Ok(pending),
        }
    }

    /// Continues at `key` with a new decoder, so that nothing decoded earlier can show.
    fn start_at(&mut self, key: &Key, check: impl Fn() -> Result<()>) -> Result<()> {
        if key.packet > 0
            && let Some(packet) = self.seek(key)
        {
            self.decoder = self.container.decoder(self.track)?;
            (self.pending, self.is_draining) = (Some(packet), false);
        } else {
            // Counting packets from the start works in any container.
            *self = Self::open(&self.container.path, self.track)?;
            for _ in 0..key.packet {
                check()?;
                self.next_packet()?.ok_or_else(|| damaged(&self.container.path))?;
            }
        }
        self.packet = key.packet;
        Ok(())
    }

    /// Demuxers land only near the time asked for, so this reads on until it meets the very packet.
    fn seek(&mut self, Key { entry, .. }: &Key) -> Option<Packet> {
        let time = entry.dts.or(entry.pts)?;
        let input = &mut self.container.input;
        // SAFETY: the input is open and has this track.
        if unsafe {
            ffi::av_seek_frame(input.as_mut_ptr(), self.track as i32, time, ffi::AVSEEK_FLAG_BACKWARD)
        } < 0
        {
            return None;
        }
        loop {
            let packet = self.container.next_packet_of(self.track).ok()??;
            if (packet.position(), packet.size(), packet.pts()) == (entry.position, entry.bytes, entry.pts) {
                return Some(packet);
            }
            if packet.position() > entry.position {
                return None;
            }
        }
    }
}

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
    first_frame: usize,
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

    pub fn picture(&mut self, frame: usize) -> Result<Rc<frame::Video>> {
        let key = self.keys.partition_point(|key| key.first_frame <= frame) - 1;
        if frame < self.last_asked || self.keys[key].packet > self.pictures.packet + SEEK_COST {
            self.seek(key)?;
        }
        self.last_asked = frame;
        self.decode_up_to(frame)?;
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

    fn seek(&mut self, key: usize) -> Result<()> {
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

    /// Whether the key frame gave its own picture. One that only begins a gradual refresh does not, and
    /// the pictures after it are not exact.
    fn start_at(&mut self, key: usize) -> Result<bool> {
        (self.first_frame, self.latest) = (self.keys[key].first_frame, None);
        self.pictures.start_at(&self.keys[key], self.check)?;
        self.decode_up_to(self.first_frame)?;
        Ok(self.latest.as_ref().is_some_and(|(found, _)| *found == self.first_frame))
    }

    fn decode_up_to(&mut self, frame: usize) -> Result<()> {
        let (index, check, first) = (&self.movie.index, self.check, self.first_frame);
        let label = |packet: usize| {
            let shown = index.frame_of_packet.get(packet).copied().flatten();
            check().map(|()| shown.map(|shown| shown as usize).filter(|&shown| shown >= first))
        };
        while self.latest.as_ref().is_none_or(|(latest, _)| *latest < frame)
            && let Some((found, picture)) = self.pictures.next(label)?
        {
            self.latest = Some((found, Rc::new(picture)));
        }
        Ok(())
    }
}
