//! Ranks the video's shots and windows for a description, from a few frames of each.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::context::Context;
use crate::context::temporal_search::{is_match, rank};
use crate::ids::FrameIndex;
use crate::judges::said_about;
use crate::llm::Model;
use crate::sight::{frames_showing, show_frames, telling_frames};

const MOST_MATCHES: usize = 4;
const MOST_RECORDED: usize = 500;
/// A vision model sees this many frames, from this many of the best windows.
const FRAMES_SHOWN: usize = 24;
const WINDOWS_SHOWN: usize = 8;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// In a few plain words.
    description: String,
    /// Have the vision model look at the frames, which is surer about actions and small things.
    #[serde(default)]
    look: bool,
}

/// Moves the windows in which a vision `model` sees the description to the front, and gives their count.
fn by_sight(
    context: &Context,
    model: &dyn Model,
    description: &str,
    ranked: &mut [(Range<FrameIndex>, f32)],
) -> Result<usize> {
    let (shown, mut frames) = (ranked.len().min(WINDOWS_SHOWN), Vec::new());
    for (window, _) in &ranked[..shown] {
        let each = FRAMES_SHOWN / shown;
        frames.extend(telling_frames(context, window, each / 2, each)?);
    }
    frames.sort_unstable();
    let seen = frames_showing(context, model, description, &frames)?;
    let is_seen = |(window, _): &(Range<FrameIndex>, f32)| seen.iter().any(|frame| window.contains(frame));
    ranked.sort_by_key(|entry| !is_seen(entry));
    Ok(ranked.iter().filter(|entry| is_seen(entry)).count())
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let (clip, description) = (&context.clip, &arguments.description);
    let mut ranked = rank(context, clip.windows(), &context.embedding(description)?)?;
    let matches = match context.judge.viewer() {
        Some(model) if arguments.look => by_sight(context, model, description, &mut ranked)?,
        _ => ranked.iter().take(MOST_MATCHES).filter(|(_, score)| is_match(*score, ranked[0].1)).count(),
    };
    let mut middles =
        Vec::from_iter(ranked[..matches].iter().map(|(window, _)| window.start.midpoint(window.end)));
    middles.sort_unstable();
    state.pictures = show_frames(context, &middles)?;
    let entries = ranked.iter().map(|(frames, score)| {
        let (from_s, to_s) = clip.times(frames);
        json!({ "from_s": from_s, "to_s": to_s, "score": score })
    });
    let windows = Vec::from_iter(entries.take(MOST_RECORDED));
    if matches > 0 {
        state.best_match = Some(ranked[0].0.clone());
    }
    let said =
        if state.has_called("audio") { said_about(context, &clip.range, description)? } else { Vec::new() };
    let said = said.into_iter().filter(|(_, shared)| *shared > 0).take(MOST_MATCHES).map(|(said, _)| said);
    Ok(json!({ "matches": windows[..matches], "said": Vec::from_iter(said), "windows": windows }))
}
