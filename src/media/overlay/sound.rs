//! The overlay's sound track.

use ffmpeg_next::format::{Sample, context::Output, sample};
use ffmpeg_next::{self as av, ChannelLayout, codec, encoder, frame};

use super::file::{add_track, write_packets};
use crate::media::audio::Samples;
use crate::media::soundtrack::Soundtrack;

const RATE: u32 = 48_000;
const FORMAT: Sample = Sample::F32(sample::Type::Planar);

pub struct SoundWriter {
    samples: Samples,
    encoder: encoder::audio::Encoder,
    track: usize,
    written: usize,
}

impl SoundWriter {
    pub fn add(output: &mut Output, soundtrack: &Soundtrack, from_s: f64) -> anyhow::Result<Self> {
        let samples = Samples::open(soundtrack, from_s, RATE)?;
        let codec = encoder::find_by_name("aac").ok_or(av::Error::EncoderNotFound)?;
        let mut setup = codec::Context::new_with_codec(codec).encoder().audio()?;
        setup.set_rate(RATE as i32);
        setup.set_format(FORMAT);
        setup.set_channel_layout(ChannelLayout::STEREO);
        setup.set_bit_rate(128_000);
        setup.set_time_base((1, RATE as i32));
        setup.set_flags(codec::Flags::GLOBAL_HEADER);
        let encoder = setup.open_as_with(codec, [("aac_coder", "fast")].iter().collect())?;
        Ok(Self { samples, track: add_track(output, &encoder)?, encoder, written: 0 })
    }

    /// Encodes the sound up to `until_s`. Only the last block may be short, so until then a remainder waits.
    pub fn fill(&mut self, output: &mut Output, until_s: f64, is_last: bool) -> Result<(), av::Error> {
        let (until, whole) =
            ((until_s * f64::from(RATE)).round() as usize, self.encoder.frame_size() as usize);
        while let count @ 1.. = until.saturating_sub(self.written).min(whole)
            && (count == whole || is_last)
        {
            let samples = self.samples.read(count);
            let mut block = frame::Audio::new(FORMAT, count, ChannelLayout::STEREO);
            for side in 0..2 {
                block.plane_mut::<f32>(side).iter_mut().zip(&samples).for_each(|(to, from)| *to = from[side]);
            }
            block.set_rate(RATE);
            block.set_pts(Some(self.written as i64));
            self.written += count;
            self.encoder.send_frame(&block)?;
            write_packets(&mut self.encoder, output, self.track, |_| {})?;
        }
        Ok(())
    }

    pub fn finish(&mut self, output: &mut Output, warnings: &mut Vec<String>) -> Result<(), av::Error> {
        if self.samples.has_gaps() {
            warnings.push("some of the sound cannot be decoded, and the overlay is silent there".into());
        }
        self.encoder.send_eof()?;
        write_packets(&mut self.encoder, output, self.track, |_| {})
    }
}
