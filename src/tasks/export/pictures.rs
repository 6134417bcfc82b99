//! Mattes, cut-outs and redacted videos.

use std::fs;
use std::path::Path;

use image::buffer::ConvertBuffer;
use image::{GrayImage, RgbImage, RgbaImage, imageops};

use super::regions::{Bridge, carried_box, extent, grown, hulls, inverted};
use super::{ExportFormat, MOST_GROWTH, Source};
use crate::geometry::{Mask, Size};
use crate::media::{Coding, Filter, OverlayWriter, Video, resize};
use crate::store::FileContext;
use crate::tasks::outcome::corners;
use crate::{Error, Result};

/// What is hidden keeps this many colours along its longer side, so that a large face is as safe as a small one.
const OBJECT_CELLS: u32 = 6;
const BACKGROUND_CELLS: u32 = 24;
const SMALLEST_CELL: u32 = 8;
const BRIDGED_FRAMES: usize = 5;
/// What is hidden grows on every side by this share of its mean side.
const GROWTH: f32 = 0.15;

/// The opacity of each pixel: `mask`, blurred by a Gaussian of `feather` pixels.
fn matte(mask: &Mask, feather: f32) -> GrayImage {
    let mut matte = GrayImage::new(mask.size().width, mask.size().height);
    mask.paint(&mut matte, u8::MAX);
    if let Some(bounds) = mask.bounds().filter(|_| feather >= 0.1) {
        let [x1, y1, x2, y2] = corners(bounds.grown(4.0 * feather + 1.0).intersection(mask.size().rect()));
        let part = imageops::crop_imm(&matte, x1, y1, x2 - x1, y2 - y1).to_image();
        imageops::replace(&mut matte, &imageops::blur(&part, feather), x1.into(), y1.into());
    }
    matte
}

impl Source<'_> {
    pub(super) fn hides(&self) -> bool {
        matches!(self.export.format, ExportFormat::Blur | ExportFormat::Pixelate)
    }

    /// Whether masks are taken generously. Around objects that stay clear, that would show more.
    pub(super) fn hides_objects(&self) -> bool {
        self.hides() && !self.export.invert
    }

    pub(super) fn longest_bridge(&self) -> usize {
        self.export.bridge.unwrap_or(if self.hides_objects() { BRIDGED_FRAMES } else { 0 })
    }

    /// The regions that stand for one object's `mask`.
    fn regions(&self, mask: &Mask) -> Vec<Mask> {
        if !self.hides_objects() {
            return vec![grown(mask, self.export.grow.unwrap_or(0))];
        }
        let least = (mask.size().width.max(mask.size().height) / 100).max(4);
        let with_margin = |hull: &Mask| {
            let side = hull.bounds().map_or(0.0, |bounds| bounds.area().sqrt());
            grown(hull, self.export.grow.unwrap_or(((GROWTH * side) as u32).max(least).min(MOST_GROWTH)))
        };
        hulls(mask).iter().map(with_margin).collect()
    }

    /// Each frame's regions in order: those of each object, or with `invert` one for all the rest.
    fn each_region(&self, mut take: impl FnMut(Vec<Mask>) -> Result<()>) -> Result<()> {
        let mut give = |masks: Vec<Mask>| {
            let regions = Vec::from_iter(masks.iter().flat_map(|mask| self.regions(mask)));
            take(if self.export.invert { vec![inverted(&self.union(&regions))] } else { regions })
        };
        let drawn = if self.hides_objects() { self.recording.drawn_boxes() } else { Default::default() };
        let mut bridge = Bridge::over(self.longest_bridge());
        self.each_frame("exporting", |frame, objects| {
            let mut masks = Vec::new();
            for (object, mask) in objects {
                let rect = drawn.get(&object.id).and_then(|drawn| carried_box(drawn, object, frame, &mask));
                masks.push(match rect {
                    Some(rect) => mask.union(&Mask::from_fn_within(mask.size(), rect, |_, _| true)),
                    None => mask,
                });
            }
            bridge.push(masks).map_or(Ok(()), &mut give)
        })?;
        std::iter::from_fn(|| bridge.pop()).try_for_each(give)
    }

    fn union(&self, masks: &[Mask]) -> Mask {
        masks.iter().fold(Mask::empty(self.recording.size()), |all, mask| all.union(mask))
    }

    fn each_matte(&self, mut take: impl FnMut(GrayImage) -> Result<()>) -> Result<()> {
        self.each_region(|regions| take(matte(&self.union(&regions), self.export.feather)))
    }

    /// Each frame with its own alpha, if it has any, times its matte.
    fn each_cut_out(
        &self,
        video: &Video,
        mut take: impl FnMut(usize, RgbaImage) -> Result<()>,
    ) -> Result<()> {
        let mut frames = video.read_exact(self.recording.frames().collect());
        self.each_matte(|matte| {
            let mut frame = frames.next().ok_or_else(|| Error::failed("no frame was decoded"))??;
            for (pixel, &alpha) in frame.image.pixels_mut().zip(matte.iter()) {
                pixel[3] = ((u16::from(pixel[3]) * u16::from(alpha) + 127) / 255) as u8;
                // Any program that ignores alpha would show what was cut away.
                if pixel[3] == 0 {
                    pixel.0 = [0; 4];
                }
            }
            take(frame.index, frame.image)
        })
    }

    /// Replaces `region` with a few mean colours. Unlike a Gaussian blur, that leaves nothing to sharpen.
    fn hide(&self, picture: &mut RgbImage, region: &Mask) {
        // The soft edge lies outside the region, which is hidden fully.
        let margin = (2.0 * self.export.feather).ceil() as u32;
        let mut opacity = matte(&grown(region, margin), self.export.feather);
        region.paint(&mut opacity, u8::MAX);
        let Some(bounds) = region.bounds() else { return };
        let window = bounds.grown(2.0 * margin as f32).intersection(region.size().rect());
        let ([left, top, right, bottom], [.., across, down]) = (corners(window), extent(region));
        let cells = if self.export.invert { BACKGROUND_CELLS } else { OBJECT_CELLS };
        let cell = across.max(down).div_ceil(cells).max(SMALLEST_CELL);
        let size = Size::new(right - left, bottom - top);
        let grid = Size::new((size.width / cell).max(1), (size.height / cell).max(1));
        let means = resize(picture, window, grid, Filter::Bilinear);
        let cover = match self.export.format {
            ExportFormat::Pixelate => RgbImage::from_fn(size.width, size.height, |x, y| {
                means[(x * grid.width / size.width, y * grid.height / size.height)]
            }),
            _ => resize(&means, grid.rect(), size, Filter::Bicubic),
        };
        for (x, y, colour) in cover.enumerate_pixels() {
            let alpha = u32::from(opacity[(left + x, top + y)][0]);
            for (old, new) in picture[(left + x, top + y)].0.iter_mut().zip(colour.0) {
                *old = ((u32::from(new) * alpha + u32::from(*old) * (255 - alpha) + 127) / 255) as u8;
            }
        }
    }

    fn each_redacted(&self, video: &Video, mut take: impl FnMut(RgbImage) -> Result<()>) -> Result<()> {
        let mut frames = video.read(self.recording.frames().collect());
        self.each_region(|regions| {
            let mut picture = frames.next().ok_or_else(|| Error::failed("no frame was decoded"))??.image;
            regions.iter().filter(|region| !region.is_empty()).for_each(|it| self.hide(&mut picture, it));
            take(picture)
        })
    }

    pub(super) fn images(&self, folder: &Path) -> Result<()> {
        let (video, output) = (self.recording.open(self.progress)?.0, &self.export.output);
        fs::create_dir(folder).writing(folder)?;
        let mut times = csv::Writer::from_path(folder.join("times.csv")).writing(output)?;
        times.write_record(["file", "time_s", "duration_s"]).writing(output)?;
        self.each_cut_out(&video, |frame, picture| {
            let (name, time_s) = (format!("{}.png", video.frame_name(frame)), video.time_s(frame));
            // Still the file's path, but nothing that a spreadsheet would compute.
            let prefix = if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { "./" } else { "" };
            let lasts_s = video.time_s(frame + 1) - time_s;
            times
                .write_record([format!("{prefix}{name}"), format!("{time_s:.6}"), format!("{lasts_s:.6}")])
                .writing(output)?;
            picture.save(folder.join(name)).writing(output)
        })?;
        times.flush().writing(output)
    }

    pub(super) fn movie(&self, path: &Path, coding: Coding) -> Result<Vec<String>> {
        let (video, range) = self.recording.open(self.progress)?;
        let mut movie = OverlayWriter::coded(path, &video, range, coding, !self.export.no_audio)?;
        let mut push = |picture: RgbImage| match coding {
            Coding::Mp4 => movie.push(&picture),
            Coding::ProRes => movie.push(&ConvertBuffer::<RgbaImage>::convert(&picture)),
        };
        match self.export.format {
            ExportFormat::Matte => self.each_matte(|matte| push(matte.convert())),
            ExportFormat::Prores => self.each_cut_out(&video, |_, picture| movie.push(&picture)),
            _ => self.each_redacted(&video, push),
        }?;
        movie.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn an_edge_is_soft_where_it_was_and_the_frames_own_edge_is_not() {
        let mask = Mask::from_fn(Size::new(40, 3), |x, _| x < 20);
        let row = |feather: f32| matte(&mask, feather).into_raw()[..40].to_vec();
        assert_eq!(row(0.0), [[255; 20], [0; 20]].concat());
        let soft = row(1.5);
        assert!(soft[0] == 255 && soft[39] == 0 && soft.is_sorted_by(|a, b| a >= b), "{soft:?}");
        assert!((129..230).contains(&soft[19]) && (25..128).contains(&soft[20]), "{soft:?}");
        for feather in [1e-30, 0.1, 50.0] {
            assert!(row(feather)[0] > row(feather)[39]);
        }
    }
}
