//! A client for any server that speaks OpenAI's chat completions, or something close to it.

mod address;
mod body;
mod call;
mod completion;
mod dialect;
mod key;
mod local;
mod log;
mod refusal;
mod room;
mod settings;
mod stream;
#[cfg(test)]
mod tests;
mod text;
mod transport;

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;

pub(super) use self::body::portable;
use self::dialect::Dialect;
pub use self::key::ApiKey;
use self::key::Secrets;
pub use self::local::{LocalServer, RECOMMENDED};
pub use self::settings::{Prices, ServerSettings, points_in_pixels};
pub use self::text::json_in;
pub(super) use self::text::split_thoughts;
use self::transport::Transport;
use super::{Model, Prompt, Response};
use crate::Result;
use crate::progress::{Progress, block_on};

/// One model on one server. Many tasks may call it at once, and they share what it learns.
pub struct Server {
    name: String,
    settings: ServerSettings,
    progress: Progress,
    transport: Transport,
    secrets: Secrets,
    dialect: Mutex<Dialect>,
    has_completed: AtomicBool,
    already_said: Mutex<HashSet<String>>,
}

impl Server {
    /// Checks the settings. Nothing is sent before the first request.
    pub fn new(settings: ServerSettings, progress: Progress) -> Result<Self> {
        settings.check()?;
        body::render_reply_form(&settings.reply_form, &serde_json::json!({}))?;
        let endpoint = address::endpoint(&settings.base_url)?;
        Ok(Self {
            name: settings.model.trim().to_owned(),
            secrets: Secrets::new(settings.api_key.as_ref(), &endpoint),
            transport: Transport::new(endpoint, settings.api_key.as_ref())?,
            dialect: Mutex::new(Dialect::hoped_for(&settings)),
            has_completed: AtomicBool::new(false),
            already_said: Mutex::default(),
            settings,
            progress,
        })
    }

    /// Scheme, host and port: the part of the address that is safe to show and record.
    pub fn origin(&self) -> String {
        self.transport.endpoint.origin().ascii_serialization()
    }

    fn dialect(&self) -> MutexGuard<'_, Dialect> {
        self.dialect.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn about(&self, what: &str) -> String {
        format!("the model server at {} {what}", self.origin())
    }

    fn say_once(&self, what: &str) {
        let is_new = self.already_said.lock().unwrap_or_else(PoisonError::into_inner).insert(what.to_owned());
        if is_new {
            self.progress.say(&self.about(what));
        }
    }
}

/// Reads `body` in every way that a server's response is read, and gives the reply if it is one.
#[cfg(test)]
pub fn read_response(body: &serde_json::Value) -> Option<Response> {
    for status in [400, 429] {
        refusal::Refusal::read(status, &Default::default(), body).objections();
    }
    completion::read(body, Some(Prices { prompt: 1.0, completion: 1.0 }))
}

#[async_trait]
impl Model for Server {
    fn name(&self) -> &str {
        &self.name
    }

    fn reply(&self, prompt: &Prompt) -> Result<Response> {
        block_on(self.reply_async(prompt))
    }

    async fn reply_async(&self, request: &Prompt) -> Result<Response> {
        if let Some(local) = self.settings.local.clone() {
            let (progress, timeout) = (self.progress.clone(), self.settings.timeout);
            self.progress.aside(move || local.start(timeout, &progress)).await?;
        }
        self.progress.unless_cancelled(self.call(request)).await
    }
}
