//! SigLIP 2's tokenizer, without building its 256,000 pieces anew in every process.
//!
//! Only the pieces that occur in a text can take part in spelling it, so each text gets a small tokenizer of those.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::anyhow;
use serde::{Deserialize, Serialize};
use tokenizers::Model;
use tokenizers::models::bpe::BPE;

use crate::Result;
use crate::store::FileContext;

const END: u32 = 1;
const PADDING: u32 = 0;
/// No piece has more characters.
const LONGEST: usize = 32;

#[derive(Serialize, Deserialize)]
pub struct Pieces {
    /// Every spelling, one after another in the order of their ids.
    spellings: String,
    ends: Vec<u32>,
    merges: Vec<(u32, u32)>,
}

#[derive(Deserialize)]
struct File {
    model: Stored,
}

#[derive(Deserialize)]
struct Stored {
    vocab: HashMap<String, u32>,
    merges: Vec<(String, String)>,
}

impl Pieces {
    pub fn read(path: &Path) -> Result<Self> {
        let Stored { vocab, merges } =
            serde_json::from_slice::<File>(&std::fs::read(path).reading(path)?).reading(path)?.model;
        let merges =
            merges.iter().filter_map(|(left, right)| Some((*vocab.get(left)?, *vocab.get(right)?))).collect();
        let (mut pieces, mut by_id) =
            (Self { spellings: String::new(), ends: Vec::new(), merges }, Vec::from_iter(vocab));
        by_id.sort_by_key(|(_, id)| *id);
        for (spelling, id) in by_id {
            pieces.ends.resize(id as usize, pieces.spellings.len() as u32);
            pieces.spellings.push_str(&spelling);
            pieces.ends.push(pieces.spellings.len() as u32);
        }
        Ok(pieces)
    }

    fn spelling(&self, id: u32) -> &str {
        let start = id.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.spellings[start as usize..self.ends[id as usize] as usize]
    }

    /// Exactly `length` tokens: the text, cut if need be, then the end mark and padding.
    pub fn encode(&self, text: &str, length: usize) -> Result<Vec<u32>> {
        let letters: Vec<char> = text
            .chars()
            .take(length * LONGEST)
            .map(|letter| if letter == ' ' { '▁' } else { letter })
            .collect();
        let runs: HashSet<String> =
            (1..=LONGEST).flat_map(|length| letters.windows(length)).map(String::from_iter).collect();
        let is_used = |id: u32| runs.contains(self.spelling(id)) || self.spelling(id).starts_with("<0x");
        let used: Vec<bool> = (0..self.ends.len() as u32).map(is_used).collect();
        let spelt = |id: u32| self.spelling(id).to_owned();
        let vocabulary = (0..used.len() as u32).filter(|&id| used[id as usize]).map(|id| (spelt(id), id));
        let merges = self.merges.iter().filter(|(left, right)| used[*left as usize] && used[*right as usize]);
        let merges = merges
            .map(|&(left, right)| (spelt(left), spelt(right)))
            .filter(|(left, right)| runs.contains(&format!("{left}{right}")));
        let model = BPE::builder()
            .vocab_and_merges(vocabulary.collect::<tokenizers::models::bpe::Vocab>(), merges.collect())
            .byte_fallback(true)
            .build();
        let tokens = model
            .and_then(|model| model.tokenize(&String::from_iter(letters)))
            .map_err(|cause| anyhow!(cause))?;
        let ids = tokens.iter().map(|token| token.id).take(length - 1);
        Ok(ids.chain([END]).chain(std::iter::repeat(PADDING)).take(length).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_are_spelt_as_the_whole_tokenizer_spells_them() {
        let path = crate::runtime::Runtime::for_tests().store.file("siglip2", "tokenizer.json").unwrap();
        let (pieces, whole) =
            (Pieces::read(&path).unwrap(), tokenizers::Tokenizer::from_file(&path).unwrap());
        for text in [
            "a photo of a wombat.",
            "the 3rd crêpe-maker's hat, left",
            "草の上の犬 🦕 \u{10FFFD}",
            "antidisestablishmentarianism",
            "",
        ] {
            assert_eq!(
                pieces.encode(text, 64).unwrap(),
                whole.encode(text, true).unwrap().get_ids(),
                "{text}"
            );
        }
        assert_eq!(pieces.encode(&"long ".repeat(900), 64).unwrap()[63], END);
        assert_eq!(pieces.encode("<eos>", 64).unwrap().iter().filter(|&&token| token == END).count(), 1);
    }
}
