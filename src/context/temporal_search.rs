//! Finds the times that match a description: among windows from a few frames of each, and densely within a span.

use std::ops::Range;

use serde::Serialize;

use super::task::Context;
use crate::Result;
use crate::calibration::temporal_search::*;
use crate::geometry::{highest, spread};
use crate::ids::FrameIndex;
use crate::instances::VideoIndex;
use crate::vision::Embedding;

/// The windows, which are in order, with their best frame's logit, best first.
pub fn rank(
    context: &Context,
    windows: Vec<Range<usize>>,
    wanted: &Embedding,
) -> Result<Vec<(Range<usize>, f32)>> {
    let by_score = |a: &(Range<usize>, f32), b: &(Range<usize>, f32)| b.1.total_cmp(&a.1);
    let whole = windows.first().map_or(0, |first| first.start)..windows.last().map_or(0, |last| last.end);
    let mut ranked: Vec<(Range<usize>, f32)> = Vec::new();
    if context.clip.seconds(&whole) <= LONG_S {
        let samples = |window: &Range<usize>| {
            let count = ((context.clip.seconds(window) / SECONDS_A_SAMPLE) as usize).max(LEAST_SAMPLES);
            // The middles of equal parts: the frames beside a cut are often blurred or faded.
            spread(window.clone(), 2 * count + 1).into_iter().skip(usize::from(window.len() > 1)).step_by(2)
        };
        let frames: Vec<FrameIndex> = windows.iter().flat_map(samples).collect();
        let pictures = context.clip.embeddings(&frames)?;
        for window in windows {
            let inside = frames.iter().zip(&pictures).filter(|(frame, _)| window.contains(frame));
            let score = highest(inside.map(|(_, picture)| picture.logit(wanted)));
            ranked.push((window, score));
        }
    } else {
        let VideoIndex { keys, runs } = context.index(&whole)?;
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
            let frames = context.clip.key_frames(window, LEAST_SAMPLES)?;
            *score = highest(context.clip.embeddings(&frames)?.iter().map(|picture| picture.logit(wanted)));
        }
    }
    ranked.sort_by(by_score);
    Ok(ranked)
}

/// Whether a `score` is a match beside the `best` one.
pub fn is_match(score: f32, best: f32) -> bool {
    score >= MATCH.max(best - BEHIND)
}

/// What a dense search saw.
#[derive(Serialize)]
pub struct Dense {
    pub frames: Vec<FrameIndex>,
    pub scores: Vec<f32>,
    /// The run of matching frames around the best, and the best.
    #[serde(skip)]
    pub matching: Option<(Range<usize>, usize)>,
}

pub fn dense(context: &Context, span: Range<FrameIndex>, wanted: &Embedding) -> Result<Dense> {
    let count = (context.clip.seconds(&span) * DENSE_RATE) as usize;
    let frames = spread(span, count.clamp(*DENSE_SAMPLES.start(), *DENSE_SAMPLES.end()));
    let scores: Vec<f32> =
        context.clip.embeddings(&frames)?.iter().map(|frame| frame.logit(wanted)).collect();
    let best = (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    let matching = best.filter(|&best| scores[best] >= MATCH).map(|best| {
        let matches = |at: &usize| is_match(scores[*at], scores[best]);
        let first = (0..best).rev().take_while(matches).last().unwrap_or(best);
        let last = (best..scores.len()).take_while(matches).last().unwrap_or(best);
        (frames[first]..frames[last] + 1, frames[best])
    });
    Ok(Dense { frames, scores, matching })
}
