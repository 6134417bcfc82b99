//! What spans say of when something holds, for how long, how often, in what order, and whether at all.

use std::ops::Range;

use serde_json::Value;

use super::QuestionState;
use super::order::{clear, order, steps};
use crate::Result;
use crate::context::Context;
use crate::geometry::highest;
use crate::ids::FrameIndex;
use crate::instances::Instances;
use crate::moments::{self, DOUBTFUL, Description, Located, Sense, Span, located};
use crate::query::{Ask, Sequence};

const MOST_LISTED: usize = 8;

/// The seconds that any of some `spans`, which are in order, covers.
fn covered(spans: &[&Span]) -> f64 {
    let add = |(sum, end_s): (f64, f64), span: &&Span| {
        (sum + (span.end_s - span.start_s.max(end_s)).max(0.0), end_s.max(span.end_s))
    };
    spans.iter().fold((0.0, f64::MIN), add).0
}

/// The frames that come after, before or with an `anchor`, within one shot.
fn beside(context: &Context, sequence: Sequence, anchor: &Span) -> Option<Range<FrameIndex>> {
    let anchor = context.span(Some(anchor.start_s), Some(anchor.end_s)).ok()?;
    let shot_of = |frame: FrameIndex| context.clip.shots.iter().find(|shot| shot.contains(&frame));
    match sequence {
        Sequence::After => shot_of(anchor.end).map(|shot| anchor.end..shot.end),
        Sequence::Until => shot_of(anchor.start.checked_sub(1)?).map(|shot| shot.start..anchor.start),
        Sequence::While => Some(anchor),
    }
}

impl QuestionState {
    /// What must be located to answer it.
    pub fn things_to_time(&self) -> Vec<String> {
        if !matches!(self.query.ask, Ask::Earliest | Ask::Latest | Ask::Listen) {
            return vec![self.query.subject.to_string()];
        }
        let mut things = Vec::new();
        for step in self.choices.iter().flat_map(|option| steps(option)) {
            things.extend((!things.contains(&step)).then_some(step));
        }
        things
    }

    /// What is `wanted` was not `found`: it never happens, unless something leaves doubt.
    fn never(
        &mut self,
        context: &Context,
        wanted: &Description,
        found: &Located,
        within: &Range<FrameIndex>,
    ) -> Result<()> {
        let times = context.clip.times(within);
        let note =
            |case| context.client.phrase("ask/notes", case, serde_json::json!({ "words": wanted.words }));
        let is_near = |best: &&Span| best.score >= DOUBTFUL * context.threshold.unwrap_or(0.0);
        match found.spans.first().filter(is_near) {
            _ if wanted.may_be_unheard(context, within, Sense::Auto)? => {
                self.give_up(times, note("unheard")?)
            }
            _ if found.incomplete.is_some() => self.give_up(times, note("unclear")?),
            Some(best) if self.query.ask != Ask::Whether => {
                self.give_up((best.start_s, best.end_s), note("unclear")?)
            }
            _ if self.query.ask == Ask::Whether => {
                self.is_denied = true;
                self.cite(times, note("none")?);
            }
            _ => self.deny("never", found.premise * (1.0 - found.best()), times, note("none")?)?,
        }
        Ok(())
    }

    /// Answers from where the topic was `found`.
    fn time(
        &mut self,
        context: &Context,
        wanted: &Description,
        found: &Located,
        within: &Range<FrameIndex>,
    ) -> Result<()> {
        if self.query.ask == Ask::Whether {
            let chance = if found.spans.is_empty() {
                (1.0 - found.premise) / 2.0
            } else {
                found.best() * found.premise
            };
            let source = format!("{:?}", found.source).to_lowercase();
            self.affirm(&format!("whether/{source}"), ((chance + 0.02) / (1.02 - chance)).ln())?;
            self.affirm(&format!("yes/{source}"), 1.0)?;
        }
        let mut spans =
            Vec::from_iter(clear(&found.spans).filter(|span| span.score >= context.threshold.unwrap_or(0.0)));
        spans.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        if spans.is_empty() {
            return self.never(context, wanted, found, within);
        }
        spans.iter().for_each(|span| self.cite((span.start_s, span.end_s), &wanted.words));
        // One clear span shows that it happens; any other answer needs them all to be right.
        let each = found.spans.iter().map(|span| span.score.max(1.0 - span.score));
        let sure = each.map(f32::sqrt).product::<f32>().min(found.best()) * found.premise;
        match self.query.ask {
            Ask::Times => {
                self.weigh_number("number", spans.len(), 1.0 / sure)?;
                self.propose(spans.len().to_string(), sure);
            }
            Ask::Duration => {
                self.weigh_seconds(covered(&spans))?;
                self.propose(format!("{:.1} s", covered(&spans)), sure * found.placed);
            }
            Ask::When => {
                self.weigh_seconds(spans[0].start_s)?;
                let listed = spans
                    .iter()
                    .take(MOST_LISTED)
                    .map(|span| format!("{:.1} to {:.1} s", span.start_s, span.end_s));
                let more = (spans.len() > MOST_LISTED)
                    .then(|| format!("and {} more times", spans.len() - MOST_LISTED));
                self.propose(Vec::from_iter(listed.chain(more)).join(", "), sure * found.placed);
            }
            _ => {}
        }
        Ok(())
    }

    /// Answers from where each of the `things` that the choices name was `found`.
    fn compare_times(&mut self, context: &Context, things: &[String], found: &[Located]) -> Result<()> {
        let of = |thing: &str| {
            things.iter().position(|known| known == thing).map_or(&[][..], |at| &found[at].spans)
        };
        let (options, least) = (
            Vec::from_iter(self.choices.iter().map(|option| steps(option))),
            DOUBTFUL * context.threshold.unwrap_or(0.0),
        );
        for thing in things {
            clear(of(thing))
                .filter(|span| span.score >= least)
                .for_each(|span| self.cite((span.start_s, span.end_s), thing));
        }
        if self.query.ask == Ask::Listen {
            let heard =
                |steps: &Vec<String>| (of(&steps[0]).first().map_or(0.1, |span| span.score) + 0.02).ln();
            return self.weigh("heard", options.iter().map(heard).collect());
        }
        self.is_guess |=
            !self.question.options.is_empty() && highest(found.iter().map(Located::best)) < least;
        self.weigh("order", order(self.query.ask == Ask::Latest, &options, of))
    }
}

/// Finds the `things` in `within`. Also gives the frames that the question turns out to be about.
pub fn locate(
    context: &Context,
    table: &mut Instances,
    asked: &mut QuestionState,
    things: &[String],
    within: &Range<FrameIndex>,
) -> Result<(Value, Option<Range<FrameIndex>>)> {
    let sense = if asked.query.ask == Ask::Listen { Sense::Sound } else { Sense::Auto };
    let all = things.iter().map(|thing| Description::read(context, thing)).collect::<Result<Vec<_>>>()?;
    let (found, shots) = (moments::locate(context, table, within, &all, sense)?, &context.clip.shots);
    let mut frames = None;
    match (asked.query.anchor.clone(), asked.query.ask.clone()) {
        (Some((sequence, words)), _) if things == [words.as_str()] => {
            let is_forced = !asked.question.options.is_empty();
            match found[0].spans.first().filter(|best| is_forced || Some(best.score) >= context.threshold) {
                Some(anchor) => {
                    asked.cite((anchor.start_s, anchor.end_s), words);
                    frames = beside(context, sequence, anchor);
                }
                None => asked.never(context, &all[0], &found[0], within)?,
            }
        }
        _ if things != asked.things_to_time() => {}
        (_, Ask::Whether | Ask::When | Ask::Duration | Ask::Times) => {
            asked.time(context, &all[0], &found[0], within)?
        }
        (_, ask @ (Ask::Earliest | Ask::Latest | Ask::Listen)) => {
            asked.compare_times(context, things, &found)?;
            frames = [(Ask::Earliest, shots.first()), (Ask::Latest, shots.last())]
                .into_iter()
                .find(|end| end.0 == ask)
                .and_then(|end| end.1.cloned());
        }
        _ => {}
    }
    Ok((located(&all, &found), frames))
}
