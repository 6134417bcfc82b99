//! What has been learnt about a question so far.

use serde::{Deserialize, Serialize};

use super::{Approach, Query, Question};
use crate::calibration::answers::*;
use crate::geometry::{highest, log_sum_exp, sigmoid};
use crate::selectors::words;

const DENIALS: [&str; 8] = ["no", "none", "never", "neither", "nobody", "nothing", "zero", "0"];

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
    /// The options, or else the answers that the question itself offers.
    pub choices: Vec<String>,
    /// For each choice, the log-odds that the evidence gives it.
    scores: Option<Vec<f32>>,
    /// The best free answer so far, with the probability that its measure is right.
    free: Option<(String, f32)>,
    /// The probability that what was measured is what the question is about.
    premise: f32,
    /// What the question takes for granted is not in the video.
    pub is_denied: bool,
    /// Nothing in the video decided among the options.
    pub is_guess: bool,
    /// Why it cannot be told.
    pub untold: Option<String>,
    pub evidence: Vec<Evidence>,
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

impl QuestionState {
    pub fn new(question: Question, query: Option<Query>) -> Self {
        let offered =
            query.iter().flat_map(|query| &query.alternatives).filter(|_| question.options.is_empty());
        let choices = question.options.iter().chain(offered).cloned().collect();
        let (scores, free, is_denied, is_guess, untold, evidence, given) = Default::default();
        Self {
            question,
            query,
            choices,
            scores,
            free,
            premise: 1.0,
            is_denied,
            is_guess,
            untold,
            evidence,
            given,
        }
    }

    /// The answer, or the best so far, with its position among the options.
    pub fn best(&self) -> Option<(String, Option<usize>)> {
        let is_free = self.question.options.is_empty();
        let chosen = self
            .scores
            .as_deref()
            .and_then(best_of)
            .map(|at| (self.choices[at].clone(), Some(at).filter(|_| !is_free)));
        let free = self.free.clone().filter(|_| is_free).map(|(answer, _)| (answer, None));
        self.given.clone().or(chosen).or(free)
    }

    /// The probability that the embedded planner's answer is right.
    pub fn confidence(&self) -> Option<f32> {
        let chosen = self.scores.as_ref().map(|scores| {
            let best = highest(scores.iter().copied());
            (-log_sum_exp(scores.iter().map(|score| score - best))).exp().min(SUREST)
        });
        let sure = chosen.or(self.free.as_ref().map(|(_, sure)| *sure)).filter(|_| self.query.is_some())?;
        let chance = 1.0 / self.choices.len().max(1) as f32;
        let sure = if self.is_guess { sure.min(GUESS) } else { sure * self.premise };
        Some(if self.question.options.is_empty() { sure } else { sure.max(chance) })
    }

    pub fn approach(&self) -> Option<Approach> {
        self.query.as_ref().map(|query| query.approach)
    }

    pub fn topic(&self) -> &str {
        self.query.as_ref().map_or(&self.question.text, |query| &query.topic)
    }

    /// Adds one measure's log-odds for each choice.
    pub fn add_scores(&mut self, odds: Vec<f32>) {
        if !odds.is_empty() && odds.len() == self.choices.len() {
            let scores = self.scores.get_or_insert_with(|| vec![0.0; odds.len()]);
            scores.iter_mut().zip(odds).for_each(|(score, more)| *score += more);
        }
    }

    /// An answer in its own words, which is right with a `probability` if the right things were measured.
    pub fn propose(&mut self, answer: impl Into<String>, probability: f32) {
        self.free = Some((answer.into(), probability)).filter(|(answer, _)| !answer.is_empty());
    }

    /// Weighs in the probability that the right things were measured.
    pub(super) fn rest_on(&mut self, probability: f32) {
        self.premise *= probability;
    }

    pub fn is_yes_or_no(&self) -> bool {
        [["yes"], ["no"]].iter().all(|wanted| self.choices.iter().any(|choice| begins_with(choice, wanted)))
    }

    pub(super) fn affirm(&mut self, log_odds: f32) {
        let score = |choice: &String| match (begins_with(choice, &["yes"]), begins_with(choice, &["no"])) {
            (true, _) => log_odds / 2.0,
            (_, true) => -log_odds / 2.0,
            _ => -DENIED,
        };
        self.add_scores(self.choices.iter().map(score).collect());
    }

    /// What the question takes for granted was not found in `times`, and is absent with a `probability`.
    pub(super) fn deny(&mut self, answer: &str, probability: f32, times: (f64, f64), note: String) {
        self.is_denied = true;
        self.rest_on(probability);
        self.cite(times, note);
        let denials = Vec::from_iter(self.choices.iter().map(|choice| begins_with(choice, &DENIALS)));
        if denials.contains(&true) {
            self.add_scores(denials.into_iter().map(|denies| DENIED * f32::from(denies)).collect());
        } else if self.question.options.is_empty() {
            self.choices.clear();
            self.propose(answer, SUREST);
        } else {
            self.is_guess = true;
        }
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

    /// Whether a look at the frames could add nothing.
    pub fn is_settled(&self) -> bool {
        let Some(mut scores) = self.scores.clone() else {
            return self.untold.is_some() || (self.free.is_some() && self.choices.is_empty());
        };
        scores.sort_by(|a, b| b.total_cmp(a));
        scores[0] - scores[1] >= CLEAR
    }

    /// Takes in the log-odds of each of the query's claims. Without any, the answer is the thing's `name`.
    pub(super) fn weigh_claims(&mut self, odds: Vec<f32>, name: String) {
        let Some(Query { claims, .. }) = &self.query else { return };
        let odds = Vec::from_iter(odds.into_iter().map(|odds| CLAIM_TRUST * odds));
        match best_of(&odds) {
            Some(_) if self.is_yes_or_no() => self.affirm(odds[0]),
            Some(_) if !self.choices.is_empty() => self.add_scores(odds),
            // What goes up the picture often goes away as well, so only claims that fail count against the best.
            Some(best) => {
                let rivals =
                    odds.iter().enumerate().filter(|(at, _)| *at != best).map(|(_, odds)| odds.min(0.0));
                self.propose(claims[best].0.clone(), SUREST * sigmoid(odds[best] - highest(rivals)))
            }
            None => self.propose(name, SUREST),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denied(options: &[&str]) -> QuestionState {
        let options = options.iter().map(|option| option.to_string()).collect();
        let mut asked = QuestionState::new(Question { options, ..Question::new("When?") }, None);
        asked.deny("never", 0.9, (0.0, 1.0), String::new());
        asked
    }

    #[test]
    fn a_false_premise_is_denied_where_it_can_be_and_is_else_left_to_a_guess() {
        assert_eq!(denied(&[]).best(), Some(("never".into(), None)));
        let offered = denied(&["at noon", "Never.", "at dusk"]);
        assert!(offered.best() == Some(("Never.".into(), Some(1))) && !offered.is_guess);
        let forced = denied(&["at noon", "at dusk"]);
        assert!(forced.is_guess && !forced.is_settled() && forced.best().is_none());
    }
}
