//! DETR's boxes, as proposals. Its labels are only a hint: it knows 80 kinds of thing and forces others into them.

use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::geometry::{Rect, Size};
use crate::media::{Filter, resize};
use crate::runtime::{Network, Runtime};

pub const MODEL: &str = "detr";
const CLASSES: usize = 92;
/// DETR was trained on pictures from this many pixels up; more cost time and find little else.
const INPUT_PIXELS: f32 = 480.0 * 854.0;
const LEAST_CONFIDENCE: f32 = 0.25;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detection {
    pub rect: Rect,
    /// The probability that there is an object at all.
    pub confidence: f32,
    /// The likeliest COCO category id, and its probability if there is one.
    pub class: (usize, f32),
}

pub struct Detector(Network);

impl Detector {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        Ok(Self(runtime.load("detr", &runtime.checkpoint(MODEL)?)?))
    }

    /// The most confident first.
    pub fn detect(&self, picture: &RgbImage) -> Result<Vec<Detection>> {
        let size = Size::new(picture.width(), picture.height());
        let scale = (INPUT_PIXELS / size.pixels() as f32).sqrt();
        let [height, width] =
            [size.height, size.width].map(|side| (side as f32 * scale).round().clamp(32.0, 1333.0) as u32);
        let pixels = resize(picture, size.rect(), Size::new(width, height), Filter::Bilinear);
        let mut outputs =
            self.0.call().shaped("pixels", &[height as usize, width as usize, 3], pixels.as_raw()).run()?;
        let (classes, boxes) = (outputs.take("classes")?, outputs.take("boxes")?);
        let detection = |(classes, &[x, y, width, height]): (&[f32; CLASSES], &[f32; 4])| {
            let (nothing, things) = classes.split_last()?;
            let (class, probability) = things.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
            let rect =
                Rect::around((x, y), width, height).rescaled(Size::square(1), size).intersection(size.rect());
            let confidence = 1.0 - nothing;
            (confidence >= LEAST_CONFIDENCE && rect.area() >= 4.0).then(|| Detection {
                rect,
                confidence,
                class: (class, probability / confidence),
            })
        };
        let mut found: Vec<_> =
            classes.as_chunks().0.iter().zip(boxes.as_chunks().0).filter_map(detection).collect();
        found.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        Ok(found)
    }
}
