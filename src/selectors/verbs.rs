//! The table of verbs in `prompts/verbs.txt`, and where one stands in some words.

use std::ops::Range;

use super::words;
use crate::geometry::Change;
use crate::{Error, Result};

/// How to tell that a verb's action happens.
#[derive(Clone, Debug, PartialEq)]
pub enum Verb {
    /// By the track of its subject.
    Own(Change),
    /// By the track of its object.
    Caused(Change),
    /// By the words for a thing's state before, and after.
    Switch([String; 2]),
    Other,
}

#[derive(Default)]
pub struct Verbs {
    phrases: Vec<(Vec<String>, Verb)>,
    /// Each a verb, and then its irregular forms.
    forms: Vec<Vec<String>>,
    before_a_noun: Vec<String>,
    pub idle: Vec<String>,
}

impl Verbs {
    pub fn parse(table: &str) -> Result<Self> {
        let mut verbs = Self::default();
        for (number, line) in
            (1..).zip(table.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        {
            let fault =
                || Error::input(format!("verbs.txt, line {number}: expected a known heading and a colon"));
            let (heading, list) = line.split_once(':').ok_or_else(fault)?;
            let list = Vec::from_iter(list.split(',').map(words).filter(|phrase| !phrase.is_empty()));
            let verb = match (heading.trim(), heading.split_once('>')) {
                ("forms", _) => {
                    verbs.forms = list;
                    continue;
                }
                ("before a noun", _) => {
                    verbs.before_a_noun = list.concat();
                    continue;
                }
                ("idle", _) => {
                    verbs.idle = list.concat();
                    continue;
                }
                (_, Some((before, after))) => {
                    Verb::Switch([before, after].map(|state| state.trim().to_owned()))
                }
                ("other", _) => Verb::Other,
                ("dropped", _) => Verb::Caused(Change::Falls),
                (name, _) => match serde_json::from_value(name.into()).map_err(|_| fault())? {
                    change @ (Change::Lifted | Change::Placed) => Verb::Caused(change),
                    change => Verb::Own(change),
                },
            };
            verbs.phrases.extend(list.into_iter().map(|phrase| (phrase, verb.clone())));
        }
        Ok(verbs)
    }

    /// Whether `word` is the verb `plain`, with any ending.
    pub fn is_form(&self, word: &str, plain: &str) -> bool {
        let last = plain.chars().last().unwrap_or_default();
        let stems = [plain.to_owned(), plain.trim_end_matches('e').to_owned(), format!("{plain}{last}")];
        let ends = |stem: &str, endings: &[&str]| {
            word.strip_prefix(stem).is_some_and(|rest| endings.contains(&rest))
        };
        ends(plain, &["", "s", "es"])
            || stems.iter().any(|stem| ends(stem, &["ed", "ing"]))
            || plain.strip_suffix('y').is_some_and(|stem| ends(stem, &["ies", "ied"]))
            || self.forms.iter().any(|forms| forms[0] == plain && forms.iter().any(|form| form == word))
    }

    /// "Sitting" for "sit" or "sits".
    pub fn participle(&self, word: &str) -> String {
        let known =
            self.phrases.iter().map(|(phrase, _)| phrase[0].as_str()).find(|plain| self.is_form(word, plain));
        let plain =
            known.unwrap_or(word.strip_suffix('s').filter(|rest| !rest.ends_with('s')).unwrap_or(word));
        let vowels = Vec::from_iter(plain.chars().rev().map(|letter| "aeiou".contains(letter)));
        match (plain.strip_suffix("ie"), plain.strip_suffix('e'), plain.chars().last()) {
            _ if plain.ends_with("ing") && known.is_none() => plain.to_owned(),
            (Some(stem), ..) => format!("{stem}ying"),
            (_, Some(stem), _) if !stem.ends_with('e') => format!("{stem}ing"),
            (.., Some(last))
                if vowels.starts_with(&[false, true])
                    && !vowels[2..].contains(&true)
                    && !"wxy".contains(last) =>
            {
                format!("{plain}{last}ing")
            }
            _ => format!("{plain}ing"),
        }
    }

    /// The longest phrase that `words` begin with. One that takes an object may have it before its last word.
    fn beginning(&self, words: &[String]) -> Option<(usize, &Verb)> {
        let leads = |part: &[String]| {
            part.len() <= words.len() && part.iter().zip(words).all(|(plain, word)| self.is_form(word, plain))
        };
        let fits = |(phrase, verb): &&(Vec<String>, Verb)| {
            let is_parted =
                matches!(verb, Verb::Caused(_) | Verb::Switch(_)) && words.last() == phrase.last();
            leads(phrase) || (is_parted && phrase.len() == 2 && leads(&phrase[..1]))
        };
        let (phrase, verb) = self.phrases.iter().filter(fits).max_by_key(|(phrase, _)| phrase.len())?;
        Some((if leads(phrase) { phrase.len() } else { 1 }, verb))
    }

    /// The same `words`, with the last verb that has no ending as in "is going", which cannot be taken for a noun.
    pub fn in_progress(&self, words: &[String]) -> Vec<String> {
        let is_plain = |at: &usize| {
            self.phrases
                .iter()
                .any(|(phrase, verb)| phrase[0] == words[*at] && *verb != Verb::Own(Change::Shown))
        };
        let mut words = words.to_vec();
        if let Some(at) = self.find(&words).into_iter().map(|(at, _)| at.start).rfind(is_plain) {
            words.splice(at..=at, ["is".to_owned(), self.participle(&words[at])]);
        }
        words
    }

    /// Every verb among `words`, in order.
    pub fn find(&self, words: &[String]) -> Vec<(Range<usize>, &Verb)> {
        let (mut found, mut at) = (Vec::<(Range<usize>, &Verb)>::new(), 0);
        while at < words.len() {
            // In "goes left" the second word is no verb, but in "seen leaving" it is the one that matters.
            let follows = found.last().is_some_and(|(last, verb)| {
                last.end == at && !(**verb == Verb::Own(Change::Shown) && words[at].ends_with("ing"))
            });
            let is_noun = at > 0 && self.before_a_noun.contains(&words[at - 1]);
            match self.beginning(&words[at..]).filter(|_| !follows && !is_noun) {
                Some((length, verb)) => {
                    found.push((at..at + length, verb));
                    at += length;
                }
                None => at += 1,
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::geometry::tests::seeded;

    fn verbs() -> Verbs {
        Verbs::parse(include_str!("../../prompts/verbs.txt")).unwrap()
    }

    #[test]
    fn verbs_are_found_in_any_form_and_not_where_they_are_nouns() {
        let verbs = verbs();
        let found =
            |text| Vec::from_iter(verbs.find(&words(text)).into_iter().map(|(at, verb)| (at, verb.clone())));
        assert_eq!(found("the goat on the left stopped moving"), [(5..7, Verb::Own(Change::Stops))]);
        assert_eq!(found("a tram left"), [(2..3, Verb::Own(Change::Leaves))]);
        assert_eq!(found("the hen goes left"), [(2..3, Verb::Other)]);
        assert_eq!(found("she puts the kettle down"), [(1..2, Verb::Caused(Change::Placed))]);
        assert_eq!(found("geese seen leaving")[1], (2..3, Verb::Own(Change::Leaves)));
        assert_eq!(
            ["sat", "lies", "waves", "claps", "singing", "knit"].map(|word| verbs.participle(word)),
            ["sitting", "lying", "waving", "clapping", "singing", "knitting"]
        );
        assert!(Verbs::parse("\nwobbles: wobble").is_err_and(|fault| fault.to_string().contains("line 2")));
    }

    proptest! {
        #![proptest_config(seeded(64))]
        #[test]
        fn verbs_lie_apart_within_the_words(text in "((put|down|the|up|go|left|turn|on|seen|é|stop|moving) ){0,9}") {
            let (verbs, words) = (verbs(), words(&text));
            let found = verbs.find(&words);
            prop_assert!(found.iter().all(|(at, _)| !at.is_empty() && at.end <= words.len()));
            prop_assert!(found.is_sorted_by(|a, b| a.0.end <= b.0.start));
        }
    }
}
