//! What has been learnt about a question so far.

use serde::{Deserialize, Serialize};

use super::{Approach, Query, Question};
use crate::calibration::answers::*;

/// A part of the video that an answer rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    pub start_s: f64,
    pub end_s: f64,
    pub note: String,
}

pub struct QuestionState {
    pub question: Question,
    /// Only the embedded planner gives one. It needs measures turned into scores; a strong one reads them.
    pub query: Option<Query>,
    /// For each option, the log-odds that the evidence gives it.
    option_scores: Option<Vec<f32>>,
    /// The best free answer so far.
    pub guess: Option<String>,
    pub evidence: Vec<Evidence>,
    /// The answer once it is given, with its position among the options.
    pub given: Option<(String, Option<usize>)>,
}

/// The position of the greatest value; the first, of equals.
pub(super) fn best_of(values: &[f32]) -> Option<usize> {
    (0..values.len()).rev().max_by(|&a, &b| values[a].total_cmp(&values[b]))
}

impl QuestionState {
    pub fn new(question: Question, query: Option<Query>) -> Self {
        Self { question, query, option_scores: None, guess: None, evidence: Vec::new(), given: None }
    }

    /// The answer, or the best so far, with its position among the options.
    pub fn best(&self) -> Option<(String, Option<usize>)> {
        let option = self.option_scores.as_deref().and_then(best_of);
        let guess =
            self.guess.clone().filter(|_| self.question.options.is_empty()).map(|guess| (guess, None));
        self.given.clone().or(option.map(|at| (self.question.options[at].clone(), Some(at)))).or(guess)
    }

    pub fn approach(&self) -> Option<Approach> {
        self.query.as_ref().map(|query| query.approach)
    }

    pub fn topic(&self) -> &str {
        self.query.as_ref().map_or(&self.question.text, |query| &query.topic)
    }

    /// Adds one measure's log-odds for each option.
    pub fn add_scores(&mut self, odds: Vec<f32>) {
        if !odds.is_empty() && odds.len() == self.question.options.len() {
            let scores = self.option_scores.get_or_insert_with(|| vec![0.0; odds.len()]);
            scores.iter_mut().zip(odds).for_each(|(score, more)| *score += more);
        }
    }

    pub(super) fn cite(&mut self, (start_s, end_s): (f64, f64), note: impl Into<String>) {
        self.evidence.push(Evidence { start_s, end_s, note: note.into() });
    }

    pub fn is_settled(&self) -> bool {
        let Some(mut scores) = self.option_scores.clone() else { return self.guess.is_some() };
        scores.sort_by(|a, b| b.total_cmp(a));
        scores[0] - scores[1] >= CLEAR
    }
}
