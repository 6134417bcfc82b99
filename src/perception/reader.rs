//! Reads a sentence into selectors: MiniLM's states for each word, and small heads that `tools/reader` trains.

use std::collections::HashSet;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, s};
use tokenizers::Tokenizer;

use crate::runtime::{Checkpoint, Lazy, Network, Runtime};
use crate::selectors::{Reading, Selector, readings, tokens};
use crate::store::sha256_hex;
use crate::{Error, Result};

static HEADS: &[u8] = include_bytes!("../../models/reader.onnx");
const WIDTH: usize = 384;
/// The states of four layers.
const STATES: usize = 4 * WIDTH;
const START: u32 = 101;
const END: u32 = 102;
/// With these, a sentence fits the encoder's 512 positions.
pub const MOST_WORDS: usize = 48;
const MOST_PIECES: usize = 8;

struct Loaded {
    tokenizer: Tokenizer,
    checkpoint: Checkpoint,
    encoder: Network,
    heads: Network,
}

pub struct Reader {
    runtime: Runtime,
    /// Words that name things, to which misspelt ones are put right.
    nouns: Vec<String>,
    loaded: Lazy<Loaded>,
}

impl Reader {
    pub const MODEL: &str = "minilm";
    pub const WIDTH: usize = WIDTH;

    pub fn new(runtime: &Runtime, nouns: HashSet<String>) -> Self {
        let mut nouns = Vec::from_iter(nouns);
        nouns.sort();
        Self { runtime: runtime.clone(), nouns, loaded: Lazy::default() }
    }

    /// The likeliest reading of a sentence.
    pub fn selector(&self, sentence: &str) -> Result<Selector> {
        self.respelt_selector(self.read(sentence)?.swap_remove(0).selector)
    }

    /// The meaning of a sentence's start as a unit vector: the mean of its words' last states.
    pub fn embedding(&self, sentence: &str) -> Result<Vec<f32>> {
        let words = Vec::from_iter(tokens(sentence).into_iter().take(MOST_WORDS));
        let sum = self.states(&words)?.slice(s![.., STATES - WIDTH..]).sum_axis(Axis(0));
        Ok((&sum / sum.dot(&sum).sqrt()).to_vec())
    }

    /// Changes whenever the heads are trained anew.
    pub fn identity() -> String {
        sha256_hex(HEADS)
    }

    fn loaded(&self) -> Result<Arc<Loaded>> {
        self.loaded.get(|| {
            let mut tokenizer = Tokenizer::from_file(self.runtime.store.file(Self::MODEL, "tokenizer.json")?)
                .map_err(Error::failed)?;
            tokenizer.with_padding(None);
            let checkpoint = self.runtime.checkpoint(Self::MODEL)?;
            let heads = self.runtime.load_fitted("reader", HEADS)?;
            Ok(Loaded { tokenizer, encoder: self.runtime.load("minilm", &checkpoint)?, checkpoint, heads })
        })
    }

    fn pieces(&self, word: &str) -> Result<Vec<u32>> {
        let encoded = self.loaded()?.tokenizer.encode_fast(word, false).map_err(Error::failed)?;
        Ok(encoded.get_ids().iter().copied().take(MOST_PIECES).collect())
    }

    /// The encoder's states for the start, and then the mean over each word's pieces.
    pub(super) fn states(&self, words: &[String]) -> Result<Array2<f32>> {
        let (loaded, mut pieces) = (self.loaded()?, vec![vec![START]]);
        pieces.extend(words.iter().map(|word| self.pieces(word)).collect::<Result<Vec<_>>>()?);
        let ids = [pieces.concat(), vec![END]].concat();
        let embeddings = loaded.checkpoint.rows("embeddings.word_embeddings.weight", &ids)?;
        let all = loaded.encoder.call().rows("tokens", WIDTH, &embeddings).run()?.take("states")?;
        let all = ArrayView2::from_shape((ids.len(), STATES), &all).map_err(Error::failed)?;
        let (mut states, mut start) = (Array2::zeros((pieces.len(), STATES)), 0);
        for (mut row, own) in states.rows_mut().into_iter().zip(&pieces) {
            row.assign(
                &(all.slice(s![start..start + own.len(), ..]).sum_axis(Axis(0)) / own.len().max(1) as f32),
            );
            start += own.len();
        }
        Ok(states)
    }

    /// The likely readings of the start of a sentence, likeliest first. There is at least one.
    pub fn read(&self, sentence: &str) -> Result<Vec<Reading>> {
        let mut words = tokens(sentence);
        words.truncate(MOST_WORDS);
        let (states, loaded) = (self.states(&words)?.into_raw_vec_and_offset().0, self.loaded()?);
        let mut outputs = loaded.heads.call().rows("states", STATES, &states).run()?;
        Ok(readings(&words, &outputs.take("scores")?, &outputs.take("transitions")?))
    }

    /// A selector with its subjects spelt rightly.
    pub fn respelt_selector(&self, mut selector: Selector) -> Result<Selector> {
        for target in &mut selector.0 {
            if let Some(noun) = self.respelt(&target.subject)? {
                target.subject = noun;
            }
        }
        Ok(selector)
    }

    /// The listed noun that `word` is a slip for: one with the same ends and letters, but for one more or fewer.
    /// A word that the encoder knows whole is taken to be meant.
    pub fn respelt(&self, word: &str) -> Result<Option<String>> {
        let singular = word.strip_suffix('s').unwrap_or(word);
        if singular.len() < 5
            || self.nouns.iter().any(|noun| noun == word || noun == singular)
            || self.pieces(singular)?.len() < 2
        {
            return Ok(None);
        }
        let is_slip = |noun: &&String| {
            let count = |text: &str, letter| text.matches(letter).count();
            let differences: usize =
                ('a'..='z').map(|letter| count(noun, letter).abs_diff(count(singular, letter))).sum();
            differences <= 1
                && noun.chars().next() == singular.chars().next()
                && noun.chars().last() == singular.chars().last()
        };
        Ok(self.nouns.iter().find(is_slip).map(|noun| format!("{noun}{}", &word[singular.len()..])))
    }
}
