//! The one way to a language model: within the budget, and on the record.

use std::time::Instant;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Budget, Failure};
use crate::Result;
use crate::llm::{Form, LanguageModel, Message, Part, Reply, Request, Role, json_in};
use crate::prompts::Prompts;
use crate::trace::{Event, Shown, Trace, Usage};

const ATTEMPTS: usize = 3;
const JSON_TOKENS: u32 = 1024;

pub struct Counsel<'a> {
    pub trace: &'a Trace,
    pub prompts: &'a Prompts,
    pub budget: Budget,
}

/// A type's schema as strict servers want it: inline, with every property required and no other allowed.
pub fn schema_of<T: JsonSchema>() -> Value {
    let strict = RecursiveTransform(|schema: &mut schemars::Schema| {
        for key in ["title", "description", "format", "default"] {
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
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

impl Counsel<'_> {
    /// One case of a template that holds several.
    pub fn phrase(&self, template: &str, case: &str, mut values: Value) -> Result<String> {
        values["case"] = case.into();
        self.prompts.render(template, values)
    }

    /// A case of `prompts/mistakes.txt`.
    pub fn mistake(&self, case: &str, values: Value) -> Failure {
        self.phrase("mistakes", case, values).map_or_else(Failure::Fatal, Failure::Mistake)
    }

    pub async fn ask(
        &self,
        model: &dyn LanguageModel,
        purpose: &str,
        request: &Request,
    ) -> Result<Reply, Failure> {
        let (time_left, started) = (self.budget.allow_call(self.trace)?, Instant::now());
        let reply = tokio::time::timeout(time_left, model.reply(request))
            .await
            .map_err(|_| self.budget.out_of_time())??;
        let crate::llm::Tokens { prompt_tokens, completion_tokens, cost_usd } = reply.tokens;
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
        Ok(reply)
    }

    /// A reply that is not a `T` is a mistake.
    pub fn read<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T, Failure> {
        let parsed = serde_json::from_str(json_in(&reply.text).unwrap_or(&reply.text));
        parsed.map_err(|cause| match reply.truncated {
            true => self.mistake("cut_short", json!({})),
            false => self.mistake("malformed", json!({ "cause": cause.to_string() })),
        })
    }

    /// Asks for a `T` that `check` accepts, telling the model of its mistakes a few times before giving up.
    pub async fn insist<T: DeserializeOwned, U>(
        &self,
        model: &dyn LanguageModel,
        purpose: &str,
        messages: Vec<Message>,
        schema: Value,
        check: impl Fn(T) -> Result<U, Failure>,
    ) -> Result<U, Failure> {
        let mut request = Request::new(messages, Form::Json(schema), JSON_TOKENS);
        for _ in 1..ATTEMPTS {
            let reply = self.ask(model, purpose, &request).await?;
            match self.read(&reply).and_then(&check) {
                Err(Failure::Mistake(mistake)) => {
                    let said = (!reply.text.is_empty()).then(|| Message::text(Role::Assistant, reply.text));
                    request.messages.extend(said.into_iter().chain([Message::text(Role::User, mistake)]));
                }
                settled => return settled,
            }
        }
        self.read(&self.ask(model, purpose, &request).await?).and_then(check)
    }

    fn shown(&self, request: &Request) -> Result<Vec<Shown>> {
        let parts = request
            .messages
            .iter()
            .flat_map(|message| message.parts.iter().map(move |part| (message.role, part)));
        let shown = |(role, part): (Role, &Part)| {
            let (text, image) = match part {
                Part::Text(text) => (text.clone(), None),
                Part::Sound(wav) => (format!("[sound: {}]", self.trace.store(wav)?), None),
                Part::Image { label, picture } => (label.clone(), Some(self.trace.store_picture(picture)?)),
            };
            Ok(Shown { role: format!("{role:?}").to_lowercase(), text, image })
        };
        parts.map(shown).collect()
    }
}
