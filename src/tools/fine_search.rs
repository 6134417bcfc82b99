//! A dense look inside a span, for the frames that match a description.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Workspace;
use super::coarse_search::{BEHIND, MATCH};
use crate::Result;
use crate::agent::{Failure, Observation, Offer, Tool};
use crate::perception::spread;

const SAMPLES_A_SECOND: f64 = 4.0;
const SAMPLES: std::ops::RangeInclusive<usize> = 8..=120;

pub struct FineSearch;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    description: String,
    from_s: Option<f64>,
    to_s: Option<f64>,
}

#[async_trait]
impl<'a> Tool<Workspace<'a>> for FineSearch {
    const NAME: &'static str = "fine_search";
    type Arguments = Arguments;

    fn offer(&self, work: &Workspace<'a>) -> Option<Offer> {
        let (from_s, to_s) = work.lead();
        let arguments = json!({ "description": work.portrayal(), "from_s": from_s, "to_s": to_s });
        work.may_search(Self::NAME).then_some(Offer { reason: Self::NAME, arguments })
    }

    async fn call(&self, arguments: Arguments, work: &mut Workspace<'a>) -> Result<Observation, Failure> {
        let context = work.context;
        let (span, wanted) =
            (context.span(arguments.from_s, arguments.to_s)?, context.description(&arguments.description)?);
        let count =
            ((context.seconds(&span) * SAMPLES_A_SECOND) as usize).clamp(*SAMPLES.start(), *SAMPLES.end());
        let frames = spread(span, count);
        let scores: Vec<f32> = context
            .perception
            .index(context.video, &frames)?
            .iter()
            .map(|frame| frame.logit(&wanted))
            .collect();

        let best = (0..scores.len())
            .max_by(|&a, &b| scores[a].total_cmp(&scores[b]))
            .filter(|&best| scores[best] >= MATCH);
        let matching = best.map(|best| {
            let matches = |at: &usize| scores[*at] >= MATCH.max(scores[best] - BEHIND);
            let first = (0..best).rev().take_while(matches).last().unwrap_or(best);
            let last = (best..scores.len()).take_while(matches).last().unwrap_or(best);
            (frames[first]..frames[last] + 1, frames[best])
        });
        let found = matching.as_ref().map(|(run, best)| {
            let (from_s, to_s) = context.times(run);
            json!({ "first": run.start, "last": run.end - 1, "best": best, "from_s": from_s, "to_s": to_s })
        });
        work.searches.push((Self::NAME, matching.map(|(run, _)| run)));
        Ok(Observation::of(
            context.counsel.prompts,
            Self::NAME,
            json!({ "found": found, "frames": frames, "scores": scores }),
        )?)
    }
}
