//! Has a strong vision model confirm the best sighted spans, and set their edges on numbered frames.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::exhibit::Exhibit;
use super::{Context, Eyes, Span};
use crate::Result;
use crate::agent::{Failure, schema_of};
use crate::perception::spread;

const MOST_SPANS: usize = 12;
const FRAMES: usize = 12;

#[derive(Deserialize, JsonSchema)]
struct Edges {
    first_frame: Option<usize>,
    last_frame: Option<usize>,
}

/// Does nothing with a small model. What is settled before a failure stays so.
pub async fn confirm(
    context: &Context<'_>,
    names: &[String],
    found: &mut [Vec<Span>],
) -> Result<(), Failure> {
    let Eyes::Strong(model) = context.eyes else { return Ok(()) };
    let named =
        names.iter().zip(found).flat_map(|(name, spans)| spans.iter_mut().map(move |span| (name, span)));
    let mut sighted: Vec<(&String, &mut Span)> = named.filter(|(_, span)| !span.heard).collect();
    sighted.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
    for (name, span) in sighted.into_iter().take(MOST_SPANS) {
        let margin = (0.25 * (span.end_s - span.start_s)).max(0.5);
        let frames = spread(context.span(Some(span.start_s - margin), Some(span.end_s + margin))?, FRAMES);
        let question = context.counsel.prompts.render("ask/confirm", json!({ "name": name }))?;
        let asked = Exhibit::of(context, &frames)?.followed_by(question);
        let check = |edges: Edges| match edges.first_frame.zip(edges.last_frame) {
            Some((first, last)) if first > last || !frames.contains(&first) || !frames.contains(&last) => {
                Err(context.counsel.mistake("bad_frames", json!({ "frames": frames })))
            }
            edges => Ok(edges),
        };
        match context.counsel.insist(model, "confirm", vec![asked], schema_of::<Edges>(), check).await? {
            Some((first, last)) => {
                ((span.start_s, span.end_s), span.score) =
                    (context.times(&(first..last + 1)), 0.75 + span.score / 4.0);
            }
            None => span.score /= 10.0,
        }
    }
    Ok(())
}
