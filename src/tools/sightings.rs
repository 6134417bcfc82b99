//! When what some words describe is on show: scored spans, grown from the best frames and refined to their edges.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;

use super::Context;
use super::coarse_search::LONG_S;
use crate::Result;
use crate::geometry::{highest, sigmoid};
use crate::perception::{Embedding, Kind, spread};

const STEP_S: f64 = 0.5;
const LONGEST_STEP_S: f64 = 8.0;
const EDGE_S: f64 = 0.1;
/// A span reaches as far as the match stays within this many logits of its peak.
const FALL: f32 = 3.0;
/// Weaker peaks are not followed up, unless there is no better.
const FAINT: f32 = -1.5;
const MOST_SPANS: usize = 24;
/// In a long video, the runs looked into for each description: always the best few, and more while they match.
const RUNS: Range<usize> = 4..48;

#[derive(Clone, Debug, Serialize)]
pub struct Span {
    pub start_s: f64,
    pub end_s: f64,
    pub score: f32,
    pub heard: bool,
}

/// Frames' strengths for each of some descriptions, measured once each.
struct Gauge<'a> {
    context: &'a Context<'a>,
    wanted: Vec<Embedding>,
    anything: Kind,
    known: BTreeMap<usize, Vec<f32>>,
}

impl Gauge<'_> {
    /// The log-odds that a picture shows each. A raw logit sinks on poor footage, and the lead over the best
    /// plain noun soars on empty frames, so both count. So does losing to another description.
    fn strengths(&self, picture: &Embedding) -> Vec<f32> {
        let logits: Vec<f32> = self.wanted.iter().map(|words| picture.logit(words)).collect();
        let (plain, best) = (self.anything.best_logit(picture), highest(logits.iter().copied()));
        let strength =
            |logit: &f32| 0.5 * (logit + 6.0) + 0.5 * (logit - plain) - 0.3 * (best - logit).min(4.0);
        logits.iter().map(strength).collect()
    }

    fn measure(&mut self, mut frames: Vec<usize>) -> Result<()> {
        frames.retain(|frame| !self.known.contains_key(frame));
        frames.sort_unstable();
        frames.dedup();
        for (frame, picture) in frames.iter().zip(self.context.perception.index(self.context.video, &frames)?)
        {
            self.known.insert(*frame, self.strengths(&picture));
        }
        Ok(())
    }

    fn at(&mut self, frame: usize, description: usize) -> Result<f32> {
        self.measure(vec![frame])?;
        Ok(self.known[&frame][description])
    }

    fn frames_in(&self, seconds: f64) -> usize {
        ((seconds * self.context.video.rate()) as usize).max(1)
    }

    fn survey(&mut self, span: &Range<usize>) -> Result<()> {
        let Context { perception, video, range, shots, .. } = self.context;
        let mut frames = Vec::new();
        if self.context.seconds(span) <= LONG_S {
            frames.extend(spread(span.clone(), (span.len() / self.frames_in(STEP_S)).max(8)));
            frames
                .extend(shots.iter().map(|shot| (shot.start + shot.end) / 2).filter(|at| span.contains(at)));
            frames.extend(perception.key_frames(video, (range, span), 6)?);
        } else {
            let overview = self.context.overview(span)?;
            let strengths: Vec<_> =
                overview.keys.iter().map(|(_, picture)| self.strengths(picture)).collect();
            for description in 0..self.wanted.len() {
                let strengths: Vec<f32> = strengths.iter().map(|each| each[description]).collect();
                // A run is only like its key, so the one that holds the key goes first, and then the longest.
                let worth = |(run, key): &(Range<usize>, usize)| {
                    (strengths[*key], run.contains(&overview.keys[*key].0), run.len())
                };
                let mut runs: Vec<_> = overview.runs.iter().collect();
                runs.sort_by(|a, b| worth(b).partial_cmp(&worth(a)).unwrap_or(std::cmp::Ordering::Equal));
                let matching = runs.iter().take_while(|run| worth(run).0 > FAINT).count();
                for (run, key) in runs.into_iter().take(matching.clamp(RUNS.start, RUNS.end)) {
                    let key = overview.keys[*key].0;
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

    fn spans(&mut self, description: usize, within: &Range<usize>, samples: &[usize]) -> Result<Vec<Span>> {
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
            let shot = self.context.shots.iter().find(|shot| shot.contains(&peak)).unwrap_or(within);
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
            let (start_s, end_s) = self.context.times(&run);
            Span { start_s, end_s, score: sigmoid(strength), heard: false }
        };
        Ok(found.into_iter().map(span).collect())
    }
}

/// For each description, the spans of `within` that show it, best first. The best is given however poor.
pub fn sightings(
    context: &Context,
    within: &Range<usize>,
    descriptions: &[String],
) -> Result<Vec<Vec<Span>>> {
    let wanted =
        descriptions.iter().map(|words| context.perception.describe(words)).collect::<Result<_>>()?;
    let mut gauge =
        Gauge { context, wanted, anything: context.perception.kind("object")?, known: BTreeMap::new() };
    gauge.survey(within)?;
    let samples: Vec<usize> = gauge.known.keys().copied().collect();
    (0..descriptions.len()).map(|description| gauge.spans(description, within, &samples)).collect()
}
