//! Ranks the video's shots and windows for a description, from a few frames of each.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::grounding::temporal_search::{is_match, rank};
use crate::grounding::{Context, said_about};

const MOST_MATCHES: usize = 4;
const MOST_RECORDED: usize = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    description: String,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let (clip, description) = (&context.clip, &arguments.description);
    let ranked = rank(context, clip.windows(), &context.embedding(description)?)?;
    let entries = ranked.iter().map(|(frames, score)| {
        let (from_s, to_s) = clip.times(frames);
        json!({ "from_s": from_s, "to_s": to_s, "score": score })
    });
    let windows = Vec::from_iter(entries.take(MOST_RECORDED));
    let matches = ranked.iter().take(MOST_MATCHES).filter(|(_, score)| is_match(*score, ranked[0].1)).count();
    if matches > 0 {
        state.best_match = Some(ranked[0].0.clone());
    }
    let said =
        if state.has_called("audio") { said_about(context, &clip.range, description)? } else { Vec::new() };
    let said = said.into_iter().filter(|(_, shared)| *shared > 0).take(MOST_MATCHES).map(|(said, _)| said);
    Ok(json!({ "matches": windows[..matches], "said": Vec::from_iter(said), "windows": windows }))
}
