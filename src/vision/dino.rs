//! DINOv2, which tells two objects of one kind apart where an embedding made for words sees only the kind.

use image::RgbImage;

use super::memo::{self, Memo};
use super::{Embedder, Embedding};
use crate::Result;
use crate::calibration::dino::*;
use crate::geometry::{Size, sigmoid};
use crate::media::{Filter, resize};
use crate::runtime::{Lazy, Network, Runtime};
use crate::store::{Cache, Floats};

const SIDE: u32 = 224;
const WIDTH: usize = 384;

pub struct Dino {
    runtime: Runtime,
    memo: Memo,
    network: Lazy<Network>,
}

impl Dino {
    pub const MODEL: &str = "dinov2";

    pub fn new(runtime: &Runtime, cache: &Cache) -> Self {
        Self { runtime: runtime.clone(), memo: Memo::new(runtime, cache), network: Lazy::default() }
    }
}

impl Embedder for Dino {
    fn embed(&self, crop: &RgbImage) -> Result<Embedding> {
        let whole = Size::new(crop.width(), crop.height()).rect();
        let pixels = resize(crop, whole, Size::square(SIDE), Filter::Bicubic);
        let first =
            self.memo.get("instance-embeddings", &self.runtime.identity(Self::MODEL)?, &pixels, || {
                let network =
                    self.network.get(|| self.runtime.load("dino", &self.runtime.checkpoint(Self::MODEL)?))?;
                let [tokens] = memo::run(&network, &pixels, ["tokens"])?;
                Ok(Floats(tokens[..WIDTH].to_vec()))
            })?;
        let length = first.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        Ok(Embedding(Floats(first.iter().map(|value| value / length).collect())))
    }

    fn same(&self, a: &Embedding, b: &Embedding) -> f32 {
        sigmoid(SLOPE * (a.cosine(b) - EVEN))
    }
}
