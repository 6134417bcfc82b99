//! Finds the things that a question takes for granted, or denies that they are there.

use std::ops::Range;

use serde_json::json;

use super::QuestionState;
use crate::Result;
use crate::grounding::{Context, Picked};
use crate::ids::FrameIndex;
use crate::selectors::Selector;

impl QuestionState {
    /// What a selector, with the words that it was read from, means in `span`. Options force a pick.
    pub(super) fn things(
        &mut self,
        context: &Context,
        (selector, words): (&Selector, &str),
        span: &Range<FrameIndex>,
    ) -> Result<Picked> {
        let is_forced = self.query.is_some() && !self.question.options.is_empty() && !self.is_yes_or_no();
        let context = &Context { threshold: context.threshold.filter(|_| !is_forced), ..context.clone() };
        let mut picked = Picked::of(context, selector, words, span)?;
        // A search has only narrowed the span, and what is not in it may be elsewhere.
        if self.query.is_some() && picked.verdict.picks().is_empty() && !picked.verdict.whole {
            picked = Picked::of(context, selector, words, &context.clip.range)?;
        }
        if self.query.is_some() && picked.verdict.picks().is_empty() {
            let note = context.client.phrase("ask/notes", "none", json!({ "words": words }))?;
            self.deny("none", picked.confidence(), context.clip.times(&context.clip.range), note);
        } else {
            self.is_guess |= is_forced && picked.verdict.presence.is_some_and(|presence| presence < 0.5);
            self.rest_on(picked.confidence());
        }
        Ok(picked)
    }
}
