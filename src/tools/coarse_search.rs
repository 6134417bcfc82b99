//! Ranks the video's shots and windows for a description, from a few frames of each.

use std::ops::Range;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::audio::said_about;
use super::{Context, Workspace};
use crate::Result;
use crate::agent::{Failure, Observation, Offer, Tool};
use crate::geometry::highest;
use crate::perception::{Embedding, Overview, spread};

/// A longer video is searched through its index.
pub const LONG_S: f64 = 90.0;
/// So many of its best windows get a look at their own frames, since the index only has frames like theirs.
const CHECKED: usize = 8;
const SECONDS_A_SAMPLE: f64 = 3.0;
const LEAST_SAMPLES: usize = 3;
const MOST_MATCHES: usize = 4;
const MOST_RECORDED: usize = 500;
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

/// The windows, which are in order, with their best frame's logit, best first.
pub fn rank(
    context: &Context,
    windows: Vec<Range<usize>>,
    wanted: &Embedding,
) -> Result<Vec<(Range<usize>, f32)>> {
    let Context { perception, video, range, .. } = context;
    let by_score = |a: &(Range<usize>, f32), b: &(Range<usize>, f32)| b.1.total_cmp(&a.1);
    let whole = windows.first().map_or(0, |first| first.start)..windows.last().map_or(0, |last| last.end);
    let mut ranked: Vec<(Range<usize>, f32)> = Vec::new();
    if context.seconds(&whole) <= LONG_S {
        let samples = |window: &Range<usize>| {
            let count = ((context.seconds(window) / SECONDS_A_SAMPLE) as usize).max(LEAST_SAMPLES);
            // The middles of equal parts: the frames beside a cut are often blurred or faded.
            spread(window.clone(), 2 * count + 1).into_iter().skip(usize::from(window.len() > 1)).step_by(2)
        };
        let frames: Vec<usize> = windows.iter().flat_map(samples).collect();
        let pictures = perception.index(video, &frames)?;
        for window in windows {
            let inside = frames.iter().zip(&pictures).filter(|(frame, _)| window.contains(frame));
            let score = highest(inside.map(|(_, picture)| picture.logit(wanted)));
            ranked.push((window, score));
        }
    } else {
        let Overview { keys, runs } = context.overview(&whole)?;
        let logits: Vec<f32> = keys.iter().map(|(_, frame)| frame.logit(wanted)).collect();
        for window in windows {
            let inside = runs[runs.partition_point(|(run, _)| run.end <= window.start)..].iter();
            let inside = inside.take_while(|(run, _)| run.start < window.end);
            // The window that holds a key is surer than those that only resemble it.
            let score =
                highest(inside.map(|(_, key)| logits[*key] - f32::from(!window.contains(&keys[*key].0))));
            ranked.push((window, score));
        }
        ranked.sort_by(by_score);
        for (window, score) in ranked.iter_mut().take(CHECKED) {
            let frames = perception.key_frames(video, (range, window), LEAST_SAMPLES)?;
            *score = highest(perception.index(video, &frames)?.iter().map(|picture| picture.logit(wanted)));
        }
    }
    ranked.sort_by(by_score);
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
        let mut said = if work.has_listened {
            said_about(context, &context.range, &arguments.description)?
        } else {
            Vec::new()
        };
        said.retain(|(_, shared)| *shared > 0);
        let said: Vec<_> = said.into_iter().take(MOST_MATCHES).map(|(said, _)| said).collect();
        let data = json!({ "matches": matches, "said": said, "windows": ranked.iter().take(MOST_RECORDED).map(entry).collect::<Vec<_>>() });
        Ok(Observation::of(context.counsel.prompts, Self::NAME, data)?)
    }
}
