//! A model back end that the library's caller supplies, in terms that owe nothing to the rest of the crate.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::server::{jpeg, portable, split_thoughts};
use super::{Form, LanguageModel, Message, Part, Reply, Request, Role, Tokens};
use crate::Result;
use crate::progress::Progress;

/// A language model of your own, for [`Engine::with_model`](crate::Engine::with_model).
pub trait Model: Send + Sync {
    /// What traces call it.
    fn name(&self) -> &str;

    /// May block. An `Err` ends the task; a wrong or malformed reply is `Ok`, and the model is told of it.
    fn reply(&self, prompt: &Prompt) -> Result<Response>;
}

/// What a [`Model`] is asked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Prompt {
    /// The whole conversation. Only the first turn can be the system's.
    pub turns: Vec<Turn>,
    /// The JSON Schema that the reply must fit, for a model that can be held to one. The last turn tells it too.
    pub schema: Option<Value>,
    /// Room for the reply, without any reasoning.
    pub max_tokens: u32,
}

/// One message of a [`Prompt`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Turn {
    pub role: Role,
    pub content: Vec<Content>,
}

/// One part of a [`Turn`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Content {
    Text(String),
    Jpeg(Vec<u8>),
    /// Only where the settings say that the model hears.
    Wav(Vec<u8>),
}

/// What a [`Model`] answers. Counts that are `None` are unknown, and no budget limits them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Response {
    pub text: String,
    /// The reply ran out of room.
    pub truncated: bool,
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Response {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

pub struct Own {
    pub model: Arc<dyn Model>,
    pub reply_form: String,
    pub progress: Progress,
}

fn turn(Message { role, parts }: Message) -> Result<Turn> {
    let mut content = Vec::new();
    for part in parts {
        match part {
            Part::Text(text) => content.push(Content::Text(text)),
            Part::Sound(wav) => content.push(Content::Wav(wav.to_vec())),
            Part::Image { label, picture } => {
                content.extend([Content::Text(label), Content::Jpeg(jpeg(&picture)?)])
            }
        }
    }
    Ok(Turn { role, content })
}

#[async_trait]
impl LanguageModel for Own {
    fn name(&self) -> &str {
        self.model.name()
    }

    async fn reply(&self, request: &Request) -> Result<Reply> {
        let Request { messages, form, max_tokens, .. } = portable(request, &self.reply_form)?;
        let schema = if let Form::Json(schema) = form { Some(schema) } else { None };
        let prompt =
            Prompt { turns: messages.into_iter().map(turn).collect::<Result<_>>()?, schema, max_tokens };
        let model = self.model.clone();
        let Response { text, truncated, prompt_tokens, completion_tokens, cost_usd } =
            self.progress.aside(move || model.reply(&prompt)).await?;
        let (thoughts, text) = split_thoughts(&text);
        let reasoning = (!thoughts.is_empty()).then(|| thoughts.join("\n\n"));
        let tokens = Tokens { prompt_tokens, completion_tokens, cost_usd };
        Ok(Reply { text, reasoning, truncated, tokens, ..Reply::default() })
    }
}
