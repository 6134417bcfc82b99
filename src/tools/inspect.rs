//! Answers a question about the frames of a span, by looking at them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::answering::inspect;
use crate::grounding::Context;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    question: String,
    from_s: Option<f64>,
    to_s: Option<f64>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let (span, with_speech) = (context.span(arguments.from_s, arguments.to_s)?, state.has_called("audio"));
    match arguments.question.trim() {
        "" => Err(context.client.mistake("description", json!({}))),
        question => inspect(context, state.asked()?, question, &span, with_speech),
    }
}
