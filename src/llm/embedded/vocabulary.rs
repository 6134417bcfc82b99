//! The embedded model's tokens.

use std::path::Path;

use anyhow::anyhow;
use tokenizers::Tokenizer;

use crate::Result;

pub const START: u32 = 1;
pub const END_OF_TURN: u32 = 49279;
/// `<fake_token_around_image>` and `<global-img>`.
pub const PICTURE_START: [u32; 2] = [49189, 49152];
pub const PICTURE_END: [u32; 1] = [49189];

pub struct Vocabulary(Tokenizer);

impl Vocabulary {
    pub fn open(path: &Path) -> Result<Self> {
        let mut tokenizer =
            Tokenizer::from_file(path).map_err(|cause| anyhow!("{}: {cause}", path.display()))?;
        tokenizer.set_encode_special_tokens(true);
        Ok(Self(tokenizer))
    }

    pub fn text(&self, tokens: &[u32]) -> Result<String> {
        Ok(self.0.decode(tokens, true).map_err(|cause| anyhow!(cause))?)
    }

    /// Text that spells a special token stays text.
    pub fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.0.encode_fast(text, false).map_err(|cause| anyhow!(cause))?.get_ids().to_vec())
    }
}
