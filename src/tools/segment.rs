//! Makes the final masks for chosen candidates, and checks them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::context::Context;
use crate::ids::CandidateId;
use crate::judges::record;
use crate::masks::{check_masks, make_masks, pick_masked};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// Every candidate that is to be masked.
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
    let checked = check_masks(context, &mut state.candidates, &state.selector, made, &picks);
    let mut data = json!({});
    if context.judge.viewer().is_some() && made.candidates != picks {
        let verdict = state.verdict.get_or_insert_default();
        pick_masked(context, verdict, &made.candidates, &state.selector.0[0].subject)?;
        verdict.confidence = made.confidence;
        // `fix` and the page need the tracks of candidates that `identify` never saw.
        data["candidates"] = json!(record(context, &state.candidates, verdict)?.candidates);
    }
    state.pictures = checked?;

    let objects = made.candidates.iter().zip(&made.seen).map(|(number, frames)| {
        let shots = context.clip.shots.iter().filter(|shot| frames.iter().any(|frame| shot.contains(frame)));
        json!({ "number": number, "frames": frames.len(), "shots": shots.count() })
    });
    let doubts = made
        .doubts
        .iter()
        .map(|(object, reason)| json!({ "number": made.candidates[*object], "reason": reason }));
    (data["objects"], data["doubts"]) = (objects.collect(), doubts.collect());
    Ok(data)
}
