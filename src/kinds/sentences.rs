//! What MiniLM knows of a sentence: its embedding, and which of its nouns are misspelt.

use std::collections::HashSet;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, Axis, s};
use tokenizers::Tokenizer;

use crate::query::{MOST_WORDS, Selector, tokens};
use crate::runtime::{Checkpoint, Lazy, Network, Runtime};
use crate::{Error, Result};

const WIDTH: usize = 384;
const START: u32 = 101;
const END: u32 = 102;
const MOST_PIECES: usize = 8;

struct Loaded {
    tokenizer: Tokenizer,
    checkpoint: Checkpoint,
    encoder: Network,
}

pub struct Sentences {
    runtime: Runtime,
    /// Words that name things, to which misspelt ones are put right.
    nouns: Vec<String>,
    loaded: Lazy<Loaded>,
}

impl Sentences {
    pub const MODEL: &str = "minilm";
    pub const WIDTH: usize = WIDTH;

    pub fn new(runtime: &Runtime, nouns: HashSet<String>) -> Self {
        let mut nouns = Vec::from_iter(nouns);
        nouns.sort();
        Self { runtime: runtime.clone(), nouns, loaded: Lazy::default() }
    }

    /// The meaning of a sentence's start as a unit vector: the mean of its words' last states.
    pub fn embedding(&self, sentence: &str) -> Result<Vec<f32>> {
        let words = Vec::from_iter(tokens(sentence).into_iter().take(MOST_WORDS));
        let sum = self.states(&words)?.sum_axis(Axis(0));
        Ok((&sum / sum.dot(&sum).sqrt()).to_vec())
    }

    fn loaded(&self) -> Result<Arc<Loaded>> {
        self.loaded.get(|| {
            let mut tokenizer = Tokenizer::from_file(self.runtime.store.file(Self::MODEL, "tokenizer.json")?)
                .map_err(Error::failed)?;
            tokenizer.with_padding(None);
            let checkpoint = self.runtime.checkpoint(Self::MODEL)?;
            Ok(Loaded { tokenizer, encoder: self.runtime.load("minilm", &checkpoint)?, checkpoint })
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
        let all = ArrayView2::from_shape((ids.len(), WIDTH), &all).map_err(Error::failed)?;
        let (mut states, mut start) = (Array2::zeros((pieces.len(), WIDTH)), 0);
        for (mut row, own) in states.rows_mut().into_iter().zip(&pieces) {
            row.assign(
                &(all.slice(s![start..start + own.len(), ..]).sum_axis(Axis(0)) / own.len().max(1) as f32),
            );
            start += own.len();
        }
        Ok(states)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_put_right_and_a_known_word_is_not() {
        let sentences = Sentences::new(&Runtime::for_tests(), ["elephant", "trial"].map(String::from).into());
        assert_eq!(
            ["eelphants", "trail"].map(|word| sentences.respelt(word).unwrap()),
            [Some("elephants".into()), None]
        );
    }
}
