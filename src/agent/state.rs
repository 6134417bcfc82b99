//! What a task has found so far. `segment` and `ask` share it.

use std::ops::Range;

use serde_json::json;

use crate::answers::QuestionState;
use crate::context::{Context, Segmented, Verdict};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::llm::Content;
use crate::query::Selector;
use crate::tracking::MOST_OBJECTS;
use crate::{Error, Result};

pub struct State {
    pub selector: Selector,
    pub question: Option<QuestionState>,
    pub candidates: Instances,
    /// The frames that the latest search with a match points to.
    pub best_match: Option<Range<FrameIndex>>,
    pub verdict: Option<Verdict>,
    pub segmented: Option<Segmented>,
    /// What this step's observation shows, for a planner that can see.
    pub pictures: Vec<Content>,
    /// The latest correction mended picks, and made no candidate to choose among.
    pub only_picks_changed: bool,
    pub is_absent: bool,
    pub has_ended: bool,
    pub(super) called: Vec<&'static str>,
}

impl State {
    pub fn new(context: &Context, selector: Selector, question: Option<QuestionState>) -> Self {
        let (candidates, (best_match, verdict, segmented, called)) =
            (context.candidates(), Default::default());
        Self {
            selector,
            question,
            candidates,
            best_match,
            verdict,
            segmented,
            pictures: Vec::new(),
            only_picks_changed: false,
            is_absent: false,
            has_ended: false,
            called,
        }
    }

    pub fn has_called(&self, tool: &str) -> bool {
        self.called.contains(&tool)
    }

    pub fn calls(&self, tool: &str) -> usize {
        self.called.iter().filter(|called| **called == tool).count()
    }

    pub fn asked_of_table(&mut self) -> Result<(&mut Instances, &mut QuestionState)> {
        Ok((
            &mut self.candidates,
            self.question.as_mut().ok_or_else(|| Error::failed("this tool needs a question"))?,
        ))
    }

    pub fn asked(&mut self) -> Result<&mut QuestionState> {
        Ok(self.asked_of_table()?.1)
    }

    pub fn picks(&self) -> Vec<CandidateId> {
        self.verdict.as_ref().map(Verdict::picks).unwrap_or_default()
    }

    /// The latest picks, if their masks have not been made.
    pub fn unsegmented(&self) -> Option<Vec<CandidateId>> {
        let mut picks = self.picks();
        picks.truncate(MOST_OBJECTS);
        (!picks.is_empty() && self.segmented.as_ref().is_none_or(|made| made.candidates != picks))
            .then_some(picks)
    }

    pub fn found_nothing(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.whole && verdict.picks().is_empty())
    }

    /// Whether a question wants masks, and the search for their objects is not over.
    pub fn lacks_masks(&self) -> bool {
        self.question
            .as_ref()
            .is_some_and(|asked| asked.question.ground && !asked.is_denied && asked.untold.is_none())
            && self.segmented.is_none()
            && !self.found_nothing()
    }

    /// The case of `prompts/mistakes.txt` that stands against calling the target found, or else absent.
    pub fn objection(&self, context: &Context, is_found: bool) -> Option<&'static str> {
        match is_found {
            true => (!self.segmented.as_ref().is_some_and(Segmented::shows_anything)).then_some("no_masks"),
            false if context.threshold.is_none() => Some("assumed_present"),
            false => (!self.found_nothing()).then_some("not_absent"),
        }
    }

    /// A model's number that names no candidate is a mistake.
    pub fn check_known(&self, context: &Context, numbers: &[CandidateId]) -> Result<()> {
        let known = Vec::from_iter(self.candidates.ids());
        match numbers.iter().find(|number| !known.contains(number)) {
            Some(number) => {
                Err(context.client.mistake("unknown_number", json!({ "number": number, "known": known })))
            }
            None => Ok(()),
        }
    }
}
