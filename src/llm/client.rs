//! The one way to a language model: within the budget, and on the record.

use std::sync::Arc;
use std::time::Instant;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::budget::tokens_of;
use super::{Budget, Content, Model, Prompt, Response, Role, Turn, json_in};
use crate::progress::block_on;
use crate::prompts::Prompts;
use crate::trace::{Event, NO_ANSWER, Shown, Trace, Usage};
use crate::{Error, Result};

/// How often a model is asked for one reply.
pub const ATTEMPTS: usize = 3;
const JSON_TOKENS: u32 = 1024;

#[derive(Clone)]
pub struct ModelClient {
    pub trace: Trace,
    pub prompts: Arc<Prompts>,
    pub budget: Budget,
}

/// A type's schema as strict servers want it: inline, with every property required and no other allowed.
pub fn schema_of<T: JsonSchema>() -> Value {
    let strict = RecursiveTransform(|schema: &mut schemars::Schema| {
        for key in ["title", "format", "default"] {
            schema.remove(key);
        }
        if let Some(Value::Object(properties)) = schema.get("properties") {
            schema.insert("required".into(), properties.keys().cloned().collect());
            schema.insert("additionalProperties".into(), false.into());
        }
    });
    let settings = SchemaSettings::draft07().with_transform(strict).with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    // The comments on fields are written for models, and that on the type for programmers.
    schema.remove("description");
    schema.to_value()
}

impl ModelClient {
    /// One case of a template that holds several.
    pub fn phrase(&self, template: &str, case: &str, mut values: Value) -> Result<String> {
        values["case"] = case.into();
        self.prompts.render(template, values)
    }

    /// A case of `prompts/mistakes.txt`.
    pub fn mistake(&self, case: &str, values: Value) -> Error {
        self.phrase("mistakes", case, values).map_or_else(|error| error, Error::Mistake)
    }

    /// A reply that was refused, filtered or all reasoning stops the work: asking again would only cost more.
    pub fn ask(&self, model: &dyn Model, purpose: &str, request: &Prompt) -> Result<Response> {
        let (time_left, started) = (self.budget.allow_call(&self.trace)?, Instant::now());
        let timed = async { tokio::time::timeout(time_left, model.reply_async(request)).await };
        let reply = block_on(async { timed.await.map_err(|_| self.budget.out_of_time())? })?;
        let Response { prompt_tokens, completion_tokens, cost_usd, .. } = reply;
        let usage = Usage {
            calls: 1,
            prompt_tokens,
            completion_tokens,
            cost_usd,
            seconds: started.elapsed().as_secs_f64(),
        };
        let (purpose, model) = (purpose.to_owned(), model.name().to_owned());
        self.trace.record(Event::ModelCall {
            purpose,
            model,
            request: self.shown(request)?,
            reply: json!(reply),
            usage,
        })?;
        self.trace.budget_tokens(tokens_of(request, &reply));
        let is_cut_off = request.schema.is_some() && reply.truncated && reply.text.is_empty();
        match reply.failure.as_deref().or(is_cut_off.then_some("it ran out of room before its reply began")) {
            Some(cause) => Err(Error::Stopped(format!("{NO_ANSWER}: {cause}"))),
            None => Ok(reply),
        }
    }

    /// A reply that is not a `T` is a mistake.
    pub fn read<T: DeserializeOwned>(&self, reply: &Response) -> Result<T> {
        let parsed = serde_json::from_str(json_in(&reply.text).unwrap_or(&reply.text));
        parsed.map_err(|cause| match reply.truncated {
            true => self.mistake("cut_short", json!({})),
            false => self.mistake("malformed", json!({ "cause": cause.to_string() })),
        })
    }

    /// Asks for a `T` that `check` accepts, telling the model of its mistakes a few times before giving up.
    pub fn insist<T: DeserializeOwned, U>(
        &self,
        model: &dyn Model,
        purpose: &str,
        messages: Vec<Turn>,
        schema: Value,
        check: impl Fn(T) -> Result<U>,
    ) -> Result<U> {
        let mut request = Prompt::json(messages, schema, JSON_TOKENS);
        for _ in 1..ATTEMPTS {
            let reply = self.ask(model, purpose, &request)?;
            match self.read(&reply).and_then(&check) {
                Err(Error::Mistake(mistake)) => {
                    let said = (!reply.text.is_empty()).then(|| Turn::text(Role::Assistant, reply.text));
                    request.turns.extend(said.into_iter().chain([Turn::text(Role::User, mistake)]));
                }
                settled => return settled,
            }
        }
        self.read(&self.ask(model, purpose, &request)?).and_then(check)
    }

    fn shown(&self, request: &Prompt) -> Result<Vec<Shown>> {
        let mut shown: Vec<Shown> = Vec::new();
        for turn in &request.turns {
            let part = |text| Shown { role: format!("{:?}", turn.role).to_lowercase(), text, image: None };
            for content in &turn.content {
                match content {
                    Content::Text(text) => shown.push(part(text.clone())),
                    Content::Wav(wav) => shown.push(part(format!("[sound: {}]", self.trace.store(wav)?))),
                    Content::Jpeg(jpeg) => {
                        let label = shown.pop().unwrap_or_else(|| part(String::new()));
                        shown.push(Shown { image: Some(self.trace.store(jpeg)?), ..label });
                    }
                }
            }
        }
        Ok(shown)
    }
}
