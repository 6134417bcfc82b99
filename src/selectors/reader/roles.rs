//! Which words of a sentence a selector quotes, and as what.

use std::collections::HashSet;

use super::linear::{Beam, Feature, Lesson, Linear, feature};
use crate::selectors::language::{Selector, Sight, Test};
use crate::selectors::words::{stem, words};

const WIDTH: usize = 12;
/// An unfamiliar word is more likely to be worth quoting than the model thinks.
const UNQUOTED_COST: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Unquoted,
    Subject,
    Looks,
    Doing,
    Where,
    Thing,
    Sound,
    Said,
}

const ROLES: [Role; 8] = [
    Role::Unquoted,
    Role::Subject,
    Role::Looks,
    Role::Doing,
    Role::Where,
    Role::Thing,
    Role::Sound,
    Role::Said,
];

impl Role {
    pub fn of(test: &Test) -> Self {
        match test {
            Test::Sight(Sight::Looks, _) => Self::Looks,
            Test::Sight(Sight::Doing, _) => Self::Doing,
            Test::Sight(Sight::Where, _) => Self::Where,
            Test::Relation(..) => Self::Thing,
            Test::Sound(_) => Self::Sound,
            Test::Says(_) => Self::Said,
            Test::Rank(_) | Test::Event(_) | Test::Sounds(_) | Test::Silent => Self::Unquoted,
        }
    }
}

/// The role that `selector` gives each word; `None` if it quotes words that are not there.
pub fn assigned(sentence: &[String], selector: &Selector) -> Option<Vec<Role>> {
    let cues = selector.cues().filter_map(|cue| Some((cue.test.quoted()?, Role::of(&cue.test))));
    let mut roles = vec![Role::Unquoted; sentence.len()];
    for (quoted, role) in selector.0.iter().map(|target| (target.subject.as_str(), Role::Subject)).chain(cues)
    {
        let quoted = words(quoted);
        let is_there = |start: &usize| {
            sentence[*start..].starts_with(&quoted)
                && roles[*start..][..quoted.len()].iter().all(|&role| role == Role::Unquoted)
        };
        let start = (0..sentence.len()).find(is_there)?;
        roles[start..start + quoted.len()].fill(role);
    }
    Some(roles)
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Tagger {
    model: Linear,
    nouns: HashSet<String>,
}

fn ending(word: &str, letters: usize) -> &str {
    &word[word.char_indices().rev().nth(letters - 1).map_or(0, |(start, _)| start)..]
}

fn features(sentence: &[String], before: &[Role], nouns: &HashSet<String>) -> Vec<Feature> {
    let at = before.len();
    let word = |offset: isize| {
        at.checked_add_signed(offset).and_then(|at| sentence.get(at)).map_or("", String::as_str)
    };
    let shape = |offset: isize| match word(offset) {
        word if nouns.contains(word) || nouns.contains(word.trim_end_matches('s')) => "noun",
        word if word.len() <= 4 => word,
        word => ending(word, 2),
    };
    let (last, has_subject) = (before.last(), before.contains(&Role::Subject));
    let state = (last, has_subject);
    let mut all = vec![
        feature((0, state)),
        feature((1, state, word(0))),
        feature((2, state, word(-1))),
        feature((3, state, word(1))),
        feature((4, state, shape(0))),
        feature((5, state, shape(0), shape(1))),
        feature((6, state, shape(1), shape(2))),
        feature((7, word(-1), word(0))),
        feature((8, word(0), word(1))),
        feature((9, word(-2), word(-1), last)),
        feature((10, word(0), word(1), word(2))),
        feature((11, word(0), stem(word(2)), last)),
        feature((12, ending(word(0), 3), word(0).contains('-'), has_subject)),
        feature((13, stem(word(0)), last)),
        feature((14, shape(-1), shape(0), last)),
        feature((15, stem(word(0)), word(1))),
    ];
    all.extend((-2..=3).map(|offset| feature((16, offset, stem(word(offset))))));
    all.extend(word(0).split('-').map(|part| feature((17, stem(part)))));
    all
}

impl Tagger {
    /// `nouns` are words known to name things.
    pub fn train(examples: &[(&[String], Vec<Role>)], nouns: HashSet<String>) -> Self {
        let lesson = |(sentence, roles): &(&[String], Vec<Role>)| -> Vec<Lesson> {
            (0..roles.len())
                .map(|at| (features(sentence, &roles[..at], &nouns), vec![roles[at] as usize]))
                .collect()
        };
        Self {
            model: Linear::train(1, ROLES.len(), &examples.iter().flat_map(lesson).collect::<Vec<_>>()),
            nouns,
        }
    }

    /// The likeliest ways to give each word a role, each with at least one subject.
    pub fn tag(&self, sentence: &[String]) -> Beam<Vec<Role>> {
        let mut beam = Beam::of(Vec::new());
        for at in 0..sentence.len() {
            beam = beam.grow(WIDTH, |before: &Vec<Role>| {
                let probabilities = self.model.probabilities(&features(sentence, before, &self.nouns));
                let continued = ROLES.iter().zip(probabilities).map(|(&role, probability)| {
                    (
                        [&before[..], &[role]].concat(),
                        (probability + 1e-9).ln() - if role == Role::Unquoted { UNQUOTED_COST } else { 0.0 },
                    )
                });
                continued
                    .filter(|(roles, _)| at + 1 < sentence.len() || roles.contains(&Role::Subject))
                    .collect::<Vec<_>>()
            });
        }
        beam
    }
}
