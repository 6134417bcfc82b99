//! Makes the final masks for chosen candidates, and checks them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::grounding::{Context, doubts, make_masks};
use crate::ids::CandidateId;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    numbers: Vec<CandidateId>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let (mut numbers, mut named) = (arguments.numbers, std::collections::HashSet::new());
    state.check_known(context, &numbers)?;
    numbers.retain(|number| named.insert(*number));
    if numbers.is_empty() {
        return Err(context.client.mistake("no_numbers", json!({})));
    }
    let (picks, made) =
        (state.picks(), make_masks(context, &mut state.candidates, &state.selector, &numbers)?);
    // The masks are kept even if a budget ends the work at their check.
    let made = state.segmented.insert(made);
    made.doubts = doubts(context, &state.candidates, made, &picks)?;

    let objects = made.candidates.iter().zip(&made.seen).map(|(number, frames)| {
        let shots = context.clip.shots.iter().filter(|shot| frames.iter().any(|frame| shot.contains(frame)));
        json!({ "number": number, "frames": frames.len(), "shots": shots.count() })
    });
    let doubts = made
        .doubts
        .iter()
        .map(|(object, reason)| json!({ "number": made.candidates[*object], "reason": reason }));
    Ok(json!({ "objects": Vec::from_iter(objects), "doubts": Vec::from_iter(doubts) }))
}
