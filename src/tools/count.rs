//! Counts things by tracking them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::Result;
use crate::agent::State;
use crate::answering::count;
use crate::grounding::Context;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    description: String,
    selector: String,
    from_s: Option<f64>,
    to_s: Option<f64>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let (selector, span) =
        (context.selector(&arguments.selector)?, context.span(arguments.from_s, arguments.to_s)?);
    count(&Context { sentence: arguments.description, ..context.clone() }, state.asked()?, &selector, &span)
}
