//! A dense look inside a span, for the frames that match a description.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::grounding::Context;
use crate::grounding::temporal_search::dense;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    description: String,
    from_s: Option<f64>,
    to_s: Option<f64>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let seen = dense(
        context,
        context.span(arguments.from_s, arguments.to_s)?,
        &context.embedding(&arguments.description)?,
    )?;
    let mut data = json!(seen);
    data["found"] = json!(seen.matching.map(|(run, best)| {
        let (from_s, to_s) = context.clip.times(state.best_match.insert(run.clone()));
        json!({ "first": run.start, "last": run.end - 1, "best": best, "from_s": from_s, "to_s": to_s })
    }));
    Ok(data)
}
