//! Worked examples of sentences and questions with their queries, and which of them to show for a new one.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;

use crate::query::{Ask, Query, Selector, Test, stem, words};
use crate::{Error, Result};

/// How much a phrase still counts once a chosen example has covered it.
const COVERED: f32 = 0.45;

#[derive(Serialize)]
pub struct Example {
    pub sentence: String,
    pub selector: Query,
    #[serde(skip)]
    phrases: BTreeSet<String>,
}

pub struct Examples {
    examples: Vec<Example>,
    /// How telling each phrase is: rare ones more.
    weights: HashMap<String, f32>,
    /// For each word, how often it occurs, how often in the name of a thing, and how often in no quotation.
    uses: HashMap<String, [u32; 3]>,
}

fn phrases(words: &[String]) -> BTreeSet<String> {
    let stem = |word: &String| format!("~{}", stem(word));
    (1..=3)
        .flat_map(|length| words.windows(length))
        .map(|run| run.join(" "))
        .chain(words.iter().map(stem))
        .collect()
}

/// The words with which a selector names things.
fn names(selector: &Selector) -> HashSet<String> {
    let others = selector
        .cues()
        .filter(|cue| matches!(cue.test, Test::Relation(..)))
        .filter_map(|cue| cue.test.quoted());
    selector.0.iter().map(|target| target.subject.as_str()).chain(others).flat_map(words).collect()
}

impl Examples {
    /// Reads lines of a sentence, a tab and a selector.
    pub fn parse(table: &str) -> Result<Self> {
        let mut examples = Self { examples: Vec::new(), weights: HashMap::new(), uses: HashMap::new() };
        for (number, line) in
            (1..).zip(table.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        {
            let fault = |cause: &dyn std::fmt::Display| {
                Error::input(format!("plan_examples.tsv, line {number}: {cause}"))
            };
            let (sentence, selector) = line.split_once('\t').ok_or_else(|| fault(&"no tab"))?;
            examples.add(sentence, selector.parse().map_err(|cause| fault(&cause))?);
        }
        let count = examples.examples.len() as f32;
        examples.weights.values_mut().for_each(|weight| *weight = (count / *weight).ln());
        Ok(examples)
    }

    fn add(&mut self, sentence: &str, selector: Query) {
        let (named, quoted) =
            (names(&selector.subject), selector.quotations().flat_map(words).collect::<HashSet<_>>());
        for word in words(sentence) {
            let uses = [true, named.contains(&word), !quoted.contains(&word)];
            self.uses
                .entry(word)
                .or_default()
                .iter_mut()
                .zip(uses)
                .for_each(|(count, used)| *count += u32::from(used));
        }
        // What is named does not change how a sentence is translated, so it must not attract examples.
        let unnamed: Vec<String> = words(sentence)
            .into_iter()
            .map(|word| if named.contains(&word) { "_".into() } else { word })
            .collect();
        let phrases = phrases(&unnamed);
        phrases.iter().for_each(|phrase| *self.weights.entry(phrase.clone()).or_default() += 1.0);
        self.examples.push(Example { sentence: words(sentence).join(" "), selector, phrases });
    }

    fn share(&self, word: &str, role: usize) -> Option<f32> {
        self.uses.get(word).map(|uses| uses[role] as f32 / uses[0] as f32)
    }

    /// The share of `words` that the examples know; it is low for other languages.
    pub fn familiarity(&self, words: &[String]) -> f32 {
        words.iter().filter(|word| self.uses.contains_key(*word)).count() as f32 / words.len().max(1) as f32
    }

    /// The words that `query` neither quotes nor, going by the examples, could have turned into a keyword.
    pub fn dropped(&self, sentence: &[String], query: &Query) -> Vec<String> {
        let quoted: HashSet<String> = query.quotations().flat_map(words).collect();
        let is_dropped = |word: &&String| {
            !quoted.contains(*word) && self.share(word, 2).is_none_or(|unquoted| unquoted < 0.1)
        };
        sentence.iter().filter(is_dropped).cloned().collect()
    }

    /// Examples that between them cover the sentence's phrases, the nearest last.
    pub fn nearest(&self, sentence: &[String], is_question: bool, count: usize) -> Vec<&Example> {
        let blank = |word: &String| {
            if self.share(word, 1).is_none_or(|named| named > 0.6) { "_".into() } else { word.clone() }
        };
        let own: BTreeSet<String> = phrases(&sentence.iter().map(blank).collect::<Vec<_>>())
            .into_iter()
            .chain(phrases(sentence))
            .collect();
        let weight = |phrase: &String| self.weights.get(phrase).copied().unwrap_or(0.0);
        let mut wanted: HashMap<&String, f32> = own.iter().map(|phrase| (phrase, weight(phrase))).collect();
        let mut left: Vec<(&Example, f32)> = self
            .examples
            .iter()
            .filter(|example| (example.selector.ask != Ask::Masks) == is_question)
            .map(|example| (example, example.phrases.iter().map(weight).sum::<f32>().powf(0.6)))
            .collect();
        let mut chosen = Vec::new();
        while chosen.len() < count {
            let fit = |(example, bulk): &(&Example, f32)| {
                example.phrases.iter().filter_map(|phrase| wanted.get(phrase)).sum::<f32>() / (bulk + 2.0)
            };
            let fits = left.iter().map(fit).enumerate();
            let Some((best, _)) = fits.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            let (example, _) = left.remove(best);
            wanted
                .iter_mut()
                .filter(|(phrase, _)| example.phrases.contains(**phrase))
                .for_each(|(_, weight)| *weight *= COVERED);
            chosen.push(example);
        }
        chosen.reverse();
        chosen
    }
}
