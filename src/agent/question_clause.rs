//! A question's words in their parts: what is asked for, the statement that it is asked of, and any alternatives.

use crate::answering::{Approach, Moment};
use crate::selectors::{tokens, words};

/// English puts one of these between what is asked for and the statement.
const AUXILIARIES: [&str; 14] =
    ["is", "are", "was", "were", "does", "do", "did", "has", "have", "had", "can", "could", "will", "would"];
const DOING: [&str; 3] = ["do", "does", "did"];
/// A question of sound has one of these.
const SOUNDING: [&str; 17] = [
    "hear",
    "heard",
    "audible",
    "sound",
    "sounds",
    "noise",
    "noises",
    "say",
    "says",
    "said",
    "talk",
    "talks",
    "spoken",
    "speak",
    "mention",
    "mentioned",
    "voice",
];
/// A statement that begins with one of these has its subject before it, as in "what is on the shelf".
const PREPOSITIONS: [&str; 14] = [
    "on", "in", "at", "behind", "under", "above", "below", "beside", "next", "near", "with", "inside",
    "between", "to",
];
/// What is counted follows one of these.
const COUNTING: [&str; 5] = ["number of", "many", "count the", "count", "the most"];
/// These say only that a thing is on show.
const SEEING: [&str; 8] =
    ["we see", "you see", "i see", "we get to see", "there ever", "there any", "there", "it show"];
const MOMENTS: [(Moment, &[&str]); 3] = [
    (
        Moment::AtOnce,
        &[
            "at the same time",
            "at once",
            "at one time",
            "at a time",
            "simultaneously",
            "together",
            "at most",
            "maximum",
            "the most",
        ],
    ),
    (
        Moment::AtStart,
        &[
            "at the start",
            "at the beginning",
            "in the beginning",
            "at first",
            "initially",
            "in the first frame",
            "when the video starts",
            "when the video begins",
        ],
    ),
    (
        Moment::AtEnd,
        &[
            "at the end",
            "by the end",
            "in the end",
            "in the last frame",
            "when the video ends",
            "when the clip ends",
            "finally",
        ],
    ),
];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Clause {
    /// The words before the auxiliary.
    pub fronted: Vec<String>,
    /// That is a form of "do", so the statement has a verb without an ending.
    pub has_plain_verb: bool,
    /// The words after it, in the order of a statement. Empty where what is asked for is itself the subject.
    pub statement: Vec<String>,
    /// The statement says only that its thing is there.
    pub is_existential: bool,
    /// All words but the alternatives.
    pub stem: Vec<String>,
    pub alternatives: Vec<String>,
}

fn is_among(word: &str, list: &[&str]) -> bool {
    list.contains(&word)
}

/// Where `phrase` first stands among `all`.
fn find(all: &[String], phrase: &str) -> Option<std::ops::Range<usize>> {
    let phrase = words(phrase);
    all.windows(phrase.len().max(1)).position(|run| run == phrase).map(|at| at..at + phrase.len())
}

/// Takes "a hen or a goat" from the end of a question's tokens.
fn take_alternatives(all: &mut Vec<String>) -> Vec<String> {
    let Some(or) = all.iter().rposition(|word| word == "or").filter(|&or| or > 1 && or + 1 < all.len())
    else {
        return Vec::new();
    };
    let last = all.split_off(or).split_off(1);
    if last == ["not"] {
        return Vec::new();
    }
    let mut found = vec![last.join(" ")];
    all.pop_if(|word| word == ",");
    loop {
        let part = all.iter().rposition(|word| word == ",").map_or(0, |comma| comma + 1);
        let is_whole = part > 0 && all.len() - part <= last.len() + 1;
        // It begins as the last one does, or is one word.
        let alike =
            all[part..].iter().rposition(|word| *word == last[0] && last.len() > 1).map(|at| part + at);
        let start = if is_whole { part } else { alike.unwrap_or(all.len().saturating_sub(1)) };
        found.insert(0, all.split_off(start.max(1).min(all.len())).join(" "));
        all.pop_if(|word| word == ",");
        let is_listed = all.contains(&",".to_owned())
            || (found.len() > 1 && all.first().is_some_and(|word| is_among(word, &AUXILIARIES)));
        if !(is_whole && is_listed) {
            return if found.contains(&String::new()) { Vec::new() } else { found };
        }
    }
}

impl Clause {
    pub fn of(question: &str) -> Self {
        // Of several sentences, the last is the question.
        let last = question.rsplit(". ").find(|sentence| !words(sentence).is_empty()).unwrap_or_default();
        let mut all = tokens(last);
        let alternatives = take_alternatives(&mut all);
        let stem = words(
            &all.join(" ").replace(" 's", "'s").replace("what's", "what is").replace("who's", "who is"),
        );
        let Some(auxiliary) = stem.iter().position(|word| is_among(word, &AUXILIARIES)) else {
            return Self { fronted: stem.clone(), stem, alternatives, ..Self::default() };
        };
        let (fronted, mut statement) = (stem[..auxiliary].to_vec(), stem[auxiliary + 1..].to_vec());
        let seeing = SEEING.iter().find_map(|phrase| find(&statement, phrase).filter(|at| at.start == 0));
        statement.drain(seeing.clone().unwrap_or_default());
        if statement.first().is_some_and(|word| {
            is_among(word, &PREPOSITIONS) || word.ends_with("ing") && !word.ends_with("thing")
        }) {
            statement.clear();
        }
        let has_plain_verb = is_among(&stem[auxiliary], &DOING);
        Self { fronted, has_plain_verb, statement, is_existential: seeing.is_some(), stem, alternatives }
    }

    pub fn fronts(&self, phrase: &str) -> bool {
        // "When the gate opens, what…" asks for no time.
        find(&self.fronted, phrase).is_some_and(|at| {
            !self.fronted[at.end..].iter().any(|word| is_among(word, &["what", "which", "who", "how"]))
        })
    }

    pub fn has(&self, wanted: &[&str]) -> bool {
        self.stem.iter().any(|word| is_among(word, wanted))
    }

    /// Whether its grammar allows an `approach`.
    pub fn allows(&self, approach: Approach) -> bool {
        let is_inverted = self.statement.len() > 2 && is_among(&self.statement[0], &["the", "he", "she"]);
        let has_verb = self.has_plain_verb || self.statement.iter().any(|word| word.ends_with("ing"));
        let picks = self.fronted.first().is_some_and(|word| is_among(word, &["which", "who"]));
        match approach {
            Approach::Listen => self.has(&SOUNDING),
            Approach::Which => {
                !(self.fronted.is_empty() || self.fronted == ["what"] && is_inverted && has_verb)
            }
            Approach::First | Approach::Last | Approach::After | Approach::Before => !self.fronted.is_empty(),
            Approach::Direction => {
                has_verb
                    || !self.fronted.is_empty()
                    || self.alternatives.iter().any(|one| one.contains("ing"))
            }
            Approach::Look if !self.alternatives.is_empty() => !picks,
            Approach::Times | Approach::When | Approach::Duration => !picks && !self.fronts("how"),
            Approach::Whether => self.is_polar(),
            _ => true,
        }
    }

    /// Whether it asks for yes or no.
    pub fn is_polar(&self) -> bool {
        self.fronted.is_empty() && self.alternatives.is_empty() && !self.statement.is_empty()
    }

    /// The words after the first of some `leads` in what is fronted: "cup", of "under which cup".
    pub fn after(&self, leads: &[&str]) -> Option<&str> {
        self.fronted.iter().skip_while(|word| !is_among(word, leads)).nth(1).map(String::as_str)
    }

    /// For a question of how many: the statement about them, and when they are counted.
    pub fn counted(&self) -> (Vec<String>, Moment) {
        let start = match self.is_polar() {
            true => self.stem.len() - self.statement.len(),
            false => COUNTING.iter().find_map(|phrase| find(&self.stem, phrase)).map_or(0, |at| at.end),
        };
        let (mut all, mut moment) = (self.stem[start..].to_vec(), Moment::InAll);
        for (its, phrase) in
            MOMENTS.iter().flat_map(|(its, phrases)| phrases.iter().map(move |phrase| (its, phrase)))
        {
            moment = find(&self.stem, phrase).map_or(moment, |_| *its);
            all.drain(find(&all, phrase).unwrap_or_default());
        }
        // In "how many hens does she keep", the rest is about someone else.
        let is_inverted = |pair: &[String]| {
            is_among(&pair[0], &DOING) && pair[1] != "not"
                || is_among(&pair[1], &["you", "we", "there"]) && is_among(&pair[0], &AUXILIARIES)
        };
        if let Some(at) = all.windows(2).position(is_inverted) {
            let rest = all.split_off(at).into_iter().skip(2);
            all.extend(rest.skip_while(|word| !is_among(word, &PREPOSITIONS)));
        }
        (all, moment)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::geometry::tests::seeded;

    #[test]
    fn a_question_becomes_a_statement() {
        for (question, statement, alternatives) in [
            ("For how long did the second goat stay?", "the second goat stay", &[][..]),
            ("What's the vet's coat like?", "the vet's coat like", &[]),
            ("When do we see a tram?", "a tram", &[]),
            ("What is on the shelf?", "", &[]),
            ("Is the kite red, green or blue?", "the kite", &["red", "green", "blue"]),
            ("Is it a pony or a small donkey?", "it", &["a pony", "a small donkey"]),
            ("Which is faster, the van or the tram?", "faster", &["the van", "the tram"]),
            ("Does the hen fly or not?", "the hen fly", &[]),
        ] {
            let clause = Clause::of(question);
            assert_eq!(
                (&*clause.statement.join(" "), &clause.alternatives),
                (statement, &Vec::from_iter(alternatives.iter().map(|one| one.to_string())))
            );
        }
    }

    #[test]
    fn a_count_has_its_moment() {
        let counted =
            |question| (Clause::of(question).counted().0.join(" "), Clause::of(question).counted().1);
        assert_eq!(counted("How many geese fly off?"), ("geese fly off".into(), Moment::InAll));
        assert_eq!(
            counted("At the end, how many cups are there on the tray?"),
            ("cups on the tray".into(), Moment::AtEnd)
        );
        assert_eq!(counted("How many kites do you see at once?"), ("kites".into(), Moment::AtOnce));
    }

    proptest! {
        #![proptest_config(seeded(256))]
        #[test]
        fn any_words_give_a_clause(text in "((is|or|,|the|many|there|'s|not|é|\\.|do) ){0,9}") {
            let clause = Clause::of(&text);
            prop_assert!(clause.alternatives.len() != 1 && clause.counted().0.len() <= clause.stem.len());
        }
    }
}
