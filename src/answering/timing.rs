//! What the spans of one statement say of when it holds, for how long, how often, and whether at all.

use std::ops::Range;

use serde_json::json;

use super::{Approach, QuestionState};
use crate::Result;
use crate::calibration::answers::SUREST;
use crate::calibration::order::AS_GOOD;
use crate::calibration::timing::*;
use crate::grounding::{Context, Located, Span};
use crate::ids::FrameIndex;
use crate::selectors::words;

/// A question with one of these is about a sound.
pub const HEARING: [&str; 3] = ["hear", "heard", "audible"];
const MOST_LISTED: usize = 8;

/// The spans that are about as good as the best, which is the first.
pub(super) fn clear(spans: &[Span]) -> impl Iterator<Item = &Span> {
    spans.iter().filter(|span| span.score >= AS_GOOD * spans[0].score)
}

/// The seconds that any of some `spans`, which are in order, covers.
fn covered(spans: &[&Span]) -> f64 {
    let add = |(sum, end_s): (f64, f64), span: &&Span| {
        (sum + (span.end_s - span.start_s.max(end_s)).max(0.0), end_s.max(span.end_s))
    };
    spans.iter().fold((0.0, f64::MIN), add).0
}

impl QuestionState {
    /// Whether the topic is a sound that the tagger cannot rule out. It is not thereby absent.
    fn was_unheard(&self, context: &Context, within: &Range<FrameIndex>) -> Result<bool> {
        let (hearing, topic) = (&context.hearing, self.topic());
        let (from_s, to_s) = context.clip.times(within);
        if !context.hears()
            || (hearing.labels_for(topic)?.is_some()
                && hearing.listen(&context.clip.video, from_s, to_s)?.can_deny())
        {
            return Ok(false);
        }
        Ok(words(&self.question.text).iter().any(|word| HEARING.contains(&word.as_str()))
            || (hearing.may_be_heard(topic)? && context.statement(topic)?.change().is_none()))
    }

    /// The topic was not `found`: it never happens, unless something came too near to say so.
    pub(super) fn never(
        &mut self,
        context: &Context,
        found: &Located,
        within: &Range<FrameIndex>,
    ) -> Result<()> {
        let note = |case| context.client.phrase("ask/notes", case, json!({ "words": self.topic() }));
        if self.was_unheard(context, within)? {
            self.give_up(context.clip.times(within), note("unheard")?);
            return Ok(());
        }
        match found.spans.first().filter(|best| best.score >= UNCLEAR) {
            Some(best) => self.give_up((best.start_s, best.end_s), note("unclear")?),
            None => self.deny(
                "never",
                found.premise * (1.0 - found.best()),
                context.clip.times(within),
                note("none")?,
            ),
        }
        Ok(())
    }

    /// Answers from where the topic was `found`.
    pub(super) fn time(
        &mut self,
        context: &Context,
        found: &Located,
        within: &Range<FrameIndex>,
    ) -> Result<()> {
        let least = context.threshold.unwrap_or(0.0);
        let mut spans = Vec::from_iter(clear(&found.spans).filter(|span| span.score >= least));
        spans.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        if spans.is_empty() {
            return self.never(context, found, within);
        }
        let topic = self.topic().to_owned();
        spans.iter().for_each(|span| self.cite((span.start_s, span.end_s), &topic));
        // One clear span shows that it happens; any other answer needs them all to be right.
        let each = found.spans.iter().map(|span| span.score.max(1.0 - span.score));
        let all = each.map(f32::sqrt).product::<f32>().min(found.best()).min(SUREST);
        self.rest_on(found.premise);
        match self.approach() {
            Some(Approach::Whether) => self.affirm((found.best() / (1.0 - found.best()).max(0.01)).ln()),
            Some(Approach::Times) => {
                self.score_by_number(spans.len());
                self.propose(spans.len().to_string(), all);
            }
            Some(Approach::Duration) => {
                self.score_by_seconds(covered(&spans));
                self.propose(format!("{:.1} s", covered(&spans)), all);
            }
            _ => {
                self.score_by_seconds(spans[0].start_s);
                let listed = spans
                    .iter()
                    .take(MOST_LISTED)
                    .map(|span| format!("{:.1} to {:.1} s", span.start_s, span.end_s));
                let more = (spans.len() > MOST_LISTED)
                    .then(|| format!("and {} more times", spans.len() - MOST_LISTED));
                self.propose(Vec::from_iter(listed.chain(more)).join(", "), all);
            }
        }
        Ok(())
    }
}
