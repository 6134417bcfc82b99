//! Mattes and cut-outs, for video editors.

use std::fs;
use std::path::Path;

use image::buffer::ConvertBuffer;
use image::{GrayImage, RgbImage, RgbaImage, imageops};

use super::{ExportFormat, Source};
use crate::geometry::Mask;
use crate::media::{Coding, OverlayWriter, Video};
use crate::store::FileContext;
use crate::tasks::outcome::corners;
use crate::{Error, Result};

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
    fn each_matte(&self, mut take: impl FnMut(usize, GrayImage) -> Result<()>) -> Result<()> {
        self.each_frame(|frame, masks| {
            let all = masks.iter().fold(Mask::empty(self.recording.size()), |all, (_, mask)| all.union(mask));
            take(frame, matte(&all, self.export.feather))
        })
    }

    /// Each frame with its own alpha, if it has any, times its matte.
    fn each_cut_out(
        &self,
        video: &Video,
        mut take: impl FnMut(usize, RgbaImage) -> Result<()>,
    ) -> Result<()> {
        let mut frames = video.read_exact(self.recording.frames().collect());
        self.each_matte(|frame, matte| {
            let mut picture = frames.next().ok_or_else(|| Error::failed("no frame was decoded"))??.image;
            for (pixel, &alpha) in picture.pixels_mut().zip(matte.iter()) {
                pixel[3] = ((u16::from(pixel[3]) * u16::from(alpha) + 127) / 255) as u8;
            }
            take(frame, picture)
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
        let mut movie = OverlayWriter::coded(path, &video, range, coding)?;
        match (self.export.format, coding) {
            (ExportFormat::Matte, Coding::Mp4) => {
                self.each_matte(|_, matte| movie.push(&ConvertBuffer::<RgbImage>::convert(&matte)))
            }
            (ExportFormat::Matte, _) => {
                self.each_matte(|_, matte| movie.push(&ConvertBuffer::<RgbaImage>::convert(&matte)))
            }
            _ => self.each_cut_out(&video, |_, picture| movie.push(&picture)),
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
