//! Streams a video's sound as stereo at any rate, on the clock of its frames.

use std::collections::VecDeque;

use ffmpeg_next::format::{Sample, sample};
use ffmpeg_next::software::resampling;
use ffmpeg_next::{self as av, ChannelLayout, Packet, ffi, frame};

use super::Video;
use super::container::{CLOCK_JUMP_S, Container};
use super::soundtrack::{Soundtrack, open_track};
use crate::Result;

/// Timestamps this near to where the samples have got to are rounding, not a gap or an overlap.
const JITTER_S: f64 = 0.02;
/// Decoding starts this much early, because a packet's sound depends on those before it.
const LEAD_IN_S: f64 = 1.0;

/// Left and right, from -1 to 1.
pub type Stereo = [f32; 2];

impl Video {
    /// A hash of what decides the sound, and when it starts and ends.
    pub fn sound_key(&self) -> Result<String> {
        let file = match self.soundtrack().filter(|sound| sound.path != self.path()) {
            Some(sound) => sound.hash()?,
            None => self.content_key()?,
        };
        Ok(format!(
            "{file} {:?}",
            (self.soundtrack().map(|sound| sound.origin_s), self.time_s(self.frame_count()))
        ))
    }
}

/// An endless stream of samples: silence fills the time before, between and after the sound.
pub struct Samples {
    container: Container,
    track: usize,
    decoder: av::decoder::Opened,
    resampler: Option<Resampler>,
    rate: u32,
    tick_s: f64,
    /// The file's clock at sample 0, and at the end of the latest packet.
    zero_s: f64,
    clock_s: Option<f64>,
    /// The number of the next sample to hand out, and of the first in `decoded`.
    next: i64,
    decoded_from: i64,
    decoded: VecDeque<Stereo>,
    has_ended: bool,
    has_gaps: bool,
}

impl Samples {
    /// `None` if the video has no sound that can be decoded.
    pub fn of(video: &Video, from_s: f64, rate: u32) -> Option<Self> {
        Self::open(video.soundtrack()?, from_s, rate).ok()
    }

    /// Starts `from_s` seconds after the first displayed frame.
    pub(super) fn open(soundtrack: &Soundtrack, from_s: f64, rate: u32) -> Result<Self> {
        let (container, track) = open_track(&soundtrack.path)?;
        Ok(Self {
            decoder: container.decoder(track)?,
            tick_s: container.stream(track)?.time_base().into(),
            container,
            track,
            resampler: None,
            rate,
            zero_s: soundtrack.origin_s + from_s,
            clock_s: None,
            next: 0,
            decoded_from: 0,
            decoded: VecDeque::new(),
            has_ended: false,
            has_gaps: false,
        })
    }

    /// Whether some sound so far could not be decoded, so that silence stood in for it.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    pub fn read(&mut self, count: usize) -> Vec<Stereo> {
        let mut samples = Vec::with_capacity(count);
        while samples.len() < count {
            if self.decoded.is_empty() && !self.has_ended {
                self.decode_more();
            } else if self.decoded_from <= self.next
                && let Some(sample) = self.decoded.pop_front()
            {
                if self.decoded_from == self.next {
                    samples.push(sample.map(|side| if side.is_nan() { 0.0 } else { side.clamp(-1.0, 1.0) }));
                    self.next += 1;
                }
                self.decoded_from += 1;
            } else {
                samples.push([0.0; 2]);
                self.next += 1;
            }
        }
        samples
    }

    /// Refills `decoded` from one decoded block, or else feeds the decoder.
    fn decode_more(&mut self) {
        let mut block = frame::Audio::empty();
        match self.decoder.receive_frame(&mut block) {
            Ok(()) => self.has_gaps |= self.place(&block).is_none(),
            Err(av::Error::Eof) => self.has_ended = true,
            Err(error) => {
                self.has_gaps |= error != av::Error::Other { errno: av::error::EAGAIN };
                match self.container.next_packet_of(self.track) {
                    Ok(Some(packet)) => self.feed(&packet),
                    end => {
                        self.has_gaps |= end.is_err();
                        self.has_ended = self.decoder.send_eof().is_err();
                    }
                }
            }
        }
    }

    fn feed(&mut self, packet: &Packet) {
        if let Some(pts) = packet.pts() {
            let start_s = pts as f64 * self.tick_s;
            let step_s = start_s - self.clock_s.unwrap_or(start_s);
            if self.container.clock_may_jump() && !(-0.1..CLOCK_JUMP_S).contains(&step_s) {
                self.zero_s += step_s;
            }
            let end_s = start_s + packet.duration() as f64 * self.tick_s;
            self.clock_s = Some(end_s);
            if end_s < self.zero_s - LEAD_IN_S {
                return;
            }
        }
        self.has_gaps |= self.decoder.send_packet(packet).is_err();
    }

    fn place(&mut self, block: &frame::Audio) -> Option<()> {
        let is_first = self.resampler.is_none();
        if self.resampler.as_ref().is_none_or(|resampler| resampler.kind != kind_of(block)) {
            self.resampler = Some(Resampler::new(block, self.rate)?);
        }
        self.decoded = self.resampler.as_mut()?.run(block)?.into();
        if let Some(pts) = block.timestamp() {
            let rate = f64::from(self.rate);
            let start = ((pts as f64 * self.tick_s - self.zero_s) * rate).round();
            if is_first || (start - self.decoded_from as f64).abs() > JITTER_S * rate {
                self.decoded_from = start as i64;
            }
        }
        Some(())
    }
}

/// The sample format, rate and channel count, any of which may change midway.
type Kind = (Sample, u32, u16);

fn kind_of(block: &frame::Audio) -> Kind {
    (block.format(), block.rate(), block.channels())
}

struct Resampler {
    context: resampling::Context,
    kind: Kind,
}

impl Resampler {
    fn new(block: &frame::Audio, rate: u32) -> Option<Self> {
        let (stated, count) = (block.channel_layout(), block.channels().into());
        let from = if !stated.is_empty() && stated.channels() == count {
            stated
        } else {
            ChannelLayout::default(count)
        };
        let (format, to) = (Sample::F32(sample::Type::Packed), ChannelLayout::STEREO);
        let context = resampling::Context::get(block.format(), from, block.rate(), format, to, rate).ok()?;
        Some(Self { context, kind: kind_of(block) })
    }

    /// The wrapper's own call refuses a block that states no layout, and holds samples back when upsampling.
    fn run(&mut self, block: &frame::Audio) -> Option<Vec<Stereo>> {
        let count = block.samples() as i32;
        // SAFETY: the block is of this resampler's kind, and `samples` has the room that is stated.
        unsafe {
            let context = self.context.as_mut_ptr();
            let room = ffi::swr_get_out_samples(context, count);
            let mut samples = vec![[0.0; 2]; usize::try_from(room).ok()?];
            let mut target = samples.as_mut_ptr().cast::<u8>();
            let source = (*block.as_ptr()).extended_data.cast::<*const u8>();
            samples.truncate(
                usize::try_from(ffi::swr_convert(context, &raw mut target, room, source, count)).ok()?,
            );
            Some(samples)
        }
    }
}
