//! Tests claims about one thing, or the camera, against its track.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::agent::State;
use crate::answers::describe;
use crate::context::Context;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// Such as: all "hens" | moving
    selector: String,
    /// Each a selector, such as: one "it" | goes left
    #[serde(default)]
    claims: Vec<String>,
    /// In seconds; null for the start of the video.
    from_s: Option<f64>,
    /// In seconds; null for the end of the video.
    to_s: Option<f64>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let claims = arguments.claims.iter().map(|claim| context.selector(claim)).collect::<Result<Vec<_>>>()?;
    let (selector, span) =
        (context.selector(&arguments.selector)?, context.span(arguments.from_s, arguments.to_s)?);
    let (table, asked) = state.asked_of_table()?;
    describe(context, table, asked, &selector, &claims, &span)
}
