//! Whisper's two networks: one hears 30 s, and the other continues texts about it a token at a time.

use anyhow::{Context, anyhow};
use serde::Deserialize;
use tokenizers::Tokenizer;

use super::spectrum::BLOCK;
use crate::Result;
use crate::runtime::{Checkpoint, Network, Runtime, Tensor};
use crate::store::FileContext;

pub const MODEL: &str = "whisper";
pub const VOCABULARY: usize = 51865;
/// The moments that the encoder tells apart in a block.
pub const PLACES: usize = 1500;
/// Every token before this one is text.
pub const END: u32 = 50257;
pub const START: u32 = 50258;
pub const ENGLISH: u32 = 50259;
pub const LANGUAGES: std::ops::Range<u32> = ENGLISH..50358;
pub const TRANSCRIBE: u32 = 50359;
pub const NO_SPEECH: u32 = 50362;
pub const NO_TIMES: u32 = 50363;
const WIDTH: usize = 512;
/// Keys and values for each of 6 layers.
const TABLES: usize = 12;
const HEADS: usize = 8;

pub struct Whisper {
    checkpoint: Checkpoint,
    encoder: Network,
    decoder: Network,
    tokenizer: Tokenizer,
    /// Brackets, notes and other tokens that nobody says.
    pub unspoken: Vec<u32>,
}

#[derive(Deserialize)]
struct Generation {
    suppress_tokens: Vec<u32>,
}

/// What the encoder made of a block.
pub struct Encoded(Vec<Tensor>);

/// The tokens of several texts that have been read side by side.
#[derive(Default)]
pub struct Past {
    tables: Vec<Tensor>,
    length: usize,
}

/// For each text, a row of logits for its next token, and a row of attention over [`PLACES`].
pub struct Step {
    pub logits: Tensor,
    pub focus: Tensor,
}

impl Whisper {
    pub fn load(runtime: &Runtime) -> Result<Self> {
        let checkpoint = runtime.checkpoint(MODEL)?;
        let [tokens, settings] =
            ["tokenizer.json", "generation_config.json"].map(|name| runtime.store.file(MODEL, name));
        let (tokens, settings) = (tokens?, settings?);
        let Generation { suppress_tokens } =
            serde_json::from_slice(&std::fs::read(&settings).reading(&settings)?)
                .context("Whisper's settings are malformed")?;
        Ok(Self {
            encoder: runtime.load("whisper-encoder", &checkpoint)?,
            decoder: runtime.load("whisper-decoder", &checkpoint)?,
            tokenizer: Tokenizer::from_file(&tokens)
                .map_err(|cause| anyhow!("{}: {cause}", tokens.display()))?,
            unspoken: suppress_tokens,
            checkpoint,
        })
    }

    pub fn hear(&self, samples: &[f32]) -> Result<Encoded> {
        let mut padded = samples.to_vec();
        padded.resize(BLOCK, 0.0);
        let mut outputs = self.encoder.call().list("samples", &padded).run()?;
        Ok(Encoded((0..TABLES).map(|table| outputs.take(&format!("heard_{table}"))).collect::<Result<_>>()?))
    }

    /// Reads one more token of each text.
    pub fn read(&self, heard: &Encoded, past: &mut Past, tokens: &[u32]) -> Result<Step> {
        let rows = self.checkpoint.rows("model.decoder.embed_tokens.weight", tokens)?;
        let place = self.checkpoint.rows("model.decoder.embed_positions.weight", &[past.length as u32])?;
        let mut call = self.decoder.call().rows("tokens", WIDTH, &rows).rows("place", WIDTH, &place);
        for (index, table) in heard.0.iter().enumerate() {
            let before = past.tables.get(index).map_or(&[][..], |table| table);
            call = call.shaped(format!("heard_{index}"), &[HEADS, PLACES, WIDTH / HEADS], table).shaped(
                format!("past_{index}"),
                &[tokens.len(), HEADS, past.length, WIDTH / HEADS],
                before,
            );
        }
        let mut outputs = call.run()?;
        let tables =
            (0..TABLES).map(|table| outputs.take(&format!("cache_{table}"))).collect::<Result<_>>()?;
        *past = Past { tables, length: past.length + 1 };
        Ok(Step { logits: outputs.take("logits")?, focus: outputs.take("focus")? })
    }

    pub fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        let encoded =
            self.tokenizer.encode(text, false).map_err(|cause| anyhow!("Whisper's tokens: {cause}"))?;
        Ok(encoded.get_ids().to_vec())
    }

    pub fn text(&self, tokens: &[u32]) -> Result<String> {
        Ok(self.tokenizer.decode(tokens, true).map_err(|cause| anyhow!("Whisper's tokens: {cause}"))?)
    }
}
