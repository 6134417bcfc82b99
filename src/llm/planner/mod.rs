//! The embedded planner's language model: flan-t5-small with the adapter that `tools/planner` trains.

mod search;

use std::sync::Arc;

use safetensors::SafeTensors;
use tokenizers::Tokenizer;

pub use self::search::Reading;
use self::search::Search;
use super::{Content, Form, Model, ModelClient, Prompt, Response, Role, Turn};
use crate::query::{MOST_WORDS, tokens};
use crate::runtime::{Checkpoint, Lazy, Network, Runtime};
use crate::store::sha256_hex;
use crate::{Error, Result};

static ADAPTER: &[u8] = include_bytes!("../../../models/planner.safetensors");
const WIDTH: usize = 512;
const END: u32 = 1;
const MOST_PIECES: usize = 8;

/// What the model is given to read.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    Sentence(&'a str),
    Question(&'a str),
    /// An answer to which way a thing goes, or on which side it is.
    Way(&'a str),
    Side(&'a str),
}

impl Text<'_> {
    fn prompt(self) -> String {
        match self {
            Self::Sentence(text) => format!("sentence: {text}"),
            Self::Question(text) => format!("question: {text}"),
            Self::Way(text) => format!("way: {text}"),
            Self::Side(text) => format!("side: {text}"),
        }
    }

    /// Has a `model` that stands for the embedded one read each of some `texts`, in one call on the record.
    pub fn ask(
        client: &ModelClient,
        model: &dyn Model,
        purpose: &str,
        texts: &[Self],
    ) -> Result<Vec<Vec<Reading>>> {
        let turns = texts.iter().map(|text| Turn::text(Role::User, text.prompt())).collect();
        let reply = client.ask(model, purpose, &Prompt::new(turns, Form::Text, 0))?.text;
        let reading = |line: &str| {
            let (query, probability) = line.rsplit_once('\t')?;
            Some(Reading { query: query.parse().ok()?, probability: probability.parse().ok()? })
        };
        let each =
            reply.split("\n\n").map(|lines| lines.split('\n').map(reading).collect::<Option<Vec<_>>>());
        let all = each.collect::<Option<Vec<_>>>().filter(|all| all.len() == texts.len());
        all.ok_or_else(|| Error::failed("the planner's reply holds no query"))
    }
}

struct Loaded {
    tokenizer: Tokenizer,
    checkpoint: Checkpoint,
    keywords: Vec<String>,
    encoder: Network,
    decoder: Network,
}

pub struct PlannerModel {
    runtime: Runtime,
    name: String,
    loaded: Lazy<Loaded>,
}

impl PlannerModel {
    pub const MODEL: &str = "flan-t5";

    /// Loads nothing until it is first asked.
    pub fn new(runtime: &Runtime) -> Result<Self> {
        Ok(Self { runtime: runtime.clone(), name: runtime.identity(Self::MODEL)?, loaded: Lazy::default() })
    }

    /// Changes whenever the adapter is trained anew.
    pub fn identity() -> String {
        sha256_hex(ADAPTER)
    }

    fn loaded(&self) -> Result<Arc<Loaded>> {
        self.loaded.get(|| {
            let (_, header) = SafeTensors::read_metadata(ADAPTER).map_err(Error::failed)?;
            let keywords =
                header.metadata().as_ref().and_then(|all| all.get("symbols")).map_or("", String::as_str);
            let tokenizer = self.runtime.store.file(Self::MODEL, "tokenizer.json")?;
            let checkpoint = self.runtime.checkpoint(Self::MODEL)?.adapted(ADAPTER)?;
            Ok(Loaded {
                tokenizer: Tokenizer::from_file(tokenizer).map_err(Error::failed)?,
                keywords: serde_json::from_str(keywords).map_err(Error::failed)?,
                encoder: self.runtime.load("planner-encoder", &checkpoint)?,
                decoder: self.runtime.load("planner-decoder", &checkpoint)?,
                checkpoint,
            })
        })
    }

    /// The likely queries for the start of a `text`, likeliest first. There is at least one.
    pub fn read(&self, text: Text) -> Result<Vec<Reading>> {
        self.write(&text.prompt())
    }

    fn write(&self, prompt: &str) -> Result<Vec<Reading>> {
        let Loaded { tokenizer, checkpoint, keywords, encoder, decoder } = &*self.loaded()?;
        let (task, text) = prompt.split_at(prompt.find(' ').unwrap_or(0));
        let mut words = tokens(text);
        words.truncate(MOST_WORDS);
        if words.is_empty() {
            words.push(",".into());
        }
        let pieces = |word: &str| -> Result<Vec<u32>> {
            let encoded = tokenizer.encode_fast(word, false).map_err(Error::failed)?;
            Ok(encoded.get_ids().iter().copied().take(MOST_PIECES).collect())
        };
        let (mut ids, mut places) = (pieces(task)?, Vec::new());
        for word in &words {
            places.push(ids.len() as i64);
            ids.extend(pieces(word)?);
        }
        ids.push(END);
        let embeddings = checkpoint.rows("shared.weight", &ids)?;
        let states = encoder.call().rows("tokens", WIDTH, &embeddings).run()?.take("states")?;
        let readings =
            Search { keywords, words: &words, is_question: task == "question:" }.readings(|steps| {
                self.runtime.progress.check()?;
                let call = decoder
                    .call()
                    .rows("states", WIDTH, &states)
                    .list("places", &places)
                    .list("steps", steps);
                Ok(call.run()?.take("logits")?.to_vec())
            })?;
        if readings.is_empty() { Err(Error::failed("the planner wrote no query")) } else { Ok(readings) }
    }
}

impl Model for PlannerModel {
    fn name(&self) -> &str {
        &self.name
    }

    /// A paragraph for each turn, with a line for each reading: the query, a tab and its probability.
    fn reply(&self, prompt: &Prompt) -> Result<Response> {
        let mut paragraphs = Vec::new();
        for content in prompt.turns.iter().flat_map(|turn| &turn.content) {
            let Content::Text(text) = content else {
                return Err(Error::failed("the planner reads only text"));
            };
            let lines =
                self.write(text)?.into_iter().map(|one| format!("{}\t{:.3}", one.query, one.probability));
            paragraphs.push(Vec::from_iter(lines).join("\n"));
        }
        Ok(Response { cost_usd: Some(0.0), ..Response::new(paragraphs.join("\n\n")) })
    }
}
