//! SigLIP 2: pictures and texts as vectors whose product says how well they match.

mod captions;
mod pieces;

use std::sync::Arc;

use image::RgbImage;

use super::Embedding;
use super::memo::Memo;
use crate::Result;
use crate::geometry::Size;
use crate::media::{Filter, resize};
use crate::progress::Unit;
use crate::runtime::{Checkpoint, Lazy, Network, Runtime, Tensor};
use crate::store::{Cache, Floats};
use pieces::Pieces;

const CODE: &str = concat!(include_str!("mod.rs"), include_str!("pieces.rs"));
const TEXT_TOKENS: usize = 64;
const WIDTH: usize = 768;

impl Embedding {
    /// The log-odds that this picture and that text belong together. Only differences are dependable.
    pub fn logit(&self, text: &Self) -> f32 {
        Siglip::CALIBRATION.0 * self.cosine(text) + Siglip::CALIBRATION.1
    }
}

/// Each tower loads when it is first used.
pub struct Siglip {
    runtime: Runtime,
    memo: Memo,
    checkpoint: Lazy<Checkpoint>,
    pieces: Lazy<Pieces>,
    image_tower: Lazy<Network>,
    patch_head: Lazy<Network>,
    text_tower: Lazy<Network>,
}

impl Siglip {
    pub const MODEL: &str = "siglip2";
    pub const SIDE: u32 = 224;
    /// Along each side of a picture.
    pub const PATCHES: u32 = 14;
    /// The pinned checkpoint's `exp(logit_scale)` and `logit_bias`, kept here so that cached vectors need no model.
    pub const CALIBRATION: (f32, f32) = (112.6689, -16.771725);

    pub fn new(runtime: &Runtime, cache: &Cache) -> Self {
        let (checkpoint, pieces, image_tower, patch_head, text_tower) = Default::default();
        Self {
            runtime: runtime.clone(),
            memo: Memo::new(runtime, cache, CODE),
            checkpoint,
            pieces,
            image_tower,
            patch_head,
            text_tower,
        }
    }

    fn checkpoint(&self) -> Result<Arc<Checkpoint>> {
        self.checkpoint.get(|| self.runtime.checkpoint(Self::MODEL))
    }

    fn see(&self, picture: &RgbImage, output: &str) -> Result<Tensor> {
        let tower = self.image_tower.get(|| self.runtime.load("siglip-image", &*self.checkpoint()?))?;
        let whole = Size::new(picture.width(), picture.height()).rect();
        let pixels = resize(picture, whole, Size::square(Self::SIDE), Filter::Bilinear);
        tower
            .call()
            .shaped("pixels", &[Self::SIDE as usize, Self::SIDE as usize, 3], pixels.as_raw())
            .run()?
            .take(output)
    }

    pub fn picture(&self, picture: &RgbImage) -> Result<Embedding> {
        let see = || Ok(Floats(self.see(picture, "embedding")?.to_vec()));
        self.memo.get("picture-embeddings", &self.runtime.identity(Self::MODEL)?, picture, see).map(Embedding)
    }

    /// An embedding for each patch, row by row.
    pub fn patches(&self, picture: &RgbImage) -> Result<Vec<Embedding>> {
        let all = self.memo.get("patch-embeddings", &self.runtime.identity(Self::MODEL)?, picture, || {
            let head = self.patch_head.get(|| self.runtime.load("siglip-patches", &*self.checkpoint()?))?;
            let tokens = self.see(picture, "tokens")?;
            Ok(Floats(head.call().rows("tokens", WIDTH, &tokens).run()?.take("embeddings")?.to_vec()))
        })?;
        Ok(all.chunks(WIDTH).map(|patch| Embedding(Floats(patch.to_vec()))).collect())
    }

    /// Shows its progress, unless all are prepared.
    pub fn texts(&self, texts: &[String]) -> Result<Vec<Embedding>> {
        if let Some(all) = texts.iter().map(|text| captions::embedding(text)).collect() {
            return Ok(all);
        }
        let mut stage = self.runtime.progress.stage("preparing nouns", Unit::Items, texts.len() as u64);
        texts.iter().map(|text| stage.advance(1).and_then(|()| self.text(text))).collect()
    }

    pub fn text(&self, text: &str) -> Result<Embedding> {
        // The model was trained on lower case.
        let text = text.to_lowercase();
        let weights = self.runtime.identity(Self::MODEL)?;
        captions::embedding(&text)
            .map_or_else(|| self.memo.keyed("text-embeddings", &(weights, &text), || self.read(&text)), Ok)
    }

    fn read(&self, text: &str) -> Result<Embedding> {
        let read = || Pieces::read(&self.runtime.store.file(Self::MODEL, "tokenizer.json")?);
        let pieces = self.pieces.get(|| {
            self.runtime.lasting().of_code(CODE).get_or("pieces", &self.runtime.identity(Self::MODEL)?, read)
        })?;
        let tokens = pieces.encode(text, TEXT_TOKENS)?;
        let tokens = self.checkpoint()?.rows("text_model.embeddings.token_embedding.weight", &tokens)?;
        let tower = self.text_tower.get(|| self.runtime.load("siglip-text", &*self.checkpoint()?))?;
        let call = tower.call().shaped("tokens", &[1, TEXT_TOKENS, WIDTH], &tokens);
        Ok(Embedding(Floats(call.run()?.take("embedding")?.to_vec())))
    }
}
