//! Where a face or a licence plate is in a view of its whole, by a head on DINOv2 that `tools/fit/parts.py` trains.
//! It always has a best guess, also for a face that is turned or a plate that is blurred.

use image::RgbImage;

use super::dino::{Dino, WIDTH};
use super::{Detection, Labels};
use crate::Result;
use crate::geometry::Rect;
use crate::runtime::{Fitted, Lazy, Network, Runtime};

/// In the order of the head's outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum LocatedPart {
    Face,
    Plate,
}

pub struct PartLocator {
    runtime: Runtime,
    pub fitted: Fitted,
    head: Lazy<Network>,
}

impl PartLocator {
    pub fn new(runtime: &Runtime) -> Result<Self> {
        let fitted = Fitted::open("parts.onnx", include_bytes!("../../models/parts.onnx"))?;
        Ok(Self { runtime: runtime.clone(), fitted, head: Lazy::default() })
    }

    pub fn locate(
        &self,
        dino: &Dino,
        part: LocatedPart,
        picture: &RgbImage,
        view: Rect,
    ) -> Result<Detection> {
        let head = self.head.get(|| self.runtime.load_fitted("parts", &self.fitted.bytes))?;
        let mut outputs = head.call().rows("tokens", WIDTH, &dino.tokens(picture, view)?).run()?;
        let [x, y, width, height] = outputs.take("boxes")?.as_chunks().0[part as usize];
        let centre = (view.x1 + x * view.width(), view.y1 + y * view.height());
        Ok(Detection {
            rect: Rect::around(centre, width * view.width(), height * view.height()),
            confidence: outputs.take("scores")?[part as usize],
            labels: Labels::default(),
        })
    }
}
