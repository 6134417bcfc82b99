//! Which packet holds which displayed frame, when each is shown, and where decoding can start.

use ffmpeg_next::packet::{Ref as _, side_data};
use ffmpeg_next::{Packet, codec, ffi};

use super::container::{CLOCK_JUMP_S, Container, damaged};
use super::limits;
use crate::Result;
use crate::ids::FrameIndex;
use crate::progress::Progress;

/// What is known of a packet without decoding it. Times are in the stream's ticks.
#[derive(Clone, Copy)]
pub struct Entry {
    pub pts: Option<i64>,
    pub dts: Option<i64>,
    pub position: isize,
    pub bytes: usize,
    duration: i64,
    /// How often the clock went back before this packet.
    epoch: u32,
    is_key: bool,
    is_hidden: bool,
}

impl Entry {
    fn stamp(&self) -> (u32, Option<i64>) {
        (self.epoch, self.pts)
    }
}

/// A place where decoding can start.
pub struct Key {
    /// The packet's number in decoding order.
    pub packet: usize,
    /// The earliest frame that comes out right from here.
    pub first_frame: FrameIndex,
    pub entry: Entry,
}

pub struct Index {
    /// The frame that each packet shows, if any.
    pub frame_of_packet: Vec<Option<u32>>,
    /// In order; the first is the start of the file.
    pub keys: Vec<Key>,
    /// Each frame's start and the last one's end, from 0.
    pub times_s: Vec<f64>,
    /// The file's clock at the first displayed frame.
    pub origin_s: f64,
}

/// A video track's packets in decoding order.
pub struct Scan {
    entries: Vec<Entry>,
    tick_s: f64,
    nominal_frame_s: f64,
    clock_may_jump: bool,
}

impl Scan {
    /// Reads every packet, and refuses a file that is too long or stops before its declared end.
    pub fn read(container: &mut Container, track: usize, progress: &Progress) -> Result<Self> {
        let declared_s = declared_duration_s(container);
        limits::check_duration(&container.path, declared_s)?;
        let stream = container.stream(track)?;
        let rates = [stream.avg_frame_rate(), stream.rate()].map(f64::from);
        let rate = rates.into_iter().find(|rate| (0.001..1000.0).contains(rate)).unwrap_or(25.0);
        let (tick_s, codec) = (stream.time_base().into(), stream.parameters().id());
        let clock_may_jump = container.clock_may_jump();
        let mut scan = Self { entries: Vec::new(), tick_s, nominal_frame_s: 1.0 / rate, clock_may_jump };
        let mut is_cut = index_overruns_file(container, track)?;
        let (mut end_s, mut reconfigured) = (0.0_f64, false);
        while let Some(packet) = container.next_packet()? {
            progress.check()?;
            let end = packet.pts().unwrap_or(0).saturating_add(packet.duration());
            end_s = end_s.max(end as f64 * f64::from(container.stream(packet.stream())?.time_base()));
            if packet.stream() == track {
                // A decoder that starts after new codec settings would never see them.
                reconfigured |= !scan.entries.is_empty()
                    && packet.side_data().any(|data| data.kind() == side_data::Type::NewExtraData);
                // Broadcast captures have glitches and no proper end; elsewhere this flag means a short read.
                is_cut |= packet.is_corrupt() && !clock_may_jump;
                scan.push(&packet, codec, packet.is_key() && !reconfigured);
            }
        }
        // Older parsers drop the flag.
        if cfg!(not(ffmpeg_5_1)) && !clock_may_jump {
            let mut unparsed = Container::open_unparsed(&container.path)?;
            while let Some(packet) = unparsed.next_packet_of(track)? {
                progress.check()?;
                is_cut |= packet.is_corrupt();
            }
        }
        // Matroska's index comes last, so only its declared duration tells that the end is missing.
        is_cut |= container.input.format().name().starts_with("matroska")
            && end_s + 2.0 * scan.nominal_frame_s + 0.25 < 0.98 * declared_s;
        if is_cut || scan.entries.is_empty() { Err(damaged(&container.path)) } else { Ok(scan) }
    }

    fn push(&mut self, packet: &Packet, codec: codec::Id, is_key: bool) {
        let (pts, dts) = (packet.pts(), packet.dts());
        let epoch = self
            .entries
            .last()
            .map_or(0, |last| last.epoch + u32::from(self.clock_may_jump && dts.is_some() && dts < last.dts));
        // SAFETY: the packet is alive. The wrapper's flags leave this one out.
        let is_edited_out = unsafe { (*packet.as_ptr()).flags & ffi::AV_PKT_FLAG_DISCARD != 0 };
        // VP8 keeps reference-only pictures in packets of their own, with the "show" bit clear.
        let is_reference_only =
            codec == codec::Id::VP8 && packet.data().is_some_and(|data| data[0] & 0x10 == 0);
        self.entries.push(Entry {
            pts,
            dts,
            position: packet.position(),
            bytes: packet.size(),
            duration: packet.duration(),
            epoch,
            is_key,
            is_hidden: is_edited_out || is_reference_only,
        });
    }

    pub fn packet_count(&self) -> usize {
        self.entries.len()
    }

    /// The displayed packets in the order of their timestamps, if they all have one.
    pub fn stamped_order(&self) -> Option<Vec<usize>> {
        let mut order: Vec<_> = (0..self.entries.len()).filter(|&at| !self.entries[at].is_hidden).collect();
        order.sort_by_key(|&at| self.entries[at].stamp());
        order.iter().all(|&at| self.entries[at].pts.is_some()).then_some(order)
    }

    /// `order` lists the packet of each displayed frame, and is not empty.
    pub fn into_index(self, order: &[usize]) -> Index {
        let mut frame_of_packet = vec![None; self.entries.len()];
        for (frame, &packet) in order.iter().enumerate() {
            frame_of_packet[packet] = Some(frame as u32);
        }
        // Sorted afresh, because a careless muxer stamps packets in decoding order.
        let mut shown: Vec<_> = self
            .entries
            .iter()
            .zip(&frame_of_packet)
            .filter_map(|(entry, frame)| frame.map(|_| entry))
            .collect();
        let is_stamped = shown.iter().all(|entry| entry.pts.is_some());
        if is_stamped {
            shown.sort_by_key(|entry| entry.stamp());
        }
        let clock = |entry: &Entry| if is_stamped { entry.pts } else { entry.dts };
        let mut times_s = vec![0.0];
        for (frame, entry) in shown.iter().enumerate() {
            let next =
                shown.get(frame + 1).filter(|next| next.epoch == entry.epoch).and_then(|next| clock(next));
            let step = next.zip(clock(entry)).map(|(next, this)| next.saturating_sub(this));
            let lasts_s = [step.unwrap_or(0), entry.duration]
                .map(|ticks| ticks as f64 * self.tick_s)
                .into_iter()
                .find(|&seconds| seconds > 0.0 && !(self.clock_may_jump && seconds > CLOCK_JUMP_S));
            times_s.push(times_s[frame] + lasts_s.unwrap_or(self.nominal_frame_s));
        }
        let mut keys = vec![Key { packet: 0, first_frame: 0, entry: self.entries[0] }];
        for (packet, &entry) in self.entries.iter().enumerate().skip(1).filter(|(_, entry)| entry.is_key) {
            let first_frame = match frame_of_packet[packet] {
                Some(frame) => frame as usize,
                None if is_stamped => shown.partition_point(|shown| shown.stamp() < entry.stamp()),
                None => continue,
            };
            if keys.last().is_some_and(|last| last.first_frame <= first_frame) {
                keys.push(Key { packet, first_frame, entry });
            }
        }
        let origin_s = shown[0].pts.or(shown[0].dts).unwrap_or(0) as f64 * self.tick_s;
        Index { frame_of_packet, keys, times_s, origin_s }
    }
}

/// The length that the header states; 0 where FFmpeg only guesses.
fn declared_duration_s(container: &Container) -> f64 {
    // SAFETY: the input is open.
    let method = unsafe { (*container.input.as_ptr()).duration_estimation_method };
    let is_stated = method == ffi::AVDurationEstimationMethod::AVFMT_DURATION_FROM_STREAM;
    if is_stated { container.input.duration().max(0) as f64 / f64::from(ffi::AV_TIME_BASE) } else { 0.0 }
}

fn index_overruns_file(container: &Container, track: usize) -> Result<bool> {
    let stream = container.stream(track)?;
    // SAFETY: the entries are as many as the stream says.
    #[cfg(not(ffmpeg_5_0))]
    let last = unsafe {
        let ffi::AVStream { index_entries, nb_index_entries, .. } = *stream.as_ptr();
        usize::try_from(nb_index_entries - 1).ok().map(|last| &*index_entries.add(last))
    };
    // SAFETY: neither call changes the stream, and a number out of range gives null.
    #[cfg(ffmpeg_5_0)]
    let last = unsafe {
        let stream = stream.as_ptr().cast_mut();
        ffi::avformat_index_get_entry(stream, ffi::avformat_index_get_entries_count(stream) - 1).as_ref()
    };
    Ok(last.zip(container.input.io_size()).is_some_and(|(last, bytes)| last.pos >= bytes))
}
