//! Counts things by tracking them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::agent::State;
use crate::answers::count;
use crate::context::Context;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// In a few plain words.
    description: String,
    /// Such as: all "hens" | moving
    selector: String,
    /// In seconds; null for the start of the video.
    from_s: Option<f64>,
    /// In seconds; null for the end of the video.
    to_s: Option<f64>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let (selector, span) =
        (context.selector(&arguments.selector)?, context.span(arguments.from_s, arguments.to_s)?);
    let (table, asked) = state.asked_of_table()?;
    count(context, table, asked, &selector, &arguments.description, &span)
}
