//! What has been learnt about a question so far.

use serde_json::json;

use super::{Counted, Evidence, Question, Weights};
use crate::Result;
use crate::calibration::agent_task::CLOSE_CALL;
use crate::context::Context;
use crate::geometry::{highest, log_sum_exp};
use crate::query::{Ask, Attribute, Query, Selector, Test, words};

const DENIALS: [&str; 8] = ["no", "none", "never", "neither", "nobody", "nothing", "zero", "0"];
/// No answer is surer, and no guess.
pub(super) const SUREST: f32 = 0.96;
const GUESS: f32 = 0.5;

pub struct QuestionState {
    pub question: Question,
    pub query: Query,
    /// The query's subject in words.
    pub topic: String,
    /// The options, or else the answers that the question offers or allows.
    pub choices: Vec<String>,
    /// What each choice says of the subject, where the query describes it.
    pub claims: Vec<Selector>,
    pub(super) weights: Weights,
    /// For each choice, the log-odds that the signs give it.
    scores: Option<Vec<f32>>,
    /// The best free answer so far, with the probability that it is right.
    free: Option<(String, f32)>,
    /// What the question takes for granted is not in the video.
    pub is_denied: bool,
    /// Nothing in the video decided among the options.
    pub is_guess: bool,
    /// Why it cannot be told.
    pub untold: Option<String>,
    pub evidence: Vec<Evidence>,
    pub counted: Vec<Counted>,
    /// The answer once it is given, with its position among the options.
    pub given: Option<(String, Option<usize>)>,
}

/// The position of the greatest value; the first, of equals.
pub(super) fn best_of(values: &[f32]) -> Option<usize> {
    (0..values.len()).rev().max_by(|&a, &b| values[a].total_cmp(&values[b]))
}

fn begins_with(choice: &str, wanted: &[&str]) -> bool {
    words(choice).first().is_some_and(|word| wanted.contains(&word.as_str()))
}

/// A selector in plain words: what a picture can show of it, and then its other cues.
fn topic(context: &Context, subject: &Selector) -> String {
    let others = subject.cues().filter(|cue| !cue.negated && !matches!(cue.test, Test::Sight(..)));
    let parts =
        [context.describe_all(subject)].into_iter().chain(others.map(|cue| cue.to_string().replace('"', "")));
    Vec::from_iter(parts).join(" ")
}

impl QuestionState {
    /// `claims` are the planner's readings of the options, or of the query's alternatives.
    pub fn new(
        context: &Context,
        question: Question,
        query: Query,
        mut claims: Vec<Selector>,
    ) -> Result<Self> {
        let mut choices = question.offered(&query).to_vec();
        if choices.is_empty() && matches!(query.ask, Ask::Whether | Ask::Compare(..)) {
            choices = vec!["yes".into(), "no".into()];
        } else if choices.is_empty() && matches!(query.ask, Ask::Describe(Attribute::Colour(_))) {
            choices = context.kinds.looks.shades("").options.into_iter().map(|colour| colour.word).collect();
        } else if choices.is_empty() {
            for line in context.client.prompts.source("ask/choices.tsv").lines() {
                if let [keyword, choice, claim] = Vec::from_iter(line.split('\t'))[..]
                    && keyword == query.ask.keyword()
                {
                    choices.push(choice.to_owned());
                    claims.push(context.selector(claim)?);
                }
            }
        }
        Ok(Self {
            topic: topic(context, &query.subject),
            question,
            query,
            choices,
            claims,
            weights: Weights::open()?,
            scores: None,
            free: None,
            is_denied: false,
            is_guess: false,
            untold: None,
            evidence: Vec::new(),
            counted: Vec::new(),
            given: None,
        })
    }

    /// The answer, or the best so far, with its position among the options.
    pub fn best(&self) -> Option<(String, Option<usize>)> {
        let is_free = self.question.options.is_empty();
        let chosen = self.scores.as_deref().and_then(best_of);
        let chosen = chosen.map(|at| (self.choices[at].clone(), Some(at).filter(|_| !is_free)));
        let free = self.free.clone().filter(|_| is_free).map(|(answer, _)| (answer, None));
        self.given.clone().or(chosen).or(free)
    }

    /// The probability that the best answer by the signs is right.
    pub fn confidence(&self) -> Option<f32> {
        let chosen = self.scores.as_ref().map(|scores| {
            let best = highest(scores.iter().copied());
            (-log_sum_exp(scores.iter().map(|score| score - best))).exp()
        });
        let sure = chosen.or(self.free.as_ref().map(|(_, sure)| *sure))?;
        Some(sure.min(if self.is_guess { GUESS } else { SUREST }))
    }

    /// Adds what one `sign` says for each choice.
    pub fn weigh(&mut self, sign: &str, values: Vec<f32>) -> Result<()> {
        if !values.is_empty() && values.len() == self.choices.len() {
            let logged = json!({ "sign": sign, "values": values, "choices": self.choices });
            tracing::trace!(target: "referent::signs", "{logged}");
            let (weight, scores) =
                (self.weights.of(sign)?, self.scores.get_or_insert_with(|| vec![0.0; values.len()]));
            scores.iter_mut().zip(values).for_each(|(score, value)| *score += weight * value);
        }
        Ok(())
    }

    /// An answer in its own words, which is right with a `probability`.
    pub fn propose(&mut self, answer: impl Into<String>, probability: f32) {
        self.free = Some((answer.into(), probability)).filter(|(answer, _)| !answer.is_empty());
    }

    /// The same, in the place of the choices that a question without options was given.
    pub(super) fn answer_freely(&mut self, answer: &str, probability: f32) {
        (self.choices, self.scores) = (Vec::new(), None);
        self.propose(answer, probability);
    }

    pub fn is_yes_or_no(&self) -> bool {
        [["yes"], ["no"]].iter().all(|wanted| self.choices.iter().any(|choice| begins_with(choice, wanted)))
    }

    /// Adds a `sign` that speaks for yes by a `value`, and against every answer but no.
    pub(super) fn affirm(&mut self, sign: &str, value: f32) -> Result<()> {
        let side = |choice: &String| {
            f32::from(begins_with(choice, &["yes"])) - f32::from(begins_with(choice, &["no"]))
        };
        let sides = Vec::from_iter(self.choices.iter().map(side));
        self.weigh("denial", sides.iter().map(|side| side.abs()).collect())?;
        self.weigh(sign, sides.iter().map(|side| side * value / 2.0).collect())
    }

    /// The topic was not found in `times`, and is absent with a `probability`. A free question gets the `answer`.
    pub(super) fn deny(
        &mut self,
        answer: &str,
        probability: f32,
        times: (f64, f64),
        note: String,
    ) -> Result<()> {
        self.is_denied = true;
        self.cite(times, note);
        let denials = Vec::from_iter(
            self.choices.iter().map(|choice| probability * f32::from(begins_with(choice, &DENIALS))),
        );
        if denials.iter().any(|denial| *denial > 0.0) {
            self.weigh("denial", denials)?;
        } else if self.question.options.is_empty() {
            self.answer_freely(answer, probability);
        } else {
            self.is_guess = true;
        }
        Ok(())
    }

    /// What was looked at in `times` does not tell. Options still force a choice.
    pub(super) fn give_up(&mut self, times: (f64, f64), note: String) {
        self.is_guess = !self.question.options.is_empty();
        self.untold = Some(note.clone()).filter(|_| !self.is_guess);
        self.cite(times, note);
    }

    pub(super) fn cite(&mut self, (start_s, end_s): (f64, f64), note: impl Into<String>) {
        self.evidence.push(Evidence { start_s, end_s, note: note.into() });
    }

    /// A case of `prompts/ask/notes.txt`, about the topic.
    pub(super) fn note(&self, context: &Context, case: &str) -> Result<String> {
        context.client.phrase("ask/notes", case, json!({ "words": self.topic }))
    }

    /// Whether a look at the frames is needless: the answer is no close call, or is no choice that a look could settle.
    pub fn is_settled(&self) -> bool {
        let is_measured = self.free.is_some() && self.choices.is_empty();
        self.untold.is_some() || is_measured || self.scores.is_some() && self.confidence() >= Some(CLOSE_CALL)
    }
}
