//! A model of the library's caller. It is asked as a server is, on a thread where it may block.

use std::sync::Arc;

use async_trait::async_trait;

use super::server::{portable, split_thoughts};
use super::{Model, Prompt, Response};
use crate::Result;
use crate::progress::{Progress, block_on};

pub struct Own {
    pub model: Arc<dyn Model>,
    pub reply_form: String,
    pub progress: Progress,
}

#[async_trait]
impl Model for Own {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn reply(&self, prompt: &Prompt) -> Result<Response> {
        block_on(self.reply_async(prompt))
    }

    async fn reply_async(&self, prompt: &Prompt) -> Result<Response> {
        let (model, prompt) = (self.model.clone(), portable(prompt, &self.reply_form)?);
        let response = self.progress.aside(move || model.reply(&prompt)).await?;
        let (thoughts, text) = split_thoughts(&response.text);
        Ok(Response { text, reasoning: (!thoughts.is_empty()).then(|| thoughts.join("\n\n")), ..response })
    }
}
