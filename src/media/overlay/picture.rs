//! The overlay's video track.

use std::collections::VecDeque;

use anyhow::Context as _;
use ffmpeg_next::format::{Pixel, context::Output};
use ffmpeg_next::software::scaling::{self, Flags};
use ffmpeg_next::{self as av, codec, color, encoder, ffi, frame};
use image::ImageBuffer;

use super::file::{Coding, add_track, write_packets};
use crate::geometry::Size;
use crate::media::convert::{FirstField, set_colours};

/// Divides evenly by the common frame rates, and fits MPEG-4's 16 bits.
const TICKS_PER_S: i32 = 60_000;
/// But for this rate, whose frames would differ in length by a tick, which editors take for a variable rate.
const FILM_RATE: f64 = 24_000.0 / 1001.0;
/// An encoder's name and options.
type Choice = (&'static str, &'static [(&'static str, &'static str)]);
/// A fixed quantiser spares the search for one, which takes most of the time.
const PRORES: [Choice; 1] = [(
    "prores_ks",
    &[("profile", "4444"), ("vendor", "apl0"), ("flags", "+qscale"), ("global_quality", "472")],
)];
/// Best first. Every FFmpeg build has the last.
const ENCODERS: [Choice; 4] = [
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
    first_field: Option<FirstField>,
    elapsed_s: f64,
    elapsed_ticks: i64,
    /// Of the frames inside the encoder, which does not pass durations on.
    durations: VecDeque<i64>,
}

impl PictureWriter {
    /// `own` options replace the encoder's usual ones.
    pub fn add(
        output: &mut Output,
        (size, rate): (Size, f64),
        (coding, first_field): (Coding, Option<FirstField>),
        own: &[(&str, &str)],
        warnings: &mut Vec<String>,
    ) -> anyhow::Result<Self> {
        // 4:2:0 needs even sides. Padding, unlike scaling, leaves every pixel where it was.
        let (choices, given, stored, step) = match coding {
            Coding::Mp4 => (&ENCODERS[..], Pixel::RGB24, Pixel::YUV420P, 2),
            Coding::ProRes => (&PRORES[..], Pixel::RGBA, Pixel::YUVA444P10LE, 1),
        };
        let size = Size::new(size.width.next_multiple_of(step), size.height.next_multiple_of(step));
        let encoder = choices
            .iter()
            .find_map(|(name, options)| {
                open_encoder(name, &[*options, own].concat(), size, stored, rate, first_field).ok()
            })
            .context("this FFmpeg has no encoder for it")?;
        if coding == Coding::Mp4 && encoder.id() != codec::Id::H264 {
            let name = encoder.id().name();
            warnings.push(format!(
                "FFmpeg cannot encode H.264 here, so the overlay is {name}, which not every browser plays"
            ));
        }
        let Size { width, height } = size;
        let mut flags = Flags::BILINEAR;
        flags.set(Flags::ACCURATE_RND, coding == Coding::ProRes);
        let mut scaler = scaling::Context::get(given, width, height, stored, width, height, flags)?;
        set_colours(&mut scaler, color::Space::BT709, true, false);
        Ok(Self {
            track: add_track(output, &encoder)?,
            encoder,
            scaler,
            rgb: frame::Video::new(given, width, height),
            first_field,
            elapsed_s: 0.0,
            elapsed_ticks: 0,
            durations: VecDeque::new(),
        })
    }

    pub fn push<P: image::Pixel<Subpixel = u8>>(
        &mut self,
        output: &mut Output,
        image: &ImageBuffer<P, Vec<u8>>,
        lasts_s: f64,
    ) -> Result<(), av::Error> {
        let depth = usize::from(P::CHANNEL_COUNT);
        let (stride, padded) = (self.rgb.stride(0), depth * self.rgb.width() as usize);
        let rows = image.chunks_exact(depth * image.width() as usize).take(image.height() as usize);
        for (target, row) in
            self.rgb.data_mut(0).chunks_mut(stride).zip(rows.clone().chain(rows.rev().take(1)))
        {
            target[..row.len()].copy_from_slice(row);
            target[padded - depth..padded].copy_from_slice(&row[row.len() - depth..]);
        }
        let mut yuv = frame::Video::empty();
        self.scaler.run(&self.rgb, &mut yuv)?;
        // ProRes takes these from each frame, not from its encoder.
        yuv.set_color_space(color::Space::BT709);
        yuv.set_color_primaries(color::Primaries::BT709);
        yuv.set_color_transfer_characteristic(color::TransferCharacteristic::BT709);
        if let Some(first_field) = self.first_field {
            mark_interlaced(&mut yuv, first_field == FirstField::Top);
        }
        yuv.set_pts(Some(self.elapsed_ticks));
        self.elapsed_s += lasts_s;
        let ticks = ((self.elapsed_s / f64::from(self.encoder.time_base())).round() as i64
            - self.elapsed_ticks)
            .max(1);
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

fn mark_interlaced(picture: &mut frame::Video, is_top_first: bool) {
    // SAFETY: the frame is alive.
    let picture = unsafe { &mut *picture.as_mut_ptr() };
    #[cfg(ffmpeg_6_1)]
    {
        picture.flags |=
            ffi::AV_FRAME_FLAG_INTERLACED | if is_top_first { ffi::AV_FRAME_FLAG_TOP_FIELD_FIRST } else { 0 };
    }
    #[cfg(not(ffmpeg_6_1))]
    {
        (picture.interlaced_frame, picture.top_field_first) = (1, is_top_first.into());
    }
}

/// FFmpeg's version, and which of the encoders that are used here it has.
pub fn about_ffmpeg() -> String {
    // SAFETY: the text is static.
    let version = unsafe { std::ffi::CStr::from_ptr(ffi::av_version_info()) }.to_string_lossy();
    let names = ENCODERS.iter().chain(&PRORES).map(|(name, _)| *name);
    format!(
        "{version}, with {}",
        Vec::from_iter(names.filter(|name| encoder::find_by_name(name).is_some())).join(", ")
    )
}

fn open_encoder(
    name: &str,
    options: &[(&str, &str)],
    size: Size,
    format: Pixel,
    rate: f64,
    first_field: Option<FirstField>,
) -> Result<encoder::video::Encoder, av::Error> {
    let codec = encoder::find_by_name(name).ok_or(av::Error::EncoderNotFound)?;
    let mut setup = codec::Context::new_with_codec(codec).encoder().video()?;
    setup.set_width(size.width);
    setup.set_height(size.height);
    setup.set_format(format);
    setup.set_time_base((1, if (rate - FILM_RATE).abs() < 0.005 { 24_000 } else { TICKS_PER_S }));
    setup.set_frame_rate(Some(rate));
    // A key frame every two seconds lets a viewer scrub; without B-frames, packets keep the frames' order.
    setup.set_gop((2.0 * rate).clamp(1.0, 250.0) as u32);
    setup.set_max_b_frames(0);
    setup.set_colorspace(color::Space::BT709);
    setup.set_color_range(color::Range::MPEG);
    setup.set_color_primaries(color::Primaries::BT709);
    setup.set_color_transfer_characteristic(color::TransferCharacteristic::BT709);
    let order = match first_field {
        None => ffi::AVFieldOrder::AV_FIELD_PROGRESSIVE,
        Some(FirstField::Top) => ffi::AVFieldOrder::AV_FIELD_TT,
        Some(FirstField::Bottom) => ffi::AVFieldOrder::AV_FIELD_BB,
    };
    // SAFETY: the encoder is not open yet.
    unsafe { (*setup.as_mut_ptr()).field_order = order };
    let mut flags = codec::Flags::GLOBAL_HEADER;
    flags.set(codec::Flags::INTERLACED_DCT, first_field.is_some());
    setup.set_flags(flags);
    // A fixed number gives the same file on every machine.
    setup.open_as_with(codec, options.iter().chain(&[("threads", "2")]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoder_of_this_build_accepts_its_options() {
        crate::media::container::start_ffmpeg();
        for (name, options) in ENCODERS.iter().filter(|(name, _)| encoder::find_by_name(name).is_some()) {
            assert!(
                open_encoder(name, options, Size::new(164, 98), Pixel::YUV420P, 29.97, None).is_ok(),
                "{name}"
            );
        }
    }
}
