//! Writes the likeliest queries step by step. The parser is the grammar, and quotes can only point at the input.

use crate::Result;
use crate::geometry::{highest, log_sum_exp};
use crate::query::{Ask, Query};

/// So many readings are given, of those that are at least this likely beside the best.
const READINGS: usize = 2;
const LEAST_SHARE: f32 = 0.05;
/// After so many calls of the model, only the likeliest step is followed.
const MOST_BRANCHING: usize = 48;
const MOST_STEPS: usize = 60;
/// What may stand before a step. No two of them give a query.
const SEPARATORS: [&str; 4] = [" | ", " + ", ": ", " "];

#[derive(Clone, Debug)]
pub struct Reading {
    pub query: Query,
    pub probability: f32,
}

/// The start of a query.
#[derive(Clone)]
struct Draft {
    /// Numbered as `tools/export/planner.py` says, from the keyword that both begins and ends a query.
    steps: Vec<i64>,
    text: String,
    /// The first word of a quote that is still open.
    quote: Option<usize>,
    probability: f32,
}

pub struct Search<'a> {
    pub keywords: &'a [String],
    pub words: &'a [String],
    pub is_question: bool,
}

impl Search<'_> {
    /// The `text` with one more `part`, if a query can go on so.
    fn extended(text: &str, part: &str) -> Option<String> {
        let separators = if text.is_empty() { &[""][..] } else { &SEPARATORS };
        let mut texts = separators.iter().map(|separator| format!("{text}{separator}{part}"));
        texts.find(|text| text.parse::<Query>().err().is_none_or(|fault| fault.is_unfinished()))
    }

    fn quoted(&self, first: usize, last: usize) -> String {
        let words = self.words[first..=last].iter().map(String::as_str).filter(|word| *word != ",");
        format!("\"{}\"", Vec::from_iter(words).join(" ").replace(" 's", "'s"))
    }

    /// The text and the open quote after a `step`, if the grammar allows that.
    fn after(&self, draft: &Draft, step: usize) -> Option<(String, Option<usize>)> {
        let (keywords, words) = (self.keywords.len(), self.words.len());
        let is_finished = || draft.text.parse::<Query>().is_ok();
        match draft.quote {
            Some(first) => {
                let last = step.checked_sub(keywords + words).filter(|last| *last >= first)?;
                Some((Self::extended(&draft.text, &self.quoted(first, last))?, None))
            }
            None if step == 0 => is_finished().then(|| (draft.text.clone(), None)),
            None if draft.steps.len() > MOST_STEPS && is_finished() => None,
            None if step < keywords => {
                let text = Self::extended(&draft.text, &self.keywords[step])?;
                // A question begins with what it asks, and nothing else does.
                let asks = || {
                    !format!("{text} \"object\"").parse::<Query>().is_ok_and(|query| query.ask == Ask::Masks)
                };
                (!draft.text.is_empty() || asks() == self.is_question).then_some((text, None))
            }
            None => {
                let first = Some(step - keywords).filter(|first| *first < words)?;
                Self::extended(&draft.text, &self.quoted(first, first))?;
                Some((draft.text.clone(), Some(first)))
            }
        }
    }

    /// Likeliest first. `logits` gives those of the step after some others.
    pub fn readings(&self, mut logits: impl FnMut(&[i64]) -> Result<Vec<f32>>) -> Result<Vec<Reading>> {
        let mut drafts = vec![Draft { steps: vec![0], text: String::new(), quote: None, probability: 1.0 }];
        let (mut readings, mut calls) = (Vec::<Reading>::new(), 0);
        while let Some(draft) = drafts.pop().filter(|draft| draft.steps.len() < 2 * MOST_STEPS) {
            let is_spent = calls > MOST_BRANCHING;
            let is_outdone = |best: &Reading| is_spent || draft.probability < LEAST_SHARE * best.probability;
            if readings.len() == READINGS || readings.first().is_some_and(is_outdone) {
                break;
            }
            if let ([_, .., 0], Ok(query)) = (&draft.steps[..], draft.text.parse()) {
                readings.push(Reading { query, probability: draft.probability });
                continue;
            }
            let logits = logits(&draft.steps)?;
            let allowed =
                Vec::from_iter((0..logits.len()).filter_map(|step| Some((step, self.after(&draft, step)?))));
            let best = highest(allowed.iter().map(|(step, _)| logits[*step]));
            let total = best + log_sum_exp(allowed.iter().map(|(step, _)| logits[*step] - best));
            calls += 1;
            if is_spent {
                drafts.clear();
            }
            for (step, (text, quote)) in allowed {
                let probability = draft.probability * (logits[step] - total).exp();
                drafts.push(Draft {
                    steps: [&draft.steps[..], &[step as i64]].concat(),
                    text,
                    quote,
                    probability,
                });
            }
            drafts.sort_by(|a, b| a.probability.total_cmp(&b.probability));
        }
        Ok(readings)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::geometry::tests::seeded;

    proptest! {
        #![proptest_config(seeded(16))]
        #[test]
        fn any_logits_give_a_query_that_quotes_only_the_input(seed: u64, is_question: bool) {
            let keywords = ["", "\"object\"", "one", "not", "near", "left", "first", "count", "more than", "or"];
            let (keywords, words) = (keywords.map(String::from), ["two", ",", "hens"].map(String::from));
            let mut random = fastrand::Rng::with_seed(seed);
            let search = Search { keywords: &keywords, words: &words, is_question };
            let readings = search.readings(|_| Ok((0..16).map(|_| 9.0 * random.f32()).collect())).unwrap();
            let query = &readings[0].query;
            prop_assert_eq!(query.ask != Ask::Masks, is_question);
            prop_assert!(query.quotations().all(|words| ["two", "hens", "two hens", "object"].contains(&words)));
        }
    }
}
