//! Animated WebP, which most releases of FFmpeg do not decode.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::time::Duration;

use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{AnimationDecoder, DynamicImage, ImageDecoder};

use super::container::{damaged, open_regular};
use super::convert::turned;
use super::limits;
use crate::Result;
use crate::geometry::Size;
use crate::ids::FrameIndex;
use crate::progress::Progress;

/// Browsers show a frame with no more than this delay for `USUAL_DELAY`.
const UNSET_DELAY: Duration = Duration::from_millis(10);
const USUAL_DELAY: Duration = Duration::from_millis(100);

pub struct AnimatedWebp {
    pub path: PathBuf,
    pub size: Size,
    /// Each frame's start and the last one's end, from 0.
    pub times_s: Vec<f64>,
    orientation: Orientation,
}

impl AnimatedWebp {
    /// Decodes it once, for the frames' delays.
    pub fn open(path: &Path, progress: &Progress) -> Result<Self> {
        let mut decoder = decoder(path)?;
        let orientation = decoder.orientation().map_err(|_| damaged(path))?;
        let ((width, height), mut clock, mut times_s) = (decoder.dimensions(), Duration::ZERO, vec![0.0]);
        for frame in decoder.into_frames() {
            progress.check()?;
            let delay = Duration::from(frame.map_err(|_| damaged(path))?.delay());
            clock += if delay > UNSET_DELAY { delay } else { USUAL_DELAY };
            times_s.push(clock.as_secs_f64());
            limits::check_duration(path, clock.as_secs_f64())?;
        }
        if clock.is_zero() {
            return Err(damaged(path));
        }
        Ok(Self {
            path: path.to_owned(),
            size: turned(Size::new(width, height), orientation),
            times_s,
            orientation,
        })
    }

    /// Gives any frame. Each is drawn over the one before, so a step back starts again from the first.
    pub fn reader(
        &self,
        check: &dyn Fn() -> Result<()>,
    ) -> Result<impl FnMut(usize) -> Result<DynamicImage>> {
        let (mut frames, mut next) = (decoder(&self.path)?.into_frames(), 0);
        Ok(move |frame: FrameIndex| {
            if frame < next {
                (frames, next) = (decoder(&self.path)?.into_frames(), 0);
            }
            loop {
                check()?;
                let picture = frames.next().and_then(Result::ok).ok_or_else(|| damaged(&self.path))?;
                next += 1;
                if next > frame {
                    let mut image = DynamicImage::from(picture.into_buffer());
                    image.apply_orientation(self.orientation);
                    return Ok(image);
                }
            }
        })
    }
}

fn decoder(path: &Path) -> Result<WebPDecoder<BufReader<std::fs::File>>> {
    let file = open_regular(path)?;
    let decoder = WebPDecoder::new(BufReader::new(file)).map_err(|_| damaged(path))?;
    let (width, height) = decoder.dimensions();
    limits::check_size(path, Size::new(width, height))?;
    Ok(decoder)
}
