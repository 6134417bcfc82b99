//! BlazeFace's boxes of faces, from the brows to the chin. It finds those over a twentieth of its view.

use image::{RgbImage, imageops};

use super::{Detection, Detector, Labels, memo};
use crate::Result;
use crate::geometry::{Rect, Size};
use crate::media::{Filter, resize};
use crate::runtime::fetch::BLAZEFACE;
use crate::runtime::{Lazy, Network, Runtime};

static GRAPH: &[u8] = include_bytes!("../../models/blazeface.onnx");
const SIDE: u32 = 192;
const NAME: &str = "face";
/// Its makers advise 0.6, but a face that is missed is worse than a stray box.
const LEAST_CONFIDENCE: f32 = 0.5;
/// Its makers' overlap, above which two boxes are of one face.
const SAME_FACE: f32 = 0.3;

pub struct BlazeFace {
    runtime: Runtime,
    network: Lazy<Network>,
}

impl BlazeFace {
    pub fn new(runtime: &Runtime) -> Self {
        Self { runtime: runtime.clone(), network: Lazy::default() }
    }

    /// The most confident box of each face.
    pub fn distinct(mut all: Vec<Detection>) -> Vec<Detection> {
        all.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        let mut kept = Vec::<Detection>::new();
        for face in all {
            if kept.iter().all(|other| face.rect.share_in(other.rect) < SAME_FACE) {
                kept.push(face);
            }
        }
        kept
    }
}

impl Detector for BlazeFace {
    fn identity(&self) -> Result<String> {
        Ok(self.runtime.store.wheel_pin(BLAZEFACE)?.release())
    }

    fn names(&self) -> Vec<&'static str> {
        vec![NAME]
    }

    /// The `view` may reach beyond the picture.
    fn detect(&self, picture: &RgbImage, view: Rect) -> Result<Vec<Detection>> {
        let load = || self.runtime.load_with_file(BLAZEFACE, GRAPH, &self.runtime.store.blazeface()?);
        let (network, whole) = (self.network.get(load)?, Size::new(picture.width(), picture.height()).rect());
        let (shown, scale) = (view.intersection(whole), SIDE as f32 / view.length());
        let [width, height] =
            [shown.width(), shown.height()].map(|side| ((side * scale).round() as u32).max(1));
        let [left, top] =
            [shown.x1 - view.x1, shown.y1 - view.y1].map(|offset| (offset * scale).round() as i64);
        let mut pixels = RgbImage::new(SIDE, SIDE);
        imageops::replace(
            &mut pixels,
            &resize(picture, shown, Size::new(width, height), Filter::Bilinear),
            left,
            top,
        );

        let [scores, boxes] = memo::run(&network, &pixels, ["scores", "boxes"])?;
        let detection = |(&confidence, corners): (&f32, &[f32; 4])| {
            let [x, y, width, height] = corners.map(|share| share * view.length());
            let rect = Rect::around((view.x1 + x, view.y1 + y), width, height);
            (confidence >= LEAST_CONFIDENCE && rect.meets(whole)).then(|| Detection {
                rect,
                confidence,
                labels: Labels::of([(NAME, 1.0)].into_iter()),
            })
        };
        Ok(Self::distinct(scores.iter().zip(boxes.as_chunks().0).filter_map(detection).collect()))
    }
}
