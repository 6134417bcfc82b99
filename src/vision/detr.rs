//! DETR's boxes. Its labels are only a hint: it knows 80 kinds of thing and forces others into them.

use image::RgbImage;

use super::memo::{self, Memo};
use super::{Detection, Detector};
use crate::Result;
use crate::calibration::detr::*;
use crate::geometry::{Rect, Size};
use crate::media::{Filter, resize};
use crate::runtime::{Lazy, Network, Runtime};
use crate::store::Cache;

const CLASSES: usize = 92;
/// DETR was trained on pictures from this many pixels up; more cost time and find little else.
const INPUT_PIXELS: f32 = 480.0 * 854.0;

pub struct Detr {
    runtime: Runtime,
    memo: Memo,
    network: Lazy<Network>,
}

impl Detr {
    pub const MODEL: &str = "detr";

    pub fn new(runtime: &Runtime, cache: &Cache) -> Self {
        Self { runtime: runtime.clone(), memo: Memo::new(runtime, cache), network: Lazy::default() }
    }
}

impl Detector for Detr {
    fn identity(&self) -> Result<String> {
        self.runtime.identity(Self::MODEL)
    }

    fn detect(&self, picture: &RgbImage, view: Rect) -> Result<Vec<Detection>> {
        let scale = (INPUT_PIXELS / view.area()).sqrt();
        let [width, height] =
            [view.width(), view.height()].map(|side| (side * scale).round().clamp(32.0, 1333.0) as u32);
        let pixels = resize(picture, view, Size::new(width, height), Filter::Bilinear);
        let [classes, boxes] = self.memo.get("detections", &self.identity()?, &pixels, || {
            let network =
                self.network.get(|| self.runtime.load("detr", &self.runtime.checkpoint(Self::MODEL)?))?;
            memo::run(&network, &pixels, ["classes", "boxes"])
        })?;
        let detection = |(classes, &[x, y, width, height]): (&[f32; CLASSES], &[f32; 4])| {
            let (nothing, things) = classes.split_last()?;
            let (class, probability) = things.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1))?;
            let centre = (view.x1 + x * view.width(), view.y1 + y * view.height());
            let rect = Rect::around(centre, width * view.width(), height * view.height()).intersection(view);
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
