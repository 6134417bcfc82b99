//! What the user may choose about a server.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{ApiKey, LocalServer};
use crate::{Error, Result};

/// The tokens of thinking that each effort allows under `--serve`. llama-server itself knows no efforts.
const THINKING_BUDGETS: [(&str, u32); 6] =
    [("none", 0), ("minimal", 128), ("low", 512), ("medium", 2048), ("high", 8192), ("xhigh", 16_384)];

/// Whether a model of this name was trained to point in the pixels that it sees, so that they must not be scaled.
pub fn points_in_pixels(model: &str) -> bool {
    ["claude", "qwen2.5-vl", "qwen2.5vl"].iter().any(|family| model.to_lowercase().contains(family))
}

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prices {
    pub prompt: f64,
    pub completion: f64,
}

#[derive(Clone)]
pub struct ServerSettings {
    /// As the user typed it. It may hold a secret, so record [`super::Server::origin`] instead.
    pub base_url: String,
    pub model: String,
    pub api_key: Option<ApiKey>,
    pub temperature: Option<f32>,
    pub seed: Option<u64>,
    /// A request with more images is thinned evenly.
    pub max_images: usize,
    /// A larger image is scaled down to this many pixels on its longer side.
    pub max_image_side: u32,
    /// Room added to each request's `max_tokens` at first.
    pub reasoning_tokens: u32,
    /// Room for reasoning and reply together, which then never grows.
    pub max_output_tokens: Option<u32>,
    pub reasoning_effort: Option<String>,
    /// The server at `base_url`, if it must be started before the first request.
    pub local: Option<Arc<LocalServer>>,
    /// For one attempt.
    pub timeout: Duration,
    /// For one call, with all of its attempts.
    pub deadline: Duration,
    /// The wait after the first failed attempt; later waits double.
    pub first_backoff: Duration,
    /// Used when the server reports no cost.
    pub prices: Option<Prices>,
    /// The template that tells the model a reply's `schema`.
    pub reply_form: String,
}

impl ServerSettings {
    pub fn new(base_url: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            base_url: base_url.into(),
            model: model.into(),
            api_key: None,
            temperature: None,
            seed: None,
            max_images: 32,
            max_image_side: 1024,
            // The least that OpenAI advises.
            reasoning_tokens: 25_000,
            max_output_tokens: None,
            reasoning_effort: None,
            local: None,
            timeout: Duration::from_secs(600),
            deadline: Duration::from_secs(1800),
            first_backoff: Duration::from_millis(500),
            prices: None,
            reply_form: include_str!("../../../prompts/reply_form.txt").to_owned(),
        }
    }

    /// `None` for an effort that has no budget.
    pub(super) fn thinking_budget(&self) -> Option<u32> {
        let effort = self.reasoning_effort.as_deref().unwrap_or("none");
        THINKING_BUDGETS.iter().find(|(name, _)| effort.eq_ignore_ascii_case(name)).map(|(_, tokens)| *tokens)
    }

    pub(super) fn check(&self) -> Result<()> {
        let is_amount = |number: f64| number.is_finite() && number >= 0.0;
        let fault = if self.model.trim().is_empty() {
            "the model's name is empty"
        } else if self.temperature.is_some_and(|temperature| !is_amount(temperature.into())) {
            "the temperature must be a number from 0 upwards"
        } else if self.max_images == 0 || self.max_image_side == 0 {
            "the limits on the number and size of images must be at least 1"
        } else if self.max_output_tokens == Some(0) {
            "--max-output-tokens must be at least 1"
        } else if self.local.is_some() && self.thinking_budget().is_none() {
            "with --serve, --reasoning-effort is none, minimal, low, medium, high or xhigh"
        } else if self.timeout.is_zero() || self.deadline.is_zero() || self.first_backoff.is_zero() {
            "the model server's timeout, deadline and back-off must be longer than 0 s"
        } else if self.prices.is_some_and(|prices| !is_amount(prices.prompt) || !is_amount(prices.completion))
        {
            "prices must be numbers from 0 upwards"
        } else {
            return Ok(());
        };
        Err(Error::input(fault))
    }
}

/// Leaves out the base URL, which may hold a secret.
impl fmt::Debug for ServerSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerSettings")
            .field("model", &self.model)
            .field("api_key", &self.api_key)
            .finish_non_exhaustive()
    }
}
