//! Decodes any frame of a video file, with the same pixels however it is reached.

use std::path::Path;

use ffmpeg_next::{self as av, Packet, color, ffi, frame};

use super::container::{Colours, Container, damaged};
use super::index::Key;
use crate::Result;

/// Whether the decoder had all that it needed for a picture, and so made none of it up.
pub fn is_whole(picture: &frame::Video) -> bool {
    // SAFETY: the picture is alive.
    !picture.is_corrupt() && unsafe { (*picture.as_ptr()).decode_error_flags == 0 }
}

/// A track's pictures as they leave the decoder.
pub struct Pictures {
    pub container: Container,
    pub decoder: av::decoder::Opened,
    track: usize,
    /// The number of the next packet to decode.
    pub(super) packet: usize,
    /// That packet, when it has been read already.
    pending: Option<Packet>,
    first_packet: Packet,
    is_draining: bool,
}

impl Pictures {
    pub fn open(path: &Path, track: usize) -> Result<Self> {
        let mut container = Container::open(path)?;
        container.keep_only(track);
        let decoder = container.decoder(track)?;
        let first_packet = container.next_packet_of(track)?.ok_or_else(|| damaged(path))?;
        let pending = Some(first_packet.clone());
        Ok(Self { container, decoder, track, packet: 0, pending, first_packet, is_draining: false })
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
    pub(super) fn start_at(&mut self, key: &Key, check: impl Fn() -> Result<()>) -> Result<()> {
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
        if key.packet > 0 {
            self.prime_decoder();
        }
        self.packet = key.packet;
        Ok(())
    }

    /// Some things are said only in the first packet, such as a palette, or the version of x264 whose bugs the
    /// decoder must copy. Flushing keeps those and forgets the picture.
    fn prime_decoder(&mut self) {
        self.decoder.send_packet(&self.first_packet).ok();
        self.decoder.receive_frame(&mut frame::Video::empty()).ok();
        self.decoder.flush();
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
