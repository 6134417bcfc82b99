//! Planning without a capable model: the reader gives the selector, and the policy the plan and each step.

use std::sync::Arc;

use serde_json::json;

use super::planner::{Action, Decision, History};
use super::question_plan::plan_answer;
use super::{Examples, Footage, Plan, Planner, PlannerInput, policy};
use crate::calibration::embedded_planner::*;
use crate::llm::{Model, ModelClient};
use crate::perception::{Kinds, MOST_WORDS, Reader};
use crate::selectors::{Selector, tokens, words};
use crate::{Error, Result};

pub struct EmbeddedPlanner {
    /// It tells what sort of question is asked, where the examples leave doubt.
    pub model: Arc<dyn Model>,
    pub reader: Arc<Reader>,
    pub kinds: Arc<Kinds>,
    pub examples: Examples,
}

impl EmbeddedPlanner {
    /// Warnings of what cannot be read.
    fn warnings(&self, sentence: &str) -> Vec<String> {
        let is_foreign_script = sentence.chars().any(|letter| letter.is_alphabetic() && letter > '\u{24f}');
        let is_foreign = is_foreign_script
            || (words(sentence).len() > 2 && self.examples.familiarity(&words(sentence)) < 0.34);
        let warnings = [
            (
                tokens(sentence).len() > MOST_WORDS,
                format!("the embedded planner read only the first {MOST_WORDS} words"),
            ),
            (
                is_foreign,
                "the sentence does not seem to be English, which is all that the embedded planner reads"
                    .into(),
            ),
        ];
        warnings.into_iter().filter_map(|(applies, warning)| applies.then_some(warning)).collect()
    }

    /// The likeliest reading, and what it drops or guesses at.
    fn read(&self, sentence: &str) -> Result<(Selector, Vec<String>)> {
        let readings = self.reader.read(sentence)?;
        let mut doubts = self.examples.dropped(&words(sentence), &readings[0].selector);
        for cue in readings[0].selector.cues() {
            let agreeing = readings.iter().filter(|other| other.selector.cues().any(|theirs| theirs == cue));
            if agreeing.map(|other| other.probability).sum::<f32>() < GUESSED {
                doubts.push(format!("{cue} (a guess)"));
            }
        }
        for target in &readings[0].selector.0 {
            doubts.extend(
                self.reader
                    .respelt(&target.subject)?
                    .map(|noun| format!("{} (taken for {noun})", target.subject)),
            );
        }
        Ok((self.reader.respelt_selector(readings[0].selector.clone())?, doubts))
    }
}

impl Planner for EmbeddedPlanner {
    fn plan(&self, client: &ModelClient, input: &PlannerInput) -> Result<Plan> {
        let warnings = self.warnings(&input.sentence);
        if let Some(question) = &input.question {
            let read = |text: &str| Ok(self.read(text)?.0);
            return Ok(Plan {
                warnings,
                ..plan_answer(client, &*self.model, (input, &self.kinds), question, read)?
            });
        }
        let (selector, dropped) = self.read(&input.sentence)?;
        let (shape, tools) = policy::sentence_plan(input, &selector);
        let thought = Some(client.phrase("offers", shape, json!({}))?);
        Ok(Plan { selector, tools, thought, warnings, dropped, query: None })
    }

    fn decide(&self, footage: &Footage, history: History) -> Result<Decision> {
        let next = policy::next(&footage.context, &footage.state(), &history);
        let policy::Offer { tool, reason, arguments } =
            next.ok_or(Error::Stopped("no action is left to try".into()))?;
        let thought = footage.context.client.phrase("offers", reason, json!({}))?;
        Ok(Decision { thought, action: Action { tool: tool.to_owned(), arguments } })
    }
}
