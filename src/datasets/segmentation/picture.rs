//! Masks as PNG files.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, ensure};
use png::{BitDepth, ColorType, Transformations};

use crate::geometry::{Mask, Run, Size};
use crate::metrics::ref_avs;
use crate::{Error, Result};

const LONGEST_SIDE: u32 = 8192;

/// One byte a pixel, in reading order.
pub struct Picture {
    pub size: Size,
    pub bytes: Vec<u8>,
}

impl Picture {
    pub fn blank(size: Size) -> Self {
        Self { size, bytes: vec![0; size.pixels()] }
    }

    /// Reads the brightness of each pixel.
    pub fn grey(path: &Path) -> Result<Self> {
        let (info, samples) = decode(path, Transformations::normalize_to_color8())?;
        let bytes = match info.color_type.samples() {
            1 => samples,
            2 => samples.into_iter().step_by(2).collect(),
            step => {
                samples.chunks_exact(step).map(|pixel| brightness(pixel[0], pixel[1], pixel[2])).collect()
            }
        };
        Ok(Self { size: Size::new(info.width, info.height), bytes })
    }

    /// Reads a true mask as Ref-AVS does: each colour is resized before they are mixed to grey.
    pub fn grey_for_ref_avs(path: &Path) -> Result<Self> {
        let (info, samples) = decode(path, Transformations::normalize_to_color8())?;
        let step = info.color_type.samples();
        let channel = |channel: usize| {
            let sample = |x, y| samples[y * info.line_size + x * step + channel];
            ref_avs::resize_channel(Size::new(info.width, info.height), sample)
        };
        let mut bytes = channel(0);
        if step >= 3 {
            for ((red, green), blue) in bytes.iter_mut().zip(channel(1)).zip(channel(2)) {
                *red = brightness(*red, green, blue);
            }
        }
        Ok(Self { size: ref_avs::SIZE, bytes })
    }

    /// Reads the palette index, or the grey level, of each pixel.
    pub fn indexed(path: &Path) -> Result<Self> {
        let (info, samples) = decode(path, Transformations::IDENTITY)?;
        let bits = info.bit_depth as usize;
        if info.color_type.samples() > 1 || bits > 8 {
            return Err(Error::in_file(path, "must be a palette or 8-bit grey PNG of object numbers"));
        }
        let index = |row: &[u8], x: usize| (row[x * bits / 8] << (x * bits % 8)) >> (8 - bits);
        let unpack = |row| (0..info.width as usize).map(move |x| index(row, x));
        let unpacked = (bits < 8).then(|| samples.chunks_exact(info.line_size).flat_map(unpack).collect());
        Ok(Self { size: Size::new(info.width, info.height), bytes: unpacked.unwrap_or(samples) })
    }

    /// Refuses the picture, which was read from `path`, unless it has `size`.
    pub fn sized(self, size: Size, path: &Path) -> Result<Self> {
        if self.size != size {
            return Err(Error::in_file(path, format!("the mask is {}, but must be {size}", self.size)));
        }
        Ok(self)
    }

    pub fn foreground(&self) -> Mask {
        self.mask_where(|value| value != 0)
    }

    pub fn mask_where(&self, is_set: impl Fn(u8) -> bool) -> Mask {
        let mut runs = Vec::new();
        for (y, row) in (0..).zip(self.bytes.chunks_exact(self.size.width as usize)) {
            let mut start = first_where(row, &is_set);
            while start < row.len() {
                let end = start + first_where(&row[start..], |value| !is_set(value));
                runs.push(Run { y, start: start as u32, end: end as u32 });
                start = end + first_where(&row[end..], &is_set);
            }
        }
        Mask::from_runs(self.size, runs)
    }

    /// A grey PNG, or with `palette` an indexed one.
    pub fn encode(&self, palette: Option<&[u8]>) -> Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size.width, self.size.height);
        encoder.set_depth(BitDepth::Eight);
        encoder.set_compression(png::Compression::Fast);
        // Rows of a mask resemble the row above, and this is the filter that is quickest to undo.
        encoder.set_filter(png::Filter::Up);
        if let Some(palette) = palette {
            encoder.set_color(ColorType::Indexed);
            encoder.set_palette(palette);
        }
        let written = encoder.write_header().and_then(|mut writer| {
            writer.write_image_data(&self.bytes)?;
            writer.finish()
        });
        written.context("cannot encode a mask")?;
        Ok(file)
    }
}

/// The position of the first wanted value, or else the length.
fn first_where(values: &[u8], is_wanted: impl Fn(u8) -> bool) -> usize {
    const BLOCK: usize = 32;
    // Without an early exit, a block's test vectorises.
    let is_dull = |block: &&[u8; BLOCK]| !block.iter().fold(false, |any, &value| any | is_wanted(value));
    let skipped = BLOCK * values.as_chunks().0.iter().take_while(is_dull).count();
    skipped + values[skipped..].iter().take_while(|&&value| !is_wanted(value)).count()
}

fn decode(path: &Path, transformations: Transformations) -> Result<(png::OutputInfo, Vec<u8>)> {
    let file = std::fs::read(path).map_err(|cause| Error::in_file(path, cause))?;
    let decode = || {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(transformations);
        let mut reader = decoder.read_info()?;
        let (width, height) = reader.info().size();
        ensure!(width.max(height) <= LONGEST_SIDE, "{width}x{height} is above {LONGEST_SIDE} pixels a side");
        let mut samples = vec![0; reader.output_buffer_size().context("it is too large")?];
        let info = reader.next_frame(&mut samples)?;
        samples.truncate(info.buffer_size());
        Ok((info, samples))
    };
    decode().map_err(|cause| Error::in_file(path, format!("cannot be read as a PNG: {cause}")))
}

/// OpenCV's grey level, since the official scripts read masks with it.
fn brightness(red: u8, green: u8, blue: u8) -> u8 {
    ((9798 * u32::from(red) + 19235 * u32::from(green) + 3735 * u32::from(blue) + (1 << 14)) >> 15) as u8
}
