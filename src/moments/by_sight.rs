//! Has a strong vision model find when something happens. It looks over the whole range, then at each time that
//! it noted, and then at dense frames around that span's edges.

use std::collections::BTreeSet;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Span;
use super::locate::{Description, Located, Sense, Source, listen_and_look};
use crate::context::Context;
use crate::geometry::spread;
use crate::ids::FrameIndex;
use crate::llm::{Model, schema_of};
use crate::sight::{NoError, VisualPrompt, no_usable_reply};
use crate::trace::NO_ANSWER;
use crate::{Error, Result};

/// An overview has up to so many frames, and needs them no closer than the step.
const OVERVIEW_FRAMES: usize = 24;
const OVERVIEW_STEP_S: f64 = 0.5;
/// Frames further apart than this can miss an everyday action, so they cannot show that there is none.
const WIDEST_STEP_S: f64 = 2.0;
/// A longer range gets no more overviews than this, and so sparser frames.
const MOST_OVERVIEWS: usize = 10;
/// Beyond so many, the least likely spans keep the edges and score of the overview.
const MOST_REFINED: usize = 8;
const CLOSER_FRAMES: usize = 16;
/// At most at each edge, and between the two.
const EDGE_FRAMES: usize = 7;
const MIDDLE_FRAMES: usize = 4;
/// Of one span.
const MOST_LOOKS: usize = 5;
/// An edge is set once it is known to within so many seconds, or to this share of a longer span.
const PRECISION_S: f64 = 0.2;
const PRECISION_SHARE: f64 = 0.1;

#[derive(Deserialize, JsonSchema)]
struct Overview {
    // Without a bound, a small model can repeat itself until its room is spent.
    #[schemars(length(max = OVERVIEW_FRAMES / 2))]
    occurrences: Vec<Occurrence>,
    #[serde(default, rename = "error")]
    #[schemars(skip)]
    _error: NoError,
}

#[derive(Deserialize, JsonSchema)]
struct Occurrence {
    first_frame: FrameIndex,
    last_frame: FrameIndex,
    #[schemars(range(min = 0, max = 1))]
    confidence: f32,
}

/// Both frames' keys must be there: null says that the event is not, and a missing key says nothing.
#[derive(Deserialize, JsonSchema)]
struct CloserLook {
    #[serde(deserialize_with = "Option::deserialize")]
    first_frame: Option<FrameIndex>,
    #[serde(deserialize_with = "Option::deserialize")]
    last_frame: Option<FrameIndex>,
    #[serde(default)]
    #[schemars(extend("enum" = ["seen", "under_way", "hidden"]), with = "String")]
    start: Beyond,
    #[serde(default)]
    #[schemars(extend("enum" = ["seen", "goes_on", "hidden"]), with = "String")]
    end: Beyond,
    #[schemars(range(min = 0, max = 1))]
    confidence: f32,
    #[serde(default, rename = "error")]
    #[schemars(skip)]
    _error: NoError,
}

/// What the frames beyond an edge show.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Beyond {
    /// The event is not happening there.
    Seen,
    #[default]
    #[serde(alias = "under_way")]
    GoesOn,
    Hidden,
}

/// One end of a span. It lies between a frame that shows the event and one further out.
#[derive(Clone, Copy)]
struct Edge {
    inside: FrameIndex,
    outside: FrameIndex,
    /// The frames beyond it were hidden, and have been looked past.
    was_hidden: bool,
}

impl Edge {
    /// The edge at `inside`, up to the next frame that was `shown` on the way to `limit`.
    fn beside(inside: FrameIndex, shown: &[FrameIndex], limit: FrameIndex) -> Self {
        let beyond =
            shown.iter().copied().filter(|&frame| frame != inside && between(inside, limit).contains(&frame));
        let outside = beyond.min_by_key(|frame| frame.abs_diff(inside)).unwrap_or(inside);
        Self { inside, outside, was_hidden: false }
    }

    /// The edge after a look at the `shown` frames. An open one reaches `growth` frames beyond them, up to `limit`.
    fn moved(
        self,
        inside: FrameIndex,
        beyond: Beyond,
        shown: &[FrameIndex],
        limit: FrameIndex,
        growth: usize,
    ) -> Self {
        let edge = Self::beside(inside, shown, limit);
        let outermost = shown.iter().copied().min_by_key(|frame| frame.abs_diff(limit)).unwrap_or(inside);
        let further = limit.clamp(outermost.saturating_sub(growth), outermost + growth);
        match beyond {
            // Looking past the hidden frames found no more, and denser ones would be hidden too.
            Beyond::Hidden if self.was_hidden && inside == self.inside => Self { outside: inside, ..self },
            Beyond::Hidden => Self { inside, outside: further, was_hidden: true },
            Beyond::GoesOn if inside == outermost => Self { outside: further, ..edge },
            _ => edge,
        }
    }

    fn frames(self) -> Range<FrameIndex> {
        between(self.inside, self.outside)
    }
}

/// The frames from one to the other, with both.
fn between(one: FrameIndex, other: FrameIndex) -> Range<FrameIndex> {
    one.min(other)..one.max(other) + 1
}

/// One time that the event may happen.
struct Candidate {
    start: Edge,
    end: Edge,
    score: f32,
}

impl Candidate {
    /// Each edge is put half way through the frames that are in doubt.
    fn frames(&self) -> Range<FrameIndex> {
        (self.start.inside + self.start.outside).div_ceil(2)..self.end.inside.midpoint(self.end.outside) + 1
    }
}

struct Search<'a> {
    context: &'a Context,
    model: &'a dyn Model,
    range: &'a Range<FrameIndex>,
    description: &'a str,
}

impl Search<'_> {
    /// Asks the question of the template `ask/{purpose}` about some frames.
    fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        purpose: &str,
        frames: &[FrameIndex],
        mut values: Value,
        check: impl Fn(&T) -> Result<()>,
    ) -> Result<T> {
        let client = &self.context.client;
        values["name"] = self.description.into();
        let question = client.prompts.render(&format!("ask/{purpose}"), values)?;
        let asked = vec![VisualPrompt::of(self.context, frames)?.followed_by(question)];
        match client
            .insist(self.model, purpose, asked, schema_of::<T>(), |reply| check(&reply).map(|()| reply))
        {
            Err(Error::Mistake(cause)) => Err(Error::Stopped(no_usable_reply(&cause))),
            reply => reply,
        }
    }

    /// Refuses a confidence that is none, and `ends` that are not two of the `shown` frames in order.
    fn check(&self, ends: [Option<FrameIndex>; 2], confidence: f32, shown: &[FrameIndex]) -> Result<()> {
        let client = &self.context.client;
        match ends {
            _ if !(0.0..=1.0).contains(&confidence) => Err(client.mistake("bad_confidence", json!({}))),
            [None, None] => Ok(()),
            [Some(first), Some(last)] if first <= last && shown.contains(&first) && shown.contains(&last) => {
                Ok(())
            }
            _ => {
                Err(client
                    .mistake("bad_frames", json!({ "frames": shown, "may_be_null": ends.contains(&None) })))
            }
        }
    }

    /// Even frames of a `part`. Where those lie far apart, half are those that match the description best instead.
    fn overview_frames(&self, part: &Range<FrameIndex>, is_sparse: bool) -> Result<Vec<FrameIndex>> {
        if !is_sparse {
            let count = (self.context.clip.seconds(part) / OVERVIEW_STEP_S) as usize;
            return Ok(spread(part.clone(), count.clamp(OVERVIEW_FRAMES / 3, OVERVIEW_FRAMES)));
        }
        let wanted = self.context.embedding(self.description)?;
        let mut keys = self.context.index(part)?.keys;
        keys.retain(|(frame, _)| part.contains(frame));
        keys.sort_by(|(_, a), (_, b)| b.logit(&wanted).total_cmp(&a.logit(&wanted)));
        let mut frames = BTreeSet::from_iter(keys.iter().take(OVERVIEW_FRAMES / 2).map(|(frame, _)| *frame));
        frames.extend(spread(part.clone(), OVERVIEW_FRAMES - frames.len()));
        Ok(frames.into_iter().collect())
    }

    fn overview(&self, part: &Range<FrameIndex>, is_sparse: bool) -> Result<Vec<Candidate>> {
        let frames = self.overview_frames(part, is_sparse)?;
        let step_s = self.context.clip.seconds(part) / frames.len() as f64;
        let values =
            json!({ "step_s": step_s, "is_assumed": self.context.threshold.is_none() && part == self.range });
        let check = |one: &Occurrence| {
            self.check([Some(one.first_frame), Some(one.last_frame)], one.confidence, &frames)
        };
        let reply = self.ask("overview", &frames, values, |reply: &Overview| {
            reply.occurrences.iter().try_for_each(check)
        })?;
        let candidate = |one: Occurrence| Candidate {
            start: Edge::beside(one.first_frame, &frames, self.range.start),
            end: Edge::beside(one.last_frame, &frames, self.range.end - 1),
            score: one.confidence,
        };
        Ok(reply.occurrences.into_iter().map(candidate).collect())
    }

    /// Looks at all of a candidate, and then at its edges until they are set.
    fn refine(&self, candidate: &mut Candidate) -> Result<()> {
        let rate = self.context.clip.video.rate();
        for look in 0..MOST_LOOKS {
            let Candidate { start, end, .. } = *candidate;
            let precision =
                (PRECISION_S * rate).max(PRECISION_SHARE * start.inside.abs_diff(end.inside) as f64);
            let steps_in_doubt =
                |edge: Edge| edge.inside.abs_diff(edge.outside).div_ceil((precision as usize).max(1));
            let frames = if look == 0 {
                spread(between(start.outside, end.outside), CLOSER_FRAMES)
            } else if steps_in_doubt(start) <= 1 && steps_in_doubt(end) <= 1 {
                break;
            } else {
                let mut frames =
                    BTreeSet::from_iter(spread(between(start.inside, end.inside), MIDDLE_FRAMES + 2));
                for edge in [start, end] {
                    frames.extend(spread(edge.frames(), EDGE_FRAMES.min(steps_in_doubt(edge) + 1)));
                }
                frames.into_iter().collect()
            };
            let check = |reply: &CloserLook| {
                self.check([reply.first_frame, reply.last_frame], reply.confidence, &frames)
            };
            let reply = self.ask("confirm", &frames, json!({ "is_at_edges": look > 0 }), check)?;
            let Some((first, last)) = reply.first_frame.zip(reply.last_frame) else {
                // Once it has confirmed the event, not seeing it again is doubt and no denial.
                candidate.score = if look == 0 { 0.0 } else { candidate.score / 2.0 };
                break;
            };
            let growth = (last - first).max((WIDEST_STEP_S * rate).ceil() as usize);
            candidate.start = start.moved(first, reply.start, &frames, self.range.start, growth);
            candidate.end = end.moved(last, reply.end, &frames, self.range.end - 1, growth);
            candidate.score = reply.confidence;
        }
        Ok(())
    }

    /// Adds to `found` as it goes, so that what was seen before a failure is kept.
    fn run(&self, parts: &[Range<FrameIndex>], is_sparse: bool, found: &mut Vec<Candidate>) -> Result<()> {
        for part in parts {
            found.extend(self.overview(part, is_sparse)?);
        }
        // No one part need hold what the user says is there, so the best guess is asked of the whole.
        if found.is_empty() && parts.len() > 1 && self.context.threshold.is_none() {
            *found = self.overview(self.range, is_sparse)?;
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut at = 0;
        while at < found.len().min(MOST_REFINED) {
            self.refine(&mut found[at])?;
            // Those that it has grown over are the same event.
            let (frames, is_confirmed) = (found[at].frames(), found[at].score > 0.0);
            let later = found.split_off(at + 1).into_iter();
            let is_covered = |other: &Candidate| {
                frames.contains(&other.start.inside) && frames.contains(&other.end.inside)
            };
            found.extend(later.filter(|other| !(is_confirmed && is_covered(other))));
            at += 1;
        }
        Ok(())
    }
}

/// The candidates as spans. Those that overlap are one, with the better score.
fn spans_of(context: &Context, mut candidates: Vec<Candidate>) -> Vec<Span> {
    candidates.sort_by_key(|candidate| (candidate.score == 0.0, candidate.frames().start));
    let mut spans: Vec<Span> = Vec::new();
    for candidate in candidates {
        let (start_s, end_s) = context.clip.times(&candidate.frames());
        match spans.last_mut() {
            Some(last) if start_s < last.end_s && candidate.score > 0.0 => {
                last.end_s = last.end_s.max(end_s);
                last.score = last.score.max(candidate.score);
            }
            _ => spans.push(Span { start_s, end_s, score: candidate.score, heard: false }),
        }
    }
    spans
}

/// Spans are scored by the model's confidence. One that it took back on a closer look has 0.
fn look_for(context: &Context, model: &dyn Model, description: &str) -> Result<Located> {
    let range = &context.clip.range;
    let seconds = context.clip.seconds(range);
    let needed = (seconds / (WIDEST_STEP_S * OVERVIEW_FRAMES as f64)).ceil() as usize;
    let needed = needed.clamp(1, range.len().div_ceil(OVERVIEW_FRAMES).max(1));
    let is_sparse = needed > MOST_OVERVIEWS;
    let borders = spread(range.start..range.end + 1, needed.min(MOST_OVERVIEWS) + 1);
    let parts = Vec::from_iter(borders.windows(2).map(|pair| pair[0]..pair[1]));

    let mut found = Vec::new();
    let incomplete = match (Search { context, model, range, description }).run(&parts, is_sparse, &mut found) {
        Ok(()) => is_sparse.then(|| {
            let step_s = seconds / (MOST_OVERVIEWS * OVERVIEW_FRAMES) as f64;
            format!("the model saw a frame only every {step_s:.1} s, which may miss \"{description}\"; narrow the range")
        }),
        Err(Error::Stopped(reason)) => Some(reason),
        Err(failure) => return Err(failure),
    };
    Ok(Located { incomplete, ..Located::new(Source::VisionModel, spans_of(context, found)) })
}

/// For each description, when it is heard, or when a strong vision `model` sees it.
pub fn locate_by_sight(
    context: &Context,
    model: &dyn Model,
    all: &[Description],
    sense: Sense,
) -> Result<Vec<Located>> {
    listen_and_look(context, &context.clip.range, all, sense, |open| {
        let mut found = Vec::<Located>::new();
        for wanted in open {
            // A server that has stopped answering is not kept waiting on for each name.
            let outage = found
                .iter()
                .filter_map(|earlier| earlier.incomplete.clone())
                .find(|reason| reason.starts_with(NO_ANSWER));
            found.push(match outage {
                None => look_for(context, model, &wanted.given)?,
                incomplete => Located { incomplete, ..Located::new(Source::VisionModel, Vec::new()) },
            });
        }
        Ok(found)
    })
}
