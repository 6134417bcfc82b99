//! What is asked of a language model, and what comes back.

use anyhow::Context;
use async_trait::async_trait;
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Result;

const JPEG_QUALITY: u8 = 90;

/// A language model. Pass one of your own to [`Engine::with_model`](crate::Engine::with_model).
#[async_trait]
pub trait Model: Send + Sync {
    /// What traces call it.
    fn name(&self) -> &str;

    /// May block. An `Err` ends the task; a wrong or malformed reply is `Ok`, and the model is told of it.
    fn reply(&self, prompt: &Prompt) -> Result<Response>;

    /// What the agent awaits, and drops when the task is cancelled or its time is up. Your own needs only `reply`.
    async fn reply_async(&self, prompt: &Prompt) -> Result<Response> {
        self.reply(prompt)
    }
}

/// Who speaks in a conversation with a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    System,
    User,
    Assistant,
}

/// One part of a [`Turn`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Content {
    Text(String),
    /// The text before it is its label.
    Jpeg(Vec<u8>),
    /// Only where the settings say that the model hears.
    Wav(Vec<u8>),
}

pub fn jpeg(picture: &RgbImage) -> Result<Vec<u8>> {
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY)
        .encode_image(picture)
        .context("encoding an image for a model")?;
    Ok(jpeg)
}

impl Content {
    /// A picture after its label: some servers fuse pictures that follow each other directly.
    pub(crate) fn picture(label: impl Into<String>, picture: &RgbImage) -> Result<[Self; 2]> {
        Ok([Self::Text(label.into()), Self::Jpeg(jpeg(picture)?)])
    }
}

/// One message of a [`Prompt`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Turn {
    pub role: Role,
    pub content: Vec<Content>,
}

impl Turn {
    pub(crate) fn text(role: Role, text: impl Into<String>) -> Self {
        Self { role, content: vec![Content::Text(text.into())] }
    }
}

/// The shape of a reply that has no schema. A server may ignore it, so callers always check the reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// One of these texts, each with the logarithm of its prior weight. A model that can is held to them.
    OneOf(Vec<(String, f32)>),
    /// "Yes" or "No". A model that can also tells how sure it is.
    YesNo,
    Text,
}

/// What a [`Model`] is asked.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prompt {
    /// The whole conversation. Only the first turn can be the system's.
    pub turns: Vec<Turn>,
    /// The JSON Schema that the reply must fit, for a model that can be held to one. The last turn tells it too.
    pub schema: Option<Value>,
    /// Room for the reply, without any reasoning.
    pub max_tokens: u32,
    pub(crate) form: Form,
    /// How many leading turns other prompts begin with too, so that work on them is worth keeping.
    pub(crate) shared: usize,
}

impl Prompt {
    pub(crate) fn new(turns: Vec<Turn>, form: Form, max_tokens: u32) -> Self {
        Self { turns, schema: None, max_tokens, form, shared: 0 }
    }

    pub(crate) fn json(turns: Vec<Turn>, schema: Value, max_tokens: u32) -> Self {
        Self { schema: Some(schema), ..Self::new(turns, Form::Text, max_tokens) }
    }
}

/// What a [`Model`] answers. Counts that are `None` are unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Response {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reasoning: Option<String>,
    /// The reply ran out of room.
    pub truncated: bool,
    /// Why there is no answer, where asking again would not bring one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure: Option<String>,
    /// The room that cut-off attempts used up, where the server did not count it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) uncounted_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) yes_log_odds: Option<f32>,
    /// For [`Form::OneOf`], from a model that can tell: each text's logit where they first part.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) option_logits: Vec<f32>,
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

impl Response {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}
