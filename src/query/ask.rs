//! A query: which things are meant, and what is asked of them.

use std::fmt::{self, Display, Formatter};

use super::selector::{Selector, Words, word_for};

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub ask: Ask,
    pub moment: Moment,
    /// It is about the time after, before or during what these words describe.
    pub anchor: Option<(Sequence, String)>,
    /// The answers that its own words offer.
    pub alternatives: Vec<String>,
    pub subject: Selector,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ask {
    Masks,
    Count,
    Compare(Comparison, usize),
    Whether,
    When,
    Duration,
    Times,
    Describe(Attribute),
    /// Which of the options happens first, or last.
    Earliest,
    Latest,
    Listen,
    /// What the language cannot say: the vision model sees frames.
    Look,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    /// Which one it is.
    Identity,
    Way,
    Side,
    /// Its own, or that of a part.
    Colour(Option<String>),
    /// The place of the container, of this kind, that hides it.
    Holder(Option<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    MoreThan,
    FewerThan,
    AtLeast,
    AtMost,
    Exactly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Moment {
    #[default]
    InAll,
    /// When most are in view together.
    AtOnce,
    AtStart,
    AtEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequence {
    After,
    Until,
    While,
}

/// Every ask, without its number or its quoted words.
pub(super) const ASKS: Words<Ask> = &[
    ("count", Ask::Count),
    ("more than", Ask::Compare(Comparison::MoreThan, 0)),
    ("fewer than", Ask::Compare(Comparison::FewerThan, 0)),
    ("at least", Ask::Compare(Comparison::AtLeast, 0)),
    ("at most", Ask::Compare(Comparison::AtMost, 0)),
    ("exactly", Ask::Compare(Comparison::Exactly, 0)),
    ("whether", Ask::Whether),
    ("when", Ask::When),
    ("duration", Ask::Duration),
    ("times", Ask::Times),
    ("which", Ask::Describe(Attribute::Identity)),
    ("way", Ask::Describe(Attribute::Way)),
    ("side", Ask::Describe(Attribute::Side)),
    ("colour", Ask::Describe(Attribute::Colour(None))),
    ("holder", Ask::Describe(Attribute::Holder(None))),
    ("earliest", Ask::Earliest),
    ("latest", Ask::Latest),
    ("listen", Ask::Listen),
    ("look", Ask::Look),
];
pub(super) const MOMENTS: Words<Moment> =
    &[("at once", Moment::AtOnce), ("at start", Moment::AtStart), ("at end", Moment::AtEnd)];
pub(super) const SEQUENCES: Words<Sequence> =
    &[("after", Sequence::After), ("until", Sequence::Until), ("while", Sequence::While)];

impl Comparison {
    pub fn holds(self, count: usize, number: usize) -> bool {
        match self {
            Self::MoreThan => count > number,
            Self::FewerThan => count < number,
            Self::AtLeast => count >= number,
            Self::AtMost => count <= number,
            Self::Exactly => count == number,
        }
    }
}

impl Ask {
    /// The part or the container that it names.
    pub fn noun(&self) -> Option<&str> {
        match self {
            Self::Describe(Attribute::Colour(noun) | Attribute::Holder(noun)) => noun.as_deref(),
            _ => None,
        }
    }

    pub fn keyword(&self) -> &'static str {
        let bare = match self {
            Self::Compare(comparison, _) => Self::Compare(*comparison, 0),
            Self::Describe(Attribute::Colour(_)) => Self::Describe(Attribute::Colour(None)),
            Self::Describe(Attribute::Holder(_)) => Self::Describe(Attribute::Holder(None)),
            other => other.clone(),
        };
        word_for(ASKS, &bare).unwrap_or_default()
    }
}

impl Query {
    pub fn new(ask: Ask, subject: Selector) -> Self {
        Self { ask, moment: Moment::InAll, anchor: None, alternatives: Vec::new(), subject }
    }

    /// Every run of words that it quotes.
    pub fn quotations(&self) -> impl Iterator<Item = &str> {
        let anchor = self.anchor.iter().map(|(_, words)| words);
        let own = anchor.chain(&self.alternatives).map(String::as_str).chain(self.ask.noun());
        own.chain(self.subject.quotations())
    }
}

impl Display for Query {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        if self.ask != Ask::Masks {
            let mut parts = vec![self.ask.keyword().to_owned()];
            if let Ask::Compare(_, number) = self.ask {
                parts.push(number.to_string());
            }
            parts.extend(self.ask.noun().map(|noun| format!("\"{noun}\"")));
            parts.extend(word_for(MOMENTS, &self.moment).map(String::from));
            if let Some((sequence, words)) = &self.anchor {
                parts.push(format!("{} \"{words}\"", word_for(SEQUENCES, sequence).unwrap_or_default()));
            }
            parts.extend(self.alternatives.iter().map(|words| format!("or \"{words}\"")));
            write!(out, "{}: ", parts.join(" "))?;
        }
        self.subject.fmt(out)
    }
}

impl serde::Serialize for Query {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
