//! The overlay's video track.

use std::collections::VecDeque;

use anyhow::Context as _;
use ffmpeg_next::format::{Pixel, context::Output};
use ffmpeg_next::software::scaling::{self, Flags};
use ffmpeg_next::{self as av, codec, color, encoder, frame};
use image::RgbImage;

use super::{add_track, write_packets};
use crate::geometry::Size;
use crate::media::convert::set_colours;

/// Divides evenly by the common frame rates, and fits MPEG-4's 16 bits.
const TICKS_PER_S: i32 = 60_000;
/// Encoders and their options, best first. Every FFmpeg build has the last.
const ENCODERS: [(&str, &[(&str, &str)]); 4] = [
    ("libx264", &[("preset", "superfast"), ("crf", "21")]),
    ("libopenh264", &[("qmax", "26")]),
    ("libvpx-vp9", &[("deadline", "realtime"), ("cpu-used", "8"), ("crf", "28"), ("b", "0")]),
    ("mpeg4", &[("qmax", "4")]),
];

pub struct PictureWriter {
    encoder: encoder::video::Encoder,
    track: usize,
    scaler: scaling::Context,
    rgb: frame::Video,
    elapsed_s: f64,
    elapsed_ticks: i64,
    /// Of the frames inside the encoder, which does not pass durations on.
    durations: VecDeque<i64>,
}

impl PictureWriter {
    /// `own` options replace the encoder's usual ones.
    pub fn add(
        output: &mut Output,
        size: Size,
        rate: f64,
        own: &[(&str, &str)],
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<Self> {
        // 4:2:0 needs even sides. Padding, unlike scaling, leaves every pixel where it was.
        let size = Size::new(size.width.next_multiple_of(2), size.height.next_multiple_of(2));
        let encoder = ENCODERS
            .iter()
            .find_map(|(name, options)| open_encoder(name, &[*options, own].concat(), size, rate).ok())
            .context("this FFmpeg has no encoder for the overlay")?;
        if encoder.id() != codec::Id::H264 {
            let name = encoder.id().name();
            warnings.push(format!(
                "FFmpeg cannot encode H.264 here, so the overlay is {name}, which not every browser plays"
            ));
        }
        let Size { width, height } = size;
        let mut scaler = scaling::Context::get(
            Pixel::RGB24,
            width,
            height,
            Pixel::YUV420P,
            width,
            height,
            Flags::BILINEAR,
        )?;
        set_colours(&mut scaler, color::Space::BT709, true, false);
        Ok(Self {
            track: add_track(output, &encoder)?,
            encoder,
            scaler,
            rgb: frame::Video::new(Pixel::RGB24, width, height),
            elapsed_s: 0.0,
            elapsed_ticks: 0,
            durations: VecDeque::new(),
        })
    }

    pub fn push(&mut self, output: &mut Output, image: &RgbImage, lasts_s: f64) -> Result<(), av::Error> {
        let (stride, padded) = (self.rgb.stride(0), 3 * self.rgb.width() as usize);
        let rows = image.chunks_exact(3 * image.width() as usize).take(image.height() as usize);
        for (target, row) in
            self.rgb.data_mut(0).chunks_mut(stride).zip(rows.clone().chain(rows.rev().take(1)))
        {
            target[..row.len()].copy_from_slice(row);
            target[padded - 3..padded].copy_from_slice(&row[row.len() - 3..]);
        }
        let mut yuv = frame::Video::empty();
        self.scaler.run(&self.rgb, &mut yuv)?;
        yuv.set_pts(Some(self.elapsed_ticks));
        self.elapsed_s += lasts_s;
        let ticks = ((self.elapsed_s * f64::from(TICKS_PER_S)).round() as i64 - self.elapsed_ticks).max(1);
        self.elapsed_ticks += ticks;
        self.durations.push_back(ticks);
        self.encoder.send_frame(&yuv)?;
        self.write(output)
    }

    pub fn finish(&mut self, output: &mut Output) -> Result<(), av::Error> {
        self.encoder.send_eof()?;
        self.write(output)
    }

    fn write(&mut self, output: &mut Output) -> Result<(), av::Error> {
        write_packets(&mut self.encoder, output, self.track, |packet| {
            packet.set_duration(self.durations.pop_front().unwrap_or(0));
        })
    }
}

fn open_encoder(
    name: &str,
    options: &[(&str, &str)],
    size: Size,
    rate: f64,
) -> Result<encoder::video::Encoder, av::Error> {
    let codec = encoder::find_by_name(name).ok_or(av::Error::EncoderNotFound)?;
    let mut setup = codec::Context::new_with_codec(codec).encoder().video()?;
    setup.set_width(size.width);
    setup.set_height(size.height);
    setup.set_format(Pixel::YUV420P);
    setup.set_time_base((1, TICKS_PER_S));
    setup.set_frame_rate(Some(rate));
    // A key frame every two seconds lets a viewer scrub; without B-frames, packets keep the frames' order.
    setup.set_gop((2.0 * rate).clamp(1.0, 250.0) as u32);
    setup.set_max_b_frames(0);
    setup.set_colorspace(color::Space::BT709);
    setup.set_color_range(color::Range::MPEG);
    setup.set_color_primaries(color::Primaries::BT709);
    setup.set_color_transfer_characteristic(color::TransferCharacteristic::BT709);
    setup.set_flags(codec::Flags::GLOBAL_HEADER);
    setup.open_as_with(codec, options.iter().chain(&[("threads", "1")]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoder_of_this_build_accepts_its_options() {
        crate::media::container::start_ffmpeg();
        for (name, options) in ENCODERS.iter().filter(|(name, _)| encoder::find_by_name(name).is_some()) {
            assert!(open_encoder(name, options, Size::new(164, 98), 29.97).is_ok(), "{name}");
        }
    }
}
