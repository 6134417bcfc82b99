//! Planning on the user's own machine: a small language model writes the query, and the policy takes each step.

use std::sync::Arc;

use serde_json::json;

use super::planner::{Action, Decision, History};
use super::{Examples, Footage, Plan, Planner, PlannerInput, policy};
use crate::answers::Question;
use crate::kinds::Sentences;
use crate::llm::{Model, ModelClient, Reading, Text};
use crate::query::{Ask, Attribute, MOST_WORDS, Query, Selector, tokens, words};
use crate::{Error, Result};

/// A cue that the readings give a smaller share of their probability is reported as a guess.
const GUESSED: f32 = 0.6;
const MOST_OPTIONS_READ: usize = 8;

pub struct EmbeddedPlanner {
    pub model: Arc<dyn Model>,
    pub sentences: Arc<Sentences>,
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

    /// What the likeliest of a text's `readings` drops or guesses at.
    fn doubts(&self, text: &str, readings: &[Reading]) -> Result<Vec<String>> {
        let (best, total) = (&readings[0].query, readings.iter().map(|one| one.probability).sum::<f32>());
        let mut doubts = self.examples.dropped(&words(text), best);
        for cue in best.subject.cues() {
            let agreeing =
                readings.iter().filter(|other| other.query.subject.cues().any(|theirs| theirs == cue));
            if agreeing.map(|other| other.probability).sum::<f32>() < GUESSED * total {
                doubts.push(format!("{cue} (a guess)"));
            }
        }
        for target in &best.subject.0 {
            let noun = self.sentences.respelt(&target.subject)?;
            doubts.extend(noun.map(|noun| format!("{} (taken for {noun})", target.subject)));
        }
        Ok(doubts)
    }

    /// What each option of a `question` says of the thing that its `query` describes.
    fn claims(&self, client: &ModelClient, question: &Question, query: &Query) -> Result<Vec<Selector>> {
        let options = question.offered(query).iter();
        let texts: Vec<Text> = match query.ask {
            _ if !(1..=MOST_OPTIONS_READ).contains(&options.len()) => return Ok(Vec::new()),
            Ask::Describe(Attribute::Way) => options.map(|text| Text::Way(text)).collect(),
            Ask::Describe(Attribute::Side | Attribute::Holder(_)) => {
                options.map(|text| Text::Side(text)).collect()
            }
            Ask::Describe(Attribute::Identity) => options.map(|text| Text::Sentence(text)).collect(),
            _ => return Ok(Vec::new()),
        };
        let readings = Text::ask(client, &*self.model, "options", &texts)?;
        Ok(readings.into_iter().map(|mut own| own.swap_remove(0).query.subject).collect())
    }
}

impl Planner for EmbeddedPlanner {
    fn plan(&self, client: &ModelClient, input: &PlannerInput) -> Result<Plan> {
        let text = if input.question.is_some() { Text::Question } else { Text::Sentence };
        let readings = Text::ask(client, &*self.model, "plan", &[text(&input.sentence)])?.concat();
        let mut query = readings[0].query.clone();
        query.subject = self.sentences.respelt_selector(query.subject)?;
        Ok(Plan {
            claims: input
                .question
                .as_ref()
                .map_or(Ok(Vec::new()), |asked| self.claims(client, asked, &query))?,
            tools: policy::tools(input, &query),
            thought: None,
            warnings: self.warnings(&input.sentence),
            dropped: self.doubts(&input.sentence, &readings)?,
            query,
        })
    }

    fn decide(&self, footage: &Footage, history: History) -> Result<Decision> {
        let (context, state) = (&footage.context, footage.state());
        let policy::Offer { tool, reason, arguments } = policy::next(context, &state, &history)
            .ok_or(Error::Stopped("no action is left to try".into()))?;
        let values = json!({
            "observed": history.observed(),
            "subject": state.selector,
            "confidence": state.question.as_ref().and_then(|asked| asked.confidence()),
        });
        let thought = context.client.phrase("offers", reason, values)?;
        Ok(Decision { thought, action: Action { tool: tool.to_owned(), arguments } })
    }
}
