//! The worked examples that suggest how a question is best answered.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::answering::Approach;
use crate::selectors::{stem, words};
use crate::{Error, Result};

pub(super) struct Example {
    /// The question, and any options after bars.
    pub text: String,
    pub approach: Approach,
    /// The topic; for an option, the cue that it stands for.
    pub meaning: String,
}

/// The lines of `prompts/ask/questions.tsv` or `prompts/ask/options.tsv`.
pub(super) struct QuestionExamples(pub Vec<Example>);

fn features(text: &str) -> BTreeSet<String> {
    let phrases = |(part, text): (usize, &str)| {
        let (mut stems, mark) = (vec!["^".to_owned()], if part == 0 { "" } else { "|" });
        let stem = |word: &String| if word.parse::<u32>().is_ok() { "two" } else { stem(word) }.to_owned();
        stems
            .extend(words(text).iter().filter(|word| !["the", "a", "an"].contains(&word.as_str())).map(stem));
        let runs = (1..=3).flat_map(|length| stems.windows(length)).filter(|run| *run != ["^"]);
        runs.map(|run| format!("{mark}{}", run.join(" "))).collect::<Vec<_>>()
    };
    text.split('|').enumerate().flat_map(phrases).collect()
}

impl QuestionExamples {
    pub fn parse(file: &str, table: &str) -> Result<Self> {
        let example = |(number, line): (usize, &str)| {
            let mut fields = line.split('\t').map(str::trim);
            let (text, approach) =
                (fields.next().unwrap_or_default().to_owned(), fields.next().unwrap_or_default());
            let approach = serde_json::from_value(approach.to_lowercase().into())
                .map_err(|cause| Error::input(format!("{file}, line {number}: {cause}")))?;
            Ok(Example { text, approach, meaning: fields.next().unwrap_or_default().to_owned() })
        };
        let lines =
            (1..).zip(table.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'));
        lines.map(example).collect::<Result<_>>().map(Self)
    }

    /// Each example with its likeness to `text`, from 0 to 1, the nearest first. A phrase counts by how
    /// surely it tells one `label` from the others, so the names of things hardly do.
    pub fn nearest<L: Ord>(&self, text: &str, label: impl Fn(&Example) -> L) -> Vec<(&Example, f32)> {
        let all: Vec<BTreeSet<String>> = self.0.iter().map(|example| features(&example.text)).collect();
        let mut uses: HashMap<&String, BTreeMap<L, f32>> = HashMap::new();
        for (example, phrases) in self.0.iter().zip(&all) {
            phrases.iter().for_each(|phrase| {
                *uses.entry(phrase).or_default().entry(label(example)).or_default() += 1.0
            });
        }
        let weight = |phrase: &String| {
            let counts = || uses.get(phrase).into_iter().flat_map(BTreeMap::values);
            (counts().copied().fold(0.0, f32::max) / (counts().sum::<f32>() + 1.5)).powi(3)
        };
        let (own, size) =
            (features(text), |phrases: &BTreeSet<String>| phrases.iter().map(weight).sum::<f32>());
        let likeness = |phrases: &BTreeSet<String>| {
            own.intersection(phrases).map(weight).sum::<f32>() / (size(&own) * size(phrases)).sqrt().max(1e-6)
        };
        let mut nearest: Vec<_> = self.0.iter().zip(all.iter().map(likeness)).collect();
        nearest.sort_by(|a, b| b.1.total_cmp(&a.1));
        nearest
    }

    /// The question without the words that such questions mostly leave out of their topic.
    pub fn topic(&self, question: &[String], approach: Approach) -> String {
        let split = |example: &Example| {
            (
                example.approach,
                words(example.text.split('|').next().unwrap_or_default()),
                words(&example.meaning),
            )
        };
        let examples: Vec<_> = self.0.iter().map(split).collect();
        let is_kept = |word: &&String| {
            let votes = |is_alike: bool| {
                let voters = examples
                    .iter()
                    .filter(|(its, asked, _)| (*its == approach) == is_alike && asked.contains(word));
                voters.map(|(.., topic)| if topic.contains(word) { 1 } else { -1 }).reduce(|a, b| a + b)
            };
            votes(true).or_else(|| votes(false)).is_none_or(|votes| votes >= 0)
        };
        let kept: Vec<&str> = question.iter().filter(is_kept).map(String::as_str).collect();
        let says_nothing = kept.iter().all(|word| word.len() < 3 || *word == "the");
        if says_nothing { String::new() } else { kept.join(" ") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prompts::Prompts;

    fn table(file: &str) -> QuestionExamples {
        QuestionExamples::parse(file, Prompts::load(None).unwrap().source(file)).unwrap()
    }

    #[test]
    fn new_questions_are_read_like_their_nearest_examples() {
        let examples = table("ask/questions.tsv");
        for (question, approach, topic) in [
            ("How many wombats can you see in this clip?|1|2", Approach::Count, "wombats"),
            ("In which direction does the gondola travel?", Approach::Direction, "the gondola"),
            ("Which of these was on screen first?|a kettle|a yak", Approach::First, ""),
            ("What is shown right after the lighthouse?", Approach::After, "the lighthouse"),
            ("What colour is the tractor?|red|green", Approach::Colour, "the tractor"),
        ] {
            let asked = words(question.split('|').next().unwrap());
            assert_eq!(
                examples.nearest(question, |example| example.approach)[0].0.approach,
                approach,
                "{question}"
            );
            assert_eq!(examples.topic(&asked, approach), topic);
        }
    }

    #[test]
    fn options_that_share_their_words_get_their_own_cues() {
        let mut examples = table("ask/options.tsv");
        examples.0.retain(|example| example.approach == Approach::Direction);
        let cue = |option| examples.nearest(option, |example| example.meaning.clone())[0].0.meaning.clone();
        assert_eq!(cue("It glides from the left to the right."), "goes right");
        assert_eq!(cue("It glides from the right to the left."), "goes left");
        assert_eq!(cue("it doesn't move at all"), "still");
        assert!(
            QuestionExamples::parse("mine.tsv", "Why?\tguess")
                .is_err_and(|fault| fault.to_string().contains("line 1"))
        );
    }
}
