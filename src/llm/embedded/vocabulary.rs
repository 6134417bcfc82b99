//! The embedded model's tokens, and grammars over them.

use std::path::Path;
use std::sync::Arc;

use anyhow::anyhow;
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{TokEnv, TokRxInfo, TokTrie, TokenizerEnv};
use llguidance::{Matcher, ParserFactory, token_bytes_from_tokenizer_json};
use tokenizers::Tokenizer;

use crate::Result;
use crate::store::FileContext;

pub const START: u32 = 1;
pub const END_OF_TURN: u32 = 49279;
/// `<fake_token_around_image>` and `<global-img>`.
pub const PICTURE_START: [u32; 2] = [49189, 49152];
pub const PICTURE_END: [u32; 1] = [49189];

struct Tokens {
    tokenizer: Tokenizer,
    trie: TokTrie,
}

impl Tokens {
    fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.tokenizer.encode_fast(text, false).map_err(|cause| anyhow!(cause))?.get_ids().to_vec())
    }
}

impl TokenizerEnv for Tokens {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        let encode =
            |text: &str| self.encode(text).unwrap_or_else(|_| self.trie.greedy_tokenize(text.as_bytes()));
        self.trie.tokenize_with_greedy_fallback(bytes, encode)
    }
}

pub struct Vocabulary {
    tokens: Arc<Tokens>,
    parsers: ParserFactory,
}

impl Vocabulary {
    pub fn open(path: &Path) -> Result<Self> {
        let file = std::fs::read(path).reading(path)?;
        let mut tokenizer =
            Tokenizer::from_bytes(&file).map_err(|cause| anyhow!("{}: {cause}", path.display()))?;
        tokenizer.set_encode_special_tokens(true);
        let spellings = token_bytes_from_tokenizer_json(&serde_json::from_slice(&file).reading(path)?)?;
        let trie = TokTrie::from(&TokRxInfo::new(spellings.len() as u32, END_OF_TURN), &spellings);
        let tokens = Arc::new(Tokens { tokenizer, trie });
        let mut parsers = ParserFactory::new(&(tokens.clone() as TokEnv), Default::default(), &[])?;
        parsers.quiet();
        Ok(Self { tokens, parsers })
    }

    pub fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        self.tokens.encode(text)
    }

    pub fn text(&self, tokens: &[u32]) -> String {
        self.tokens.trie.decode_str(tokens)
    }

    pub fn matcher(&self, grammar: TopLevelGrammar) -> Result<Matcher> {
        Ok(Matcher::new(Ok(self.parsers.create_parser(grammar)?)))
    }
}
