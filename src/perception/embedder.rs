//! SigLIP 2: pictures and texts as vectors whose product says how well they match.

use std::sync::Arc;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::pieces::Pieces;
use crate::Result;
use crate::geometry::Size;
use crate::media::{Filter, resize};
use crate::runtime::{Checkpoint, Lazy, Network, Runtime, Tensor};
use crate::store::Floats;

pub const MODEL: &str = "siglip2";
pub const SIDE: u32 = 224;
/// Along each side of a picture.
pub const PATCHES: u32 = 14;
const TEXT_TOKENS: usize = 64;
const WIDTH: usize = 768;
/// The pinned checkpoint's `exp(logit_scale)` and `logit_bias`, kept here so that cached vectors need no model.
pub(super) const CALIBRATION: (f32, f32) = (112.6689, -16.771725);

/// A unit vector.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Embedding(pub(super) Floats);

impl Embedding {
    pub fn cosine(&self, other: &Self) -> f32 {
        ndarray::aview1(&self.0).dot(&ndarray::aview1(&other.0))
    }

    /// The log-odds that this picture and that text belong together. Only differences are dependable.
    pub fn logit(&self, text: &Self) -> f32 {
        CALIBRATION.0 * self.cosine(text) + CALIBRATION.1
    }
}

/// Each tower loads when it is first used.
pub struct Embedder {
    runtime: Runtime,
    checkpoint: Lazy<Checkpoint>,
    pieces: Lazy<Pieces>,
    image_tower: Lazy<Network>,
    patch_head: Lazy<Network>,
    text_tower: Lazy<Network>,
}

impl Embedder {
    pub fn new(runtime: &Runtime) -> Self {
        let (checkpoint, pieces, image_tower, patch_head, text_tower) = Default::default();
        Self { runtime: runtime.clone(), checkpoint, pieces, image_tower, patch_head, text_tower }
    }

    fn checkpoint(&self) -> Result<Arc<Checkpoint>> {
        self.checkpoint.get(|| self.runtime.checkpoint(MODEL))
    }

    fn see(&self, picture: &RgbImage, output: &str) -> Result<Tensor> {
        let tower = self.image_tower.get(|| self.runtime.load("siglip-image", &*self.checkpoint()?))?;
        let whole = Size::new(picture.width(), picture.height()).rect();
        let pixels = resize(picture, whole, Size::square(SIDE), Filter::Bilinear);
        tower.call().shaped("pixels", &[SIDE as usize, SIDE as usize, 3], pixels.as_raw()).run()?.take(output)
    }

    pub fn picture(&self, picture: &RgbImage) -> Result<Embedding> {
        Ok(Embedding(Floats(self.see(picture, "embedding")?.to_vec())))
    }

    /// An embedding for each patch, row by row.
    pub fn patches(&self, picture: &RgbImage) -> Result<Vec<Embedding>> {
        let head = self.patch_head.get(|| self.runtime.load("siglip-patches", &*self.checkpoint()?))?;
        let all =
            head.call().rows("tokens", WIDTH, &self.see(picture, "tokens")?).run()?.take("embeddings")?;
        Ok(all.chunks(WIDTH).map(|patch| Embedding(Floats(patch.to_vec()))).collect())
    }

    pub fn text(&self, text: &str) -> Result<Embedding> {
        let read = || Pieces::read(&self.runtime.store.file(MODEL, "tokenizer.json")?);
        let pieces = self
            .pieces
            .get(|| self.runtime.lasting().get_or("pieces", &self.runtime.identity(MODEL)?, read))?;
        // The model was trained on lower case.
        let tokens = pieces.encode(&text.to_lowercase(), TEXT_TOKENS)?;
        let tokens = self.checkpoint()?.rows("text_model.embeddings.token_embedding.weight", &tokens)?;
        let tower = self.text_tower.get(|| self.runtime.load("siglip-text", &*self.checkpoint()?))?;
        let call = tower.call().shaped("tokens", &[1, TEXT_TOKENS, WIDTH], &tokens);
        Ok(Embedding(Floats(call.run()?.take("embedding")?.to_vec())))
    }
}
