//! Ranks the video's shots and windows for a description, from a few frames of each.

use std::ops::Range;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Context, Workspace};
use crate::Result;
use crate::agent::{Failure, Observation, Offer, Tool};
use crate::geometry::highest;
use crate::perception::{Embedding, spread};

const SECONDS_A_SAMPLE: f64 = 3.0;
const LEAST_SAMPLES: usize = 3;
const MOST_MATCHES: usize = 4;
/// A whole frame whose logit is lower shows nothing like the description.
pub const MATCH: f32 = -9.0;
/// Matches this many logits behind the best are not mentioned.
pub const BEHIND: f32 = 2.5;

pub struct CoarseSearch;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    description: String,
}

/// The windows with their best frame's logit, best first.
pub fn rank(
    context: &Context,
    windows: Vec<Range<usize>>,
    wanted: &Embedding,
) -> Result<Vec<(Range<usize>, f32)>> {
    let samples = |window: &Range<usize>| {
        let count = ((context.seconds(window) / SECONDS_A_SAMPLE) as usize).max(LEAST_SAMPLES);
        // The middles of equal parts: the frames beside a cut are often blurred or faded.
        spread(window.clone(), 2 * count + 1).into_iter().skip(usize::from(window.len() > 1)).step_by(2)
    };
    let frames: Vec<usize> = windows.iter().flat_map(samples).collect();
    let embeddings = context.perception.index(context.video, &frames)?;
    let best = |window: Range<usize>| {
        let inside = frames.partition_point(|&frame| frame < window.start)
            ..frames.partition_point(|&frame| frame < window.end);
        (window, highest(embeddings[inside].iter().map(|frame| frame.logit(wanted))))
    };
    let mut ranked: Vec<_> = windows.into_iter().map(best).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(ranked)
}

#[async_trait]
impl<'a> Tool<Workspace<'a>> for CoarseSearch {
    const NAME: &'static str = "coarse_search";
    type Arguments = Arguments;

    fn offer(&self, work: &Workspace<'a>) -> Option<Offer> {
        work.may_search(Self::NAME)
            .then(|| Offer { reason: Self::NAME, arguments: json!({ "description": work.portrayal() }) })
    }

    async fn call(&self, arguments: Arguments, work: &mut Workspace<'a>) -> Result<Observation, Failure> {
        let context = work.context;
        let ranked = rank(context, context.windows(), &context.description(&arguments.description)?)?;
        let least = MATCH.max(ranked[0].1 - BEHIND);
        let entry = |(frames, score): &(Range<usize>, f32)| {
            let (from_s, to_s) = context.times(frames);
            json!({ "from_s": from_s, "to_s": to_s, "score": score })
        };
        let matches: Vec<_> =
            ranked.iter().take(MOST_MATCHES).filter(|(_, score)| *score >= least).map(entry).collect();
        work.searches.push((Self::NAME, (!matches.is_empty()).then(|| ranked[0].0.clone())));
        let data = json!({ "matches": matches, "windows": ranked.iter().map(entry).collect::<Vec<_>>() });
        Ok(Observation::of(context.counsel.prompts, Self::NAME, data)?)
    }
}
