//! Writes a frame's object numbers as a palette PNG.

use std::path::Path;

use anyhow::Context as _;

use crate::geometry::Size;
use crate::{Result, draw};

/// `labels` holds one object number a pixel in reading order; 0 is background.
pub fn write_mask_png(path: &Path, size: Size, labels: &[u8]) -> Result<()> {
    let write = || -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, size.width, size.height);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_depth(png::BitDepth::Eight);
        encoder.set_palette((0..=u8::MAX).flat_map(draw::colour).collect::<Vec<_>>());
        encoder.set_compression(png::Compression::Fast);
        // A mask's rows mostly repeat, which this filter turns into zeros.
        encoder.set_filter(png::Filter::Up);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(labels)?;
        writer.finish()?;
        Ok(std::fs::write(path, bytes)?)
    };
    Ok(write().with_context(|| format!("writing {}", path.display()))?)
}
