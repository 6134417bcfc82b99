//! When what some words describe is on show: scored spans, grown from the best frames and refined to their edges.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Span;
use crate::Result;
use crate::calibration::temporal_search::LONG_S;
use crate::context::Context;
use crate::geometry::{highest, sigmoid, spread};
use crate::ids::FrameIndex;
use crate::kinds::Kind;
use crate::vision::Embedding;

/// In seconds: the first step between frames, the longest, and how closely an edge is found.
const STEP_S: f64 = 0.5;
const LONGEST_STEP_S: f64 = 8.0;
const EDGE_S: f64 = 0.1;
/// A span reaches as far as the match stays within this many logits of its peak.
const FALL: f32 = 3.0;
/// Weaker peaks are not followed up, unless there is no better.
const FAINT: f32 = -1.5;
/// For each description.
const MOST_SPANS: usize = 24;
/// In a long video, the runs looked into for each description: always the best few, and more while they match.
const RUNS: std::ops::Range<usize> = 4..48;

/// Frames' strengths for each of some descriptions, measured once each.
struct FrameScores<'a> {
    context: &'a Context,
    wanted: Vec<Embedding>,
    anything: Kind,
    known: BTreeMap<usize, Vec<f32>>,
}

impl FrameScores<'_> {
    /// The log-odds that a picture shows each. A raw logit sinks on poor footage, and the lead over the best
    /// plain noun soars on empty frames, so both count. So does losing to another description.
    fn strengths(&self, picture: &Embedding) -> Vec<f32> {
        let logits: Vec<f32> = self.wanted.iter().map(|wanted| picture.logit(wanted)).collect();
        let (plain, best) = (self.anything.best_logit(picture), highest(logits.iter().copied()));
        let strength =
            |logit: &f32| 0.5 * (logit + 6.0) + 0.5 * (logit - plain) - 0.3 * (best - logit).min(4.0);
        logits.iter().map(strength).collect()
    }

    fn measure(&mut self, mut frames: Vec<FrameIndex>) -> Result<()> {
        frames.retain(|frame| !self.known.contains_key(frame));
        frames.sort_unstable();
        frames.dedup();
        for (frame, picture) in frames.iter().zip(self.context.clip.embeddings(&frames)?) {
            self.known.insert(*frame, self.strengths(&picture));
        }
        Ok(())
    }

    fn at(&mut self, frame: FrameIndex, description: usize) -> Result<f32> {
        self.measure(vec![frame])?;
        Ok(self.known[&frame][description])
    }

    fn frames_in(&self, seconds: f64) -> usize {
        ((seconds * self.context.clip.video.rate()) as usize).max(1)
    }

    fn sample(&mut self, span: &Range<FrameIndex>) -> Result<()> {
        let (context, shots) = (self.context, &self.context.clip.shots);
        let mut frames = Vec::new();
        if self.context.clip.seconds(span) <= LONG_S {
            frames.extend(spread(span.clone(), (span.len() / self.frames_in(STEP_S)).max(8)));
            frames
                .extend(shots.iter().map(|shot| (shot.start + shot.end) / 2).filter(|at| span.contains(at)));
            frames.extend(context.clip.key_frames(span, 6)?);
        } else {
            let index = self.context.index(span)?;
            let strengths: Vec<_> = index.keys.iter().map(|(_, picture)| self.strengths(picture)).collect();
            for description in 0..self.wanted.len() {
                let strengths: Vec<f32> = strengths.iter().map(|each| each[description]).collect();
                // A run is only like its key, so the one that holds the key goes first, and then the longest.
                let worth = |(run, key): &(Range<usize>, usize)| {
                    (strengths[*key], run.contains(&index.keys[*key].0), run.len())
                };
                let mut runs: Vec<_> = index.runs.iter().collect();
                runs.sort_by(|a, b| worth(b).partial_cmp(&worth(a)).unwrap_or(std::cmp::Ordering::Equal));
                let matching = runs.iter().take_while(|run| worth(run).0 > FAINT).count();
                for (run, key) in runs.into_iter().take(matching.clamp(RUNS.start, RUNS.end)) {
                    let key = index.keys[*key].0;
                    frames.push(if run.contains(&key) { key } else { (run.start + run.end) / 2 });
                }
            }
        }
        self.measure(frames)
    }

    /// The last frame from `peak` towards `limit` that is at least `level`: by growing strides, then by halves.
    fn edge(&mut self, description: usize, peak: usize, limit: usize, level: f32) -> Result<usize> {
        let (mut inside, mut stride) = (peak, self.frames_in(STEP_S));
        let mut outside = loop {
            if inside == limit {
                return Ok(limit);
            }
            let far = if limit > inside {
                (inside + stride).min(limit)
            } else {
                inside.saturating_sub(stride).max(limit)
            };
            let between = self.known.range(inside.min(far)..=inside.max(far)).map(|(frame, _)| *frame);
            let next = between.filter(|&frame| frame != inside).min_by_key(|frame| frame.abs_diff(inside));
            let next = next.unwrap_or(far);
            if self.at(next, description)? < level {
                break next;
            }
            (inside, stride) = (next, (2 * stride).min(self.frames_in(LONGEST_STEP_S)));
        };
        while inside.abs_diff(outside) > self.frames_in(EDGE_S) {
            let middle = (inside + outside) / 2;
            *(if self.at(middle, description)? < level { &mut outside } else { &mut inside }) = middle;
        }
        Ok(inside)
    }

    fn spans(
        &mut self,
        description: usize,
        within: &Range<FrameIndex>,
        samples: &[usize],
    ) -> Result<Vec<Span>> {
        let mut peaks: Vec<(usize, f32)> =
            samples.iter().map(|at| (*at, self.known[at][description])).collect();
        peaks.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut found: Vec<(Range<usize>, f32)> = Vec::new();
        for (peak, strength) in peaks {
            if found.len() == MOST_SPANS || (strength < FAINT && !found.is_empty()) {
                break;
            } else if found.iter().any(|(run, _)| run.contains(&peak)) {
                continue;
            }
            let shot = self.context.clip.shots.iter().find(|shot| shot.contains(&peak)).unwrap_or(within);
            let ends = found.iter().map(|(run, _)| run.end).filter(|&end| end <= peak);
            let starts = found.iter().map(|(run, _)| run.start).filter(|&start| start > peak);
            let first = ends.fold(shot.start.max(within.start), usize::max);
            let last = starts.fold(shot.end.min(within.end), usize::min) - 1;
            let level = strength - FALL;
            let run =
                self.edge(description, peak, first, level)?..self.edge(description, peak, last, level)? + 1;
            // What touches a better span goes on with it if it is a match itself, and is otherwise its fringe.
            match found.iter_mut().find(|(better, _)| better.end == run.start || better.start == run.end) {
                Some((better, _)) if strength > 0.0 => {
                    *better = better.start.min(run.start)..better.end.max(run.end)
                }
                Some(_) => {}
                None => found.push((run, strength)),
            }
        }
        let span = |(run, strength): (Range<usize>, f32)| {
            let (start_s, end_s) = self.context.clip.times(&run);
            Span { start_s, end_s, score: sigmoid(strength), heard: false }
        };
        Ok(found.into_iter().map(span).collect())
    }
}

/// For each of some descriptions, the spans of `within` that show it, best first. The best is given however poor.
pub(super) fn sightings(
    context: &Context,
    within: &Range<FrameIndex>,
    wanted: &[&str],
) -> Result<Vec<Vec<Span>>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let wanted = wanted.iter().map(|words| context.kinds.describe(words)).collect::<Result<_>>()?;
    let mut scores =
        FrameScores { context, wanted, anything: context.kinds.kind("object")?, known: BTreeMap::new() };
    scores.sample(within)?;
    let samples: Vec<usize> = scores.known.keys().copied().collect();
    (0..scores.wanted.len()).map(|description| scores.spans(description, within, &samples)).collect()
}
