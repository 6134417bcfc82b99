//! From a tagger's labels to the things that make such sounds, and from a person's words to its labels.

use std::collections::HashSet;

use crate::calibration::glossary::*;
use crate::geometry::highest;
use crate::query::{stem, words};
use crate::{Error, Result};

/// Words in labels and sentences that tell no sound from another.
const EMPTY_WORDS: [&str; 16] = [
    "a", "an", "and", "by", "etc", "for", "in", "is", "making", "noise", "of", "on", "or", "sound", "the",
    "with",
];

struct Entry {
    things: Vec<String>,
    labels: Vec<String>,
    words: HashSet<String>,
    family: Option<usize>,
}

/// Something that the labels of one sound point to.
pub struct Maker {
    pub things: Vec<String>,
    pub score: f32,
    pub labels: Vec<(String, f32)>,
    family: usize,
}

pub struct Glossary(Vec<Entry>);

pub fn weighed(things: &[String]) -> Vec<(String, f32)> {
    things.iter().cloned().zip(STAND_INS).collect()
}

fn name(label: &str) -> String {
    label.split(',').next().unwrap_or(label).to_lowercase()
}

/// The telling words of a text, cut so that "clapping" meets "claps" and "cries" meets "crying".
fn roots(text: &str) -> HashSet<String> {
    let root = |word: &str| {
        let mut letters: Vec<char> =
            stem(stem(word.trim_end_matches("'s"))).replace('y', "i").chars().collect();
        letters.dedup();
        String::from_iter(letters)
    };
    let empty = EMPTY_WORDS.map(root);
    words(text).iter().map(|word| root(word)).filter(|root| !empty.contains(root)).collect()
}

impl Glossary {
    pub fn parse(table: &str) -> Result<Self> {
        let mut entries: Vec<Entry> = Vec::new();
        let list = |text: &str, mark: char| {
            text.split(mark).map(|item| item.trim().to_lowercase()).filter(|item| !item.is_empty()).collect()
        };
        for (number, line) in
            (1..).zip(table.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        {
            let (things, rest) = line
                .split_once(':')
                .ok_or_else(|| Error::input(format!("sounds.txt, line {number}: no colon")))?;
            let (labels, more) = rest.split_once('~').unwrap_or((rest, ""));
            let family =
                entries.iter().rposition(|entry| entry.family.is_none()).filter(|_| line.starts_with(' '));
            let words = roots(&format!("{} {more}", things.split(',').next().unwrap_or_default()));
            entries.push(Entry { things: list(things, ','), labels: list(labels, ';'), words, family });
        }
        Ok(Self(entries))
    }

    fn entry(&self, label: &str) -> Option<usize> {
        let name = name(label);
        self.0.iter().position(|entry| entry.labels.contains(&name))
    }

    fn family(&self, label: &str) -> Option<usize> {
        self.entry(label).map(|at| self.0[at].family.unwrap_or(at))
    }

    pub fn labels(&self) -> Vec<String> {
        self.0.iter().flat_map(|entry| entry.labels.clone()).collect()
    }

    /// The maker of each family that has members.
    pub fn families(&self) -> Vec<String> {
        let heads = (0..self.0.len()).filter(|&at| self.0.iter().any(|entry| entry.family == Some(at)));
        heads.filter_map(|at| self.0[at].things.first().cloned()).collect()
    }

    /// The maker of speech, and its label.
    pub fn speech(&self) -> (&[String], &str) {
        let entry = self.0.iter().find(|entry| entry.family.is_some() && !entry.labels.is_empty());
        entry.map_or((&[], ""), |entry| (&entry.things, &entry.labels[0]))
    }

    /// The makers behind some labels, which are given best first.
    pub fn makers(&self, labels: &[(String, f32)]) -> Vec<Maker> {
        let mut makers: Vec<Maker> = Vec::new();
        for label in labels {
            let Some((entry, family)) = self.entry(&label.0).zip(self.family(&label.0)) else { continue };
            let things = self.0[entry].things.clone();
            match makers.iter_mut().find(|maker| maker.things.first() == things.first()) {
                Some(maker) => maker.labels.push(label.clone()),
                None if things.is_empty() => {}
                None => makers.push(Maker { things, score: label.1, labels: vec![label.clone()], family }),
            }
        }
        // "Animal" beside "Dog" is the dog once more, and says nothing for the cow beside it.
        let is_broad = |maker: &mut Maker| maker.things.first() == self.0[maker.family].things.first();
        for broad in makers.extract_if(.., is_broad).collect::<Vec<_>>() {
            let best =
                highest(makers.iter().filter(|maker| maker.family == broad.family).map(|maker| maker.score));
            if best < PARTICULAR * broad.score {
                makers.push(broad);
                continue;
            }
            for maker in makers.iter_mut().filter(|maker| maker.family == broad.family) {
                maker.score *= (broad.score / best).max(1.0);
                maker.labels.extend(broad.labels.iter().cloned());
            }
        }
        makers
    }

    /// Who may have made a sound, given a weight for each guess at it. Without guesses, any family's maker.
    pub fn guessed_makers(&self, guesses: &[(String, f32)]) -> Vec<(String, f32)> {
        if guesses.is_empty() {
            // Had it been a person, it would most likely have been speech, and known.
            let weight = |name: &String| if self.speech().0.contains(name) { STAND_INS[1] } else { 1.0 };
            return self.families().iter().map(|name| (name.clone(), weight(name))).collect();
        }
        let mut makers = Vec::new();
        for (label, weight) in guesses {
            let Some((entry, family)) = self.entry(label).zip(self.family(label)) else { continue };
            // What has no caption of its own is still like its family.
            let kin = self.0[family].things.first().map(|name| (name.clone(), STAND_INS[2]));
            let all = weighed(&self.0[entry].things).into_iter().chain(kin);
            makers.extend(all.map(|(name, share)| (name, share * weight)));
        }
        makers
    }

    /// How well what a `maker` was `heard` to do fits the `named` labels. Taggers confuse a yelp with a bark,
    /// and often know no more than the family.
    pub fn kinship(&self, named: &[String], heard: &[(String, f32)], maker: &str) -> f32 {
        let is_made = |entry: Option<usize>| {
            entry.is_some_and(|at| self.0[at].things.first().is_some_and(|own| own == maker))
        };
        let fit = |wanted: &String| match heard.iter().any(|(label, _)| name(label) == *wanted) {
            true => 1.0,
            false => KIN * f32::from(is_made(self.entry(wanted)) || is_made(self.family(wanted))),
        };
        named.iter().map(fit).fold(0.0, f32::max)
    }

    /// Those of the `labels` that account for most of the words in `text`.
    pub fn named(&self, text: &str, labels: &[String]) -> Vec<String> {
        let wanted = roots(text);
        let fit = |label: &String| {
            let (own, entry) = (roots(label), self.entry(label).map(|at| &self.0[at].words));
            wanted
                .iter()
                .filter(|word| own.contains(*word) || entry.is_some_and(|more| more.contains(*word)))
                .count()
        };
        let fits: Vec<usize> = labels.iter().map(fit).collect();
        let best = fits.iter().copied().max().unwrap_or(0).max(1);
        labels.iter().zip(fits).filter(|(_, fit)| *fit == best).map(|(label, _)| label.clone()).collect()
    }
}
