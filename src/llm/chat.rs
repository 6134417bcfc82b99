//! What is asked of a language model, and what comes back.

use std::sync::Arc;

use async_trait::async_trait;
use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::Result;

/// A picture shown to a model.
pub type Picture = Arc<RgbImage>;

/// Who speaks in a conversation with a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    System,
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    /// The label goes before the picture: some servers fuse pictures that follow each other directly.
    Image {
        label: String,
        picture: Picture,
    },
    /// A WAV file.
    Sound(Arc<[u8]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: Role,
    pub parts: Vec<Part>,
}

impl Message {
    pub fn text(role: Role, text: impl Into<String>) -> Self {
        Self { role, parts: vec![Part::Text(text.into())] }
    }
}

/// The shape that a reply must have. A server may ignore it, so callers always check the reply.
#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// One JSON object that fits this schema.
    Json(serde_json::Value),
    /// One of these texts, each with the logarithm of its prior weight. A model that can is held to them.
    OneOf(Vec<(String, f32)>),
    /// "Yes" or "No". A model that can also tells how sure it is, in [`Reply::yes_log_odds`].
    YesNo,
    /// Any short text.
    Text,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub messages: Vec<Message>,
    pub form: Form,
    /// Room for the reply itself; a server's client adds room for reasoning.
    pub max_tokens: u32,
    /// How many leading messages other requests begin with too, so that work on them is worth keeping.
    pub shared: usize,
}

impl Request {
    pub fn new(messages: Vec<Message>, form: Form, max_tokens: u32) -> Self {
        Self { messages, form, max_tokens, shared: 0 }
    }
}

/// What one call used. `None` is unknown, which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// Without reasoning or code fences.
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// The reply ran out of room, so `text` is incomplete.
    #[serde(default)]
    pub truncated: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub yes_log_odds: Option<f32>,
    /// For [`Form::OneOf`], from a model that can tell: each text's logit where they first part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub option_logits: Vec<f32>,
    #[serde(flatten)]
    pub tokens: Tokens,
}

#[async_trait]
pub trait LanguageModel: Send + Sync {
    /// The model's name, as traces record it.
    fn name(&self) -> &str;

    /// An `Err` is a failure of the machinery. A reply that is wrong, malformed or cut short is `Ok`.
    async fn reply(&self, request: &Request) -> Result<Reply>;
}
