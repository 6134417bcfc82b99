//! Finds when each of some things is seen or heard.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::agent::State;
use crate::answers::locate;
use crate::context::Context;

const MOST_DESCRIPTIONS: usize = 40;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// Each an action, a thing or a sound, in a few plain words.
    descriptions: Vec<String>,
    /// In seconds; null for the start of the video.
    from_s: Option<f64>,
    /// In seconds; null for the end of the video.
    to_s: Option<f64>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let things = &arguments.descriptions[..arguments.descriptions.len().min(MOST_DESCRIPTIONS)];
    let (table, asked) = state.asked_of_table()?;
    let (data, frames) =
        locate(context, table, asked, things, &context.span(arguments.from_s, arguments.to_s)?)?;
    state.best_match = frames.or(state.best_match.take());
    Ok(data)
}
