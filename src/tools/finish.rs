//! Ends the work, once the evidence for the claim is there.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::context::Context;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Claim {
    Found,
    Absent,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// "found" needs masks; "absent" needs identify to have picked nothing in the whole video.
    status: Claim,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let is_found = matches!(arguments.status, Claim::Found);
    if let Some(case) = state.objection(context, is_found) {
        return Err(context.client.mistake(case, json!({})));
    }
    (state.is_absent, state.has_ended) = (!is_found, true);
    Ok(Value::Null)
}
