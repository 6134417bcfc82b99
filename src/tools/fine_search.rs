//! A dense look inside a span, for the frames that match a description.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::context::Context;
use crate::context::temporal_search::dense;
use crate::geometry::spread;
use crate::ids::FrameIndex;
use crate::llm::Model;
use crate::sight::{frames_showing, show_frames, telling_frames};

const FRAMES_SHOWN: usize = 24;
const FRAMES_OBSERVED: usize = 4;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// In a few plain words.
    description: String,
    /// In seconds; null for the start of the video.
    from_s: Option<f64>,
    /// In seconds; null for the end of the video.
    to_s: Option<f64>,
    /// Have the vision model look at the frames, which is surer about actions and small things.
    #[serde(default)]
    look: bool,
}

/// The same data as the embeddings give, by the word of a vision `model`.
fn by_sight(
    context: &Context,
    state: &mut State,
    model: &dyn Model,
    description: &str,
    span: &Range<FrameIndex>,
) -> Result<Value> {
    let frames = match span.len() {
        ..=FRAMES_SHOWN => span.clone().collect(),
        _ => telling_frames(context, span, FRAMES_SHOWN / 3, FRAMES_SHOWN)?,
    };
    let seen = frames_showing(context, model, description, &frames)?;
    let found = seen
        .first()
        .zip(seen.last())
        .map(|(&first, &last)| found(context, state, first..last + 1, seen[seen.len() / 2]));
    let scores = Vec::from_iter(frames.iter().map(|frame| f32::from(seen.contains(frame))));
    Ok(json!({ "frames": frames, "scores": scores, "found": found.transpose()? }))
}

/// Keeps the matching `run` of frames, and shows it to a planner that can see.
fn found(context: &Context, state: &mut State, run: Range<FrameIndex>, best: FrameIndex) -> Result<Value> {
    state.pictures = show_frames(context, &spread(run.clone(), FRAMES_OBSERVED))?;
    let (from_s, to_s) = context.clip.times(state.best_match.insert(run.clone()));
    Ok(json!({ "first": run.start, "last": run.end - 1, "best": best, "from_s": from_s, "to_s": to_s }))
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let span = context.span(arguments.from_s, arguments.to_s)?;
    if let (Some(model), true) = (context.judge.viewer(), arguments.look) {
        return by_sight(context, state, model, &arguments.description, &span);
    }
    let seen = dense(context, span, &context.embedding(&arguments.description)?)?;
    let mut data = json!(seen);
    data["found"] = json!(seen.matching.map(|(run, best)| found(context, state, run, best)).transpose()?);
    Ok(data)
}
