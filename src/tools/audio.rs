//! A timeline of what is heard: sounds with their levels and sides, and speech as text.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::agent::State;
use crate::context::Context;
use crate::judges::listen;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// In seconds; null for the start of the video.
    from_s: Option<f64>,
    /// In seconds; null for the end of the video.
    to_s: Option<f64>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    listen(context, &context.span(arguments.from_s, arguments.to_s)?, state.selector.quotes_speech())
}
