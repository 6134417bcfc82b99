//! Makes, mends or splits candidates by boxes and clicks, or removes them from some frames.

use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::context::Context;
use crate::sight::{Edits, show_candidates};

pub fn call(edits: Edits, context: &Context, state: &mut State) -> Result<Value> {
    let edits = edits.checked(context, &Vec::from_iter(state.candidates.ids()))?;
    if edits.is_empty() {
        return Err(context.client.mistake("no_edits", json!({})));
    }
    let edited = edits.apply(context, &mut state.candidates, state.segmented.as_ref())?;
    if state.segmented.as_ref().is_some_and(|made| made.is_outdated(&state.candidates)) {
        state.segmented = None;
    }
    let (picks, changed) = (state.picks(), Vec::from_iter(edited.changed));
    state.only_picks_changed = edited.added.is_empty()
        && edited.absorbed.is_empty()
        && edited.failed.is_empty()
        && changed.iter().all(|at| picks.contains(at));
    // What was looked through before did not hold the new objects, so it no longer shows that nothing is there.
    if let Some(verdict) = state.verdict.as_mut().filter(|_| !edited.added.is_empty() || !changed.is_empty())
    {
        verdict.whole &= !picks.is_empty();
    }
    let shown = [&edited.added[..], &changed].concat();
    state.pictures = show_candidates(context, &state.candidates, &shown, &context.clip.range)?;
    Ok(json!({ "changed": changed, "added": edited.added, "split": edited.split, "failed": edited.failed }))
}
