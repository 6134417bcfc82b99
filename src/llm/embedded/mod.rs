//! SmolVLM2, run in this process. Its replies are decoded under their form, so they are always well formed.

mod decoder;
mod grammar;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::sync::{Arc, Mutex, PoisonError};

use image::imageops::{FilterType, resize};

use super::{Content, Form, Model, Prompt, Response, Role, Turn};
use crate::runtime::{Checkpoint, Lazy, Network, Runtime};
use crate::store::{Cache, Floats, sha256_hex};
use crate::{Error, Result};
use decoder::{Context, WIDTH};
use grammar::Grammar;
use vocabulary::Vocabulary;

const MODEL: &str = "smolvlm2";
const PICTURE_SIDE: usize = 512;
const CONTEXT_TOKENS: usize = 8192;

pub struct Embedded {
    runtime: Runtime,
    cache: Cache,
    name: String,
    temperature: f32,
    seed: u64,
    checkpoint: Lazy<Checkpoint>,
    vocabulary: Lazy<Vocabulary>,
    decoder: Lazy<Network>,
    picture_encoder: Lazy<Network>,
    /// The latest prompt up to its last picture, by its hash: the same frames are often asked about again.
    seen: Mutex<(String, Context)>,
}

impl Embedded {
    /// Loads nothing until it is first asked.
    pub fn new(runtime: &Runtime, cache: &Cache, temperature: f32, seed: u64) -> Result<Self> {
        Ok(Self {
            runtime: runtime.clone(),
            cache: cache.of_code(env!("REFERENT_CODE_LLM")),
            name: runtime.identity(MODEL)?,
            temperature,
            seed,
            checkpoint: Lazy::default(),
            vocabulary: Lazy::default(),
            decoder: Lazy::default(),
            picture_encoder: Lazy::default(),
            seen: Mutex::default(),
        })
    }

    fn checkpoint(&self) -> Result<Arc<Checkpoint>> {
        self.checkpoint.get(|| self.runtime.checkpoint(MODEL))
    }

    fn vocabulary(&self) -> Result<Arc<Vocabulary>> {
        self.vocabulary.get(|| Vocabulary::open(&self.runtime.store.file(MODEL, "tokenizer.json")?))
    }

    fn embed(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        self.checkpoint()?.rows("model.text_model.embed_tokens.weight", tokens)
    }

    fn see(&self, file: &[u8]) -> Result<Vec<f32>> {
        let key = (&self.name, self.runtime.arithmetic(), sha256_hex(file));
        let tokens = self.cache.get_or("picture-tokens", &key, || {
            let network =
                self.picture_encoder.get(|| self.runtime.load("smolvlm-picture", &*self.checkpoint()?))?;
            let picture = image::load_from_memory(file).map_err(Error::failed)?.into_rgb8();
            let pixels = resize(&picture, PICTURE_SIDE as u32, PICTURE_SIDE as u32, FilterType::Lanczos3);
            let call = network.call().shaped("pixels", &[PICTURE_SIDE, PICTURE_SIDE, 3], pixels.as_raw());
            Ok(Floats(call.run()?.take("tokens")?.to_vec()))
        })?;
        Ok(tokens.0)
    }

    /// A message in the model's chat format, as embeddings. Its text cannot spell a special token.
    fn turn(&self, message: &Turn) -> Result<Vec<f32>> {
        let vocabulary = self.vocabulary()?;
        let speaker = match message.role {
            Role::System => "System:",
            Role::User => "User:",
            Role::Assistant => "Assistant:",
        };
        let (mut embeddings, mut text) = (Vec::new(), speaker.to_owned());
        if !matches!(message.content.get(1), Some(Content::Jpeg(_))) {
            text.push(' ');
        }
        for part in &message.content {
            match part {
                Content::Text(more) => text.push_str(more),
                Content::Wav(_) => return Err(crate::Error::failed("the embedded model takes no sound")),
                Content::Jpeg(picture) => {
                    let before = vocabulary.tokens(&std::mem::take(&mut text))?;
                    embeddings.extend(self.embed(&[&before[..], &vocabulary::PICTURE_START].concat())?);
                    embeddings.extend(self.see(picture)?);
                    embeddings.extend(self.embed(&vocabulary::PICTURE_END)?);
                }
            }
        }
        let rest = [vocabulary.tokens(&text)?, vec![vocabulary::END_OF_TURN], vocabulary.tokens("\n")?];
        embeddings.extend(self.embed(&rest.concat())?);
        Ok(embeddings)
    }

    fn read(&self, context: &mut Context, embeddings: &[f32]) -> Result<Vec<f32>> {
        if context.len() + embeddings.len() / WIDTH > CONTEXT_TOKENS {
            return Err(Error::failed(format!(
                "a prompt is longer than the embedded model's {CONTEXT_TOKENS} tokens"
            )));
        }
        self.runtime.progress.check()?;
        context.read(
            &*self.decoder.get(|| self.runtime.load("smolvlm-decoder", &*self.checkpoint()?))?,
            embeddings,
        )
    }

    /// The context after the last of several pictures in a prompt, and the rest of it.
    fn after_pictures(&self, mut prompt: Vec<f32>) -> Result<(Context, Vec<f32>)> {
        let border = self.embed(&vocabulary::PICTURE_END)?;
        let borders: Vec<usize> =
            (1..).zip(prompt.chunks(WIDTH)).filter(|(_, row)| *row == border).map(|(end, _)| end).collect();
        let [_, _, .., end] = borders[..] else { return Ok((Context::default(), prompt)) };
        let rest = prompt.split_off(end * WIDTH);
        let (hash, mut seen) = (
            sha256_hex(bytemuck::cast_slice::<f32, u8>(&prompt)),
            self.seen.lock().unwrap_or_else(PoisonError::into_inner),
        );
        if seen.0 != hash {
            let mut context = Context::default();
            self.read(&mut context, &prompt)?;
            *seen = (hash, context);
        }
        Ok((seen.1.clone(), rest))
    }

    /// The context after the request's shared messages, and the embeddings of the rest of the prompt.
    fn prompt(&self, request: &Prompt) -> Result<(Context, Vec<f32>)> {
        let turns =
            |messages: &[Turn]| messages.iter().map(|message| self.turn(message)).collect::<Result<Vec<_>>>();
        let (shared, own) = request.turns.split_at(request.shared.min(request.turns.len()));
        let opening = [self.embed(&[vocabulary::START])?, turns(shared)?.concat()].concat();
        let rest = [turns(own)?.concat(), self.embed(&self.vocabulary()?.tokens("Assistant:")?)?].concat();
        if shared.is_empty() {
            return self.after_pictures([opening, rest].concat());
        }
        let key =
            (&self.name, self.runtime.arithmetic(), sha256_hex(bytemuck::cast_slice::<f32, u8>(&opening)));
        let context = self.cache.get_or("prompt-prefixes", &key, || {
            let mut context = Context::default();
            self.read(&mut context, &opening).map(|_| context)
        })?;
        Ok((context, rest))
    }

    /// Writes one of `options`, token by token. The model is run only where they part.
    fn choose(&self, request: &Prompt, options: &[(String, f32)]) -> Result<Response> {
        let (vocabulary, mut random) = (self.vocabulary()?, fastrand::Rng::with_seed(self.seed));
        // The model was trained to begin its turn with a space.
        let spelt = |(text, _): &(String, f32)| {
            Ok([vocabulary.tokens(&format!(" {text}"))?, vec![vocabulary::END_OF_TURN]].concat())
        };
        let mut grammar = Grammar::new(
            options.iter().map(spelt).collect::<Result<_>>()?,
            options.iter().map(|(_, weight)| *weight),
        );
        let (mut context, mut unread) = self.prompt(request)?;
        let (prompt_tokens, mut option_logits) = (context.len() + unread.len() / WIDTH, Vec::new());
        loop {
            if let Some((option, length)) = grammar.settled() {
                return Ok(Response {
                    text: options[option].0.clone(),
                    option_logits,
                    ..used(prompt_tokens, length)
                });
            }
            let mut next = grammar.next_tokens();
            if next.len() > 1 {
                let logits = self.read(&mut context, &std::mem::take(&mut unread))?;
                if option_logits.is_empty() {
                    option_logits.extend(grammar.upcoming().map(|token| logits[token as usize]));
                }
                for (token, weight) in &mut next {
                    // Adding Gumbel noise and taking the largest is sampling from the softmax.
                    *weight +=
                        logits[*token as usize] - self.temperature * (-random.f32().max(1e-9).ln()).ln();
                }
            }
            let best = next.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
            let (token, _) =
                best.ok_or_else(|| Error::failed("the embedded model was given nothing to choose from"))?;
            grammar.advance(token);
            unread.extend(self.embed(&[token])?);
        }
    }

    /// Writes its likeliest tokens until it ends its turn or the room runs out.
    fn write(&self, request: &Prompt) -> Result<Response> {
        let (mut context, mut unread) = self.prompt(request)?;
        let (prompt_tokens, mut written) = (context.len() + unread.len() / WIDTH, Vec::new());
        while written.len() < request.max_tokens as usize && written.last() != Some(&vocabulary::END_OF_TURN)
        {
            let logits = (0..).zip(self.read(&mut context, &unread)?);
            written.extend(logits.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(token, _)| token));
            unread = self.embed(&written[written.len() - 1..])?;
        }
        let (text, truncated) = (
            self.vocabulary()?.text(&written)?.trim().to_owned(),
            written.last() != Some(&vocabulary::END_OF_TURN),
        );
        Ok(Response { text, truncated, ..used(prompt_tokens, written.len()) })
    }

    fn answer(&self, request: &Prompt) -> Result<Response> {
        match &request.form {
            _ if request.schema.is_some() => Err(Error::failed("the embedded model cannot write JSON")),
            Form::YesNo => self.weigh(request),
            Form::OneOf(options) => self.choose(request, options),
            Form::Text => self.write(request),
        }
    }

    fn weigh(&self, request: &Prompt) -> Result<Response> {
        let (mut context, rest) = self.prompt(request)?;
        let (logits, vocabulary) = (self.read(&mut context, &rest)?, self.vocabulary()?);
        let weight = |spellings: [&str; 2]| -> Result<f32> {
            let weights = spellings
                .iter()
                .map(|word| Ok(f64::from(logits[vocabulary.tokens(word)?[0] as usize]).exp()));
            Ok(weights.sum::<Result<f64>>()?.ln() as f32)
        };
        let log_odds = weight([" Yes", " yes"])? - weight([" No", " no"])?;
        let text = if log_odds > 0.0 { "Yes" } else { "No" }.to_owned();
        Ok(Response { text, yes_log_odds: Some(log_odds), ..used(context.len(), 1) })
    }
}

fn used(prompt: usize, completion: usize) -> Response {
    Response {
        prompt_tokens: Some(prompt as u64),
        completion_tokens: Some(completion as u64),
        cost_usd: Some(0.0),
        ..Response::default()
    }
}

impl Model for Embedded {
    fn name(&self) -> &str {
        &self.name
    }

    fn reply(&self, request: &Prompt) -> Result<Response> {
        let digest = |part: &Content| match part {
            Content::Text(text) => sha256_hex(text),
            Content::Wav(file) | Content::Jpeg(file) => sha256_hex(file),
        };
        let messages = request
            .turns
            .iter()
            .map(|message| (message.role, message.content.iter().map(digest).collect::<Vec<_>>()));
        let asked =
            (messages.collect::<Vec<_>>(), format!("{:?}", request.form), request.max_tokens, request.shared);
        let key = (&self.name, self.runtime.arithmetic(), self.temperature, self.seed, asked);
        // As JSON, because a reply leaves out the fields that it lacks and the cache's format cannot.
        let reply = self
            .cache
            .get_or("replies", &key, || Ok(serde_json::json!(self.answer(request)?).to_string()))?;
        serde_json::from_str(&reply).map_err(Error::failed)
    }
}
