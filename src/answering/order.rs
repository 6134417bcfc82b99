//! Finds when each of some things is seen or heard, which settles what came first and how often.

use std::ops::Range;

use super::timing::clear;
use super::{Approach, QuestionState};
use crate::Result;
use crate::calibration::order::*;
use crate::geometry::highest;
use crate::grounding::{Context, Located, Sense, Span, spans};
use crate::ids::FrameIndex;
use crate::selectors::words;

/// The things that an option lists in order: "a hen, then a goat".
fn steps(option: &str) -> Vec<String> {
    let words = words(&option.replace([',', ';', '>', '→'], " then "));
    let steps = words.split(|word| ["then", "followed", "before"].contains(&word.as_str())).map(|step| {
        let is_filler =
            |word: &&String| ["and", "by", "first", "last", "next", "finally"].contains(&word.as_str());
        step.iter().filter(|word| !is_filler(word)).cloned().collect::<Vec<_>>().join(" ")
    });
    let steps: Vec<String> = steps.filter(|step| !step.is_empty()).collect();
    if steps.is_empty() { vec![option.to_owned()] } else { steps }
}

/// How well each option answers a question of order, given the spans of each thing and of the topic.
fn order<'s>(
    approach: Approach,
    options: &[Vec<String>],
    topic: &[Span],
    of: impl Fn(&str) -> &'s [Span],
) -> Vec<f32> {
    let there = |thing: &str| of(thing).first().map_or(0.0, |span| span.score);
    let surest = options.iter().flatten().map(|thing| there(thing)).fold(1e-6, f32::max);
    // Judged against the surest, since an option may be worded badly and still be there.
    let belief = |thing: &str| (3.0 * there(thing) / surest).min(1.0);
    let start = |thing: &str| clear(of(thing)).map(|span| span.start_s).fold(f64::INFINITY, f64::min);
    let lateness = |thing: &str| {
        let gap = |span: &Span| match (approach, topic.first()) {
            (Approach::Last, _) => Some(-span.end_s),
            (Approach::After, Some(anchor)) => (span.start_s > anchor.start_s).then_some(span.start_s),
            (Approach::Before, Some(anchor)) => (span.start_s < anchor.start_s).then_some(-span.end_s),
            _ => Some(span.start_s),
        };
        clear(of(thing)).filter_map(gap).fold(f64::INFINITY, f64::min)
    };
    let odds = |steps: &Vec<String>| {
        let faults: f32 = match &steps[..] {
            [only] => {
                let rivals = options.iter().map(|steps| &steps[0]);
                rivals.filter(|rival| lateness(rival) < lateness(only)).map(|rival| belief(rival)).sum()
            }
            _ => steps.windows(2).filter(|pair| start(&pair[0]) > start(&pair[1])).count() as f32,
        };
        2.0 * steps.iter().map(|thing| (belief(thing) + 0.01).ln()).sum::<f32>() - A_PLACE * faults
    };
    options.iter().map(odds).collect()
}

impl QuestionState {
    /// What must be located to answer it.
    pub fn things_to_time(&self) -> Vec<String> {
        let is_anchored =
            !matches!(self.approach(), Some(Approach::First | Approach::Last | Approach::Listen));
        let mut things =
            Vec::from_iter((is_anchored && !self.topic().is_empty()).then(|| self.topic().to_owned()));
        if !self.approach().is_some_and(Approach::is_timed) {
            for step in self.choices.iter().flat_map(|option| steps(option)) {
                things.extend((!things.contains(&step)).then_some(step));
            }
        }
        things
    }

    /// What the spans of the topic and the choices mean for a question of order. Gives the shot that it is about.
    fn conclude<'s>(&mut self, context: &Context, of: impl Fn(&str) -> &'s [Span]) -> Option<Range<usize>> {
        let (approach, topic) = (self.approach()?, of(self.topic()));
        let options: Vec<_> = self.choices.iter().map(|option| steps(option)).collect();
        let shot_at = |time_s: f64| {
            context.clip.shots.partition_point(|shot| shot.end <= context.clip.video.frame_at(time_s))
        };
        let shot = match (approach, topic.first()) {
            (Approach::Listen, _) => {
                let heard = |steps: &Vec<String>| of(&steps[0]).first().map_or(0.1, |span| span.score);
                self.add_scores(options.iter().map(|steps| 2.0 * (heard(steps) + 0.02).ln()).collect());
                return None;
            }
            (Approach::First, _) => 0,
            (Approach::Last, _) => context.clip.shots.len() - 1,
            (Approach::After, Some(anchor)) => shot_at(anchor.end_s),
            (Approach::Before, Some(anchor)) => shot_at((anchor.start_s - 1e-3).max(0.0)),
            _ => return None,
        };
        let best =
            highest(options.iter().flatten().filter_map(|step| of(step).first()).map(|span| span.score));
        self.is_guess |= !self.question.options.is_empty() && best < LEAST_SCORE;
        self.add_scores(order(approach, &options, topic, of));
        context.clip.shots.get(shot).or(context.clip.shots.last()).cloned()
    }
}

/// Finds the `things` in `within`. Also gives the frames that the question turns out to be about.
pub fn locate(
    context: &Context,
    asked: &mut QuestionState,
    things: &[String],
    within: &Range<FrameIndex>,
) -> Result<(Vec<Located>, Option<Range<usize>>)> {
    let sense = if asked.approach() == Some(Approach::Listen) { Sense::Sound } else { Sense::Auto };
    let found = spans(context, within, things, sense)?;
    let of = |thing: &str| things.iter().position(|known| known == thing).map(|at| &found[at]);
    let (approach, topic) = (asked.approach(), of(asked.topic()));
    if let Some(topic) = topic.filter(|_| approach.is_some_and(Approach::is_timed)) {
        asked.time(context, topic, within)?;
        return Ok((found, None));
    }
    let is_anchored = matches!(approach, Some(Approach::After | Approach::Before));
    if let Some(topic) = topic.filter(|topic| is_anchored && topic.best() < LEAST_SCORE) {
        asked.never(context, topic, within)?;
    }
    for (thing, Located { spans, .. }) in things.iter().zip(&found) {
        clear(spans)
            .filter(|span| span.score >= LEAST_SCORE)
            .for_each(|span| asked.cite((span.start_s, span.end_s), thing));
    }
    let mut frames = asked.conclude(context, |thing| of(thing).map_or(&[], |found| &found.spans));
    // Within one shot, what came next is in the moments next to it.
    if let Some(anchor) =
        topic.and_then(|topic| topic.spans.first()).filter(|_| is_anchored && context.clip.shots.len() == 1)
    {
        let from_s = if approach == Some(Approach::After) { anchor.end_s } else { anchor.start_s - NEXT_S };
        frames = context.span(Some(from_s), Some(from_s + NEXT_S)).ok().or(frames);
    }
    Ok((found, frames))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answering::state::best_of;

    #[test]
    fn order_is_judged_among_what_is_there() {
        let span = |start_s: f64, score| vec![Span { start_s, end_s: start_s + 2.0, score, heard: false }];
        let found = [
            ("hen", span(4.0, 0.9)),
            ("goat", span(2.0, 0.6)),
            ("yak", span(0.0, 0.02)),
            ("cart", span(8.0, 0.9)),
        ];
        let of = |thing: &str| &found.iter().find(|(name, _)| *name == thing).unwrap().1[..];
        let best = |approach, options: [&'static str; 3], topic| {
            options[best_of(&order(approach, &options.map(steps), of(topic), of)).unwrap()]
        };
        assert_eq!(best(Approach::First, ["hen", "yak", "goat"], "hen"), "goat");
        assert_eq!(best(Approach::Last, ["hen", "cart", "goat"], "hen"), "cart");
        assert_eq!(best(Approach::After, ["cart", "yak", "hen"], "goat"), "hen");
        assert_eq!(best(Approach::Before, ["cart", "goat", "hen"], "cart"), "hen");
        let lists = ["hen, goat, cart", "First goat, then hen, and finally cart", "cart > hen > goat"];
        assert_eq!(best(Approach::First, lists, "hen"), lists[1]);
    }
}
