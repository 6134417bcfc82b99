//! Tracks the candidates in a span and picks those that the sentence means.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::grounding::{Context, identify, record};
use crate::ids::CandidateId;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    from_s: Option<f64>,
    to_s: Option<f64>,
    selector: Option<String>,
    #[serde(default)]
    rule_out: Vec<CandidateId>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let span = context.span(arguments.from_s, arguments.to_s)?;
    state.check_known(context, &arguments.rule_out)?;
    if let Some(text) = arguments.selector.filter(|text| !text.trim().is_empty()) {
        state.selector = context.selector(&text)?;
    }
    let verdict = identify(context, &mut state.candidates, &state.selector, &span, arguments.rule_out)?;
    Ok(json!(record(context, &state.candidates, state.verdict.insert(verdict))?))
}
