//! DINOv2, which tells two objects of one kind apart where an embedding made for words sees only the kind.

use image::RgbImage;

use super::memo::{self, Memo};
use super::{Embedder, Embedding};
use crate::Result;
use crate::geometry::{Rect, Size, sigmoid};
use crate::media::{Filter, resize};
use crate::runtime::{Lazy, Network, Runtime};
use crate::store::{Cache, Floats};

/// The cosine at which two crops are as likely of one object as of two, and the log-odds for each unit above it.
const EVEN: f32 = 0.62;
const SLOPE: f32 = 6.0;

const SIDE: u32 = 224;
pub(super) const WIDTH: usize = 384;

pub struct Dino {
    runtime: Runtime,
    memo: Memo,
    network: Lazy<Network>,
}

impl Dino {
    pub const MODEL: &str = "dinov2";

    pub fn new(runtime: &Runtime, cache: &Cache) -> Self {
        let memo = Memo::new(runtime, cache, include_str!("dino.rs"));
        Self { runtime: runtime.clone(), memo, network: Lazy::default() }
    }

    /// The features of the whole `view`, and then of each of its patches in reading order.
    pub fn tokens(&self, picture: &RgbImage, view: Rect) -> Result<Floats> {
        let network =
            self.network.get(|| self.runtime.load("dino", &self.runtime.checkpoint(Self::MODEL)?))?;
        let pixels = resize(picture, view, Size::square(SIDE), Filter::Bicubic);
        let [tokens] = memo::run(&network, &pixels, ["tokens"])?;
        Ok(tokens)
    }

    /// An embedding for each patch of a `view`, row by row.
    pub fn patches(&self, picture: &RgbImage, view: Rect) -> Result<Vec<Embedding>> {
        Ok(self.tokens(picture, view)?.chunks(WIDTH).skip(1).map(Embedding::along).collect())
    }
}

impl Embedder for Dino {
    fn embed(&self, crop: &RgbImage) -> Result<Embedding> {
        let whole = Size::new(crop.width(), crop.height()).rect();
        let see = || Ok(Embedding::along(&self.tokens(crop, whole)?[..WIDTH]));
        self.memo.get("instance-embeddings", &self.runtime.identity(Self::MODEL)?, crop, see)
    }

    fn same(&self, a: &Embedding, b: &Embedding) -> f32 {
        sigmoid(SLOPE * (a.cosine(b) - EVEN))
    }
}
