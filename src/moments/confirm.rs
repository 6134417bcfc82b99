//! Has a strong vision model confirm the best sighted spans, and set their edges on numbered frames.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Located, Span};
use crate::geometry::spread;
use crate::grounding::{Context, NoError, VisualPrompt, no_usable_reply};
use crate::ids::FrameIndex;
use crate::llm::{Model, schema_of};
use crate::trace::NO_ANSWER;
use crate::{Error, Result};

const MOST_SPANS: usize = 12;
const FRAMES: usize = 12;

/// Both keys must be there: null says that the event is not, and a missing key says nothing.
#[derive(Deserialize, JsonSchema)]
struct Edges {
    #[serde(deserialize_with = "Option::deserialize")]
    first_frame: Option<FrameIndex>,
    #[serde(deserialize_with = "Option::deserialize")]
    last_frame: Option<FrameIndex>,
    #[serde(default, rename = "error")]
    #[schemars(skip)]
    _error: NoError,
}

/// Does nothing with a small model. What is settled before a failure stays so.
///
/// If the model gives no usable reply, the sighted spans that it has not confirmed are removed.
pub fn confirm(context: &Context, names: &[String], found: &mut [Located]) -> Result<()> {
    let Some(model) = context.judge.viewer() else { return Ok(()) };
    let mut sighted = Vec::new();
    for (name, Located { spans, .. }) in found.iter().enumerate() {
        sighted.extend((0..spans.len()).filter(|&at| !spans[at].heard).map(|at| (name, at)));
    }
    sighted.sort_by(|a, b| found[b.0].spans[b.1].score.total_cmp(&found[a.0].spans[a.1].score));
    let mut confirmed = Vec::new();
    for (name, at) in sighted.into_iter().take(MOST_SPANS) {
        let span = &mut found[name].spans[at];
        let seen = frames_of_event(context, model, &names[name], span).map_err(|error| match error {
            Error::Mistake(cause) => Error::Stopped(no_usable_reply(&cause)),
            other => other,
        });
        match seen {
            Ok(Some(frames)) => {
                ((span.start_s, span.end_s), span.score) =
                    (context.clip.times(&frames), 0.75 + span.score / 4.0);
                confirmed.push((name, at));
            }
            Ok(None) => span.score /= 10.0,
            Err(Error::Stopped(reason)) if reason.starts_with(NO_ANSWER) => {
                for (name, Located { spans, .. }) in found.iter_mut().enumerate() {
                    let all = std::mem::take(spans).into_iter().enumerate();
                    let kept = all.filter(|(at, span)| span.heard || confirmed.contains(&(name, *at)));
                    spans.extend(kept.map(|(_, span)| span));
                }
                return Err(Error::Stopped(reason));
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(())
}

/// The frames around `span` on which the model sees the event, if any.
fn frames_of_event(
    context: &Context,
    model: &dyn Model,
    name: &str,
    span: &Span,
) -> Result<Option<Range<usize>>> {
    let margin = (0.25 * (span.end_s - span.start_s)).max(0.5);
    let frames = spread(context.span(Some(span.start_s - margin), Some(span.end_s + margin))?, FRAMES);
    let question = context.client.prompts.render("ask/confirm", json!({ "name": name }))?;
    let asked = VisualPrompt::of(context, &frames)?.followed_by(question);
    let check = |edges: Edges| match (edges.first_frame, edges.last_frame) {
        (None, None) => Ok(None),
        (Some(first), Some(last)) if first <= last && frames.contains(&first) && frames.contains(&last) => {
            Ok(Some(first..last + 1))
        }
        _ => Err(context.client.mistake("bad_frames", json!({ "frames": frames }))),
    };
    context.client.insist(model, "confirm", vec![asked], schema_of::<Edges>(), check)
}
