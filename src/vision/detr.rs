//! DETR's boxes. Its labels are only a hint: it knows 80 kinds of thing and forces others into them.

use image::RgbImage;

use super::memo::{self, Memo};
use super::{Detection, Detector, Labels};
use crate::Result;
use crate::geometry::{Rect, Size};
use crate::media::{Filter, resize};
use crate::runtime::{Lazy, Network, Runtime};
use crate::store::Cache;

/// By COCO's category id. The last output after these stands for no object.
const NAMES: &str = ",person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,\
    road sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,backpack,umbrella,,,bag,\
    necktie,suitcase,frisbee,skis,snowboard,ball,kite,baseball bat,glove,skateboard,surfboard,racket,bottle,,\
    drinking glass,cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,vegetable,carrot,hot dog,pizza,doughnut,\
    cake,chair,sofa,potted plant,bed,,table,,,toilet,,television,laptop,computer mouse,remote control,\
    computer keyboard,phone,microwave,oven,toaster,sink,refrigerator,,book,clock,vase,scissors,teddy bear,hair dryer,\
    toothbrush";
const CLASSES: usize = 92;
/// A less confident box is no detection.
const LEAST_CONFIDENCE: f32 = 0.25;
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
        let memo = Memo::new(runtime, cache, include_str!("detr.rs"));
        Self { runtime: runtime.clone(), memo, network: Lazy::default() }
    }
}

impl Detector for Detr {
    fn identity(&self) -> Result<String> {
        self.runtime.identity(Self::MODEL)
    }

    fn names(&self) -> Vec<&'static str> {
        NAMES.split(',').filter(|name| !name.is_empty()).collect()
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
            let centre = (view.x1 + x * view.width(), view.y1 + y * view.height());
            let rect = Rect::around(centre, width * view.width(), height * view.height()).intersection(view);
            let confidence = 1.0 - nothing;
            (confidence >= LEAST_CONFIDENCE && rect.area() >= 4.0).then(|| Detection {
                rect,
                confidence,
                labels: Labels::of(NAMES.split(',').zip(things.iter().copied())),
            })
        };
        let mut found: Vec<_> =
            classes.as_chunks().0.iter().zip(boxes.as_chunks().0).filter_map(detection).collect();
        found.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        Ok(found)
    }
}
