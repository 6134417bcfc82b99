//! A temporal search by a strong vision model: which of some numbered frames show a description.

use std::collections::BTreeSet;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::judgement::NoError;
use super::visual_prompt::VisualPrompt;
use crate::context::Context;
use crate::geometry::spread;
use crate::ids::FrameIndex;
use crate::llm::{Model, schema_of};
use crate::{Error, Result};

#[derive(Deserialize, JsonSchema)]
struct Reply {
    frames: Vec<FrameIndex>,
    #[serde(default, rename = "error")]
    #[schemars(skip)]
    _error: NoError,
}

/// Up to `count` frames of `span`: the `odd` ones that differ most, which a brief event is among, and evenly spread ones.
pub fn telling_frames(
    context: &Context,
    span: &Range<FrameIndex>,
    odd: usize,
    count: usize,
) -> Result<Vec<FrameIndex>> {
    let mut frames = BTreeSet::from_iter(context.clip.key_frames(span, odd)?);
    frames.extend(spread(span.clone(), count - frames.len()));
    Ok(frames.into_iter().collect())
}

/// Those of the `frames`, which rise, on which the model sees what is described.
pub fn frames_showing(
    context: &Context,
    model: &dyn Model,
    description: &str,
    frames: &[FrameIndex],
) -> Result<Vec<FrameIndex>> {
    let client = &context.client;
    if description.trim().is_empty() {
        return Err(client.mistake("description", json!({})));
    }
    let question = client.prompts.render("search", json!({ "description": description }))?;
    let asked = VisualPrompt::of(context, frames)?.followed_by(question);
    let check = |reply: Reply| match reply.frames.iter().all(|frame| frames.contains(frame)) {
        true => Ok(frames.iter().copied().filter(|frame| reply.frames.contains(frame)).collect()),
        false => Err(client.mistake("unshown_frame", json!({ "frames": frames }))),
    };
    match client.insist(model, "search", vec![asked], schema_of::<Reply>(), check) {
        Err(Error::Mistake(cause)) => Err(client.mistake("no_usable_reply", json!({ "cause": cause }))),
        seen => seen,
    }
}
