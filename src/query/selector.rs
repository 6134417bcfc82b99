//! A selector: the things that are meant, by their kind and by cues.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::geometry::{Heading, Period};

/// Everything that a sentence asks for: the union of its targets.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector(pub Vec<Target>);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Target {
    pub count: Count,
    pub subject: String,
    pub cues: Vec<Cue>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Exactly(usize),
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cue {
    pub test: Test,
    pub negated: bool,
    pub order: Option<Order>,
    pub period: Period,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// Judged from pixels, by the words given.
    Sight(Sight, String),
    /// Compares objects of a kind with each other.
    Rank(Rank),
    /// Happens to an object, or does not.
    Event(Event),
    /// Compares them by how they stand to another thing, named by the words given.
    Relation(Relation, String),
    /// It makes the sound that the words name.
    Sound(String),
    /// It speaks these words.
    Says(String),
    /// It makes any sound; with a manner, more so than the others.
    Sounds(Option<Manner>),
    Silent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manner {
    Loud,
    Quiet,
    Long,
    Brief,
    Fast,
    Slow,
    High,
    Low,
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    Looks,
    Doing,
    Where,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rank {
    Left,
    Right,
    Top,
    Bottom,
    Middle,
    Front,
    Back,
    Large,
    Small,
    Tall,
    Fast,
    Slow,
    /// Covers the most ground.
    Travels,
    Leads,
    Trails,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Moving,
    Still,
    Goes(Heading),
    Jumps,
    Turns,
    TurnsTo(Heading),
    Stops,
    Enters,
    Leaves,
    Followed,
    Starts,
    Falls,
    /// It sits, kneels or lies down.
    GetsDown,
    GetsUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Near,
    FarFrom,
    LeftOf,
    RightOf,
    Above,
    Below,
    Before,
    Behind,
    Toward,
    AwayFrom,
    Follows,
    FollowedBy,
    Rides,
    RiddenBy,
    CarriedBy,
    GoesWith,
    GoesAgainst,
    PartOf,
    /// It goes from one side of that thing to the other.
    Passes,
    /// It is not that thing, with which the sentence compares it.
    OtherThan,
}

/// A place in time for events, and in the ranking for other tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// From 1.
    Nth(usize),
    Last,
}

/// The name in a relation may begin with this, to mean the one that is heard.
pub const SOUNDING: &str = "sounding ";

/// The word for each value of a type.
pub(super) type Words<T> = &'static [(&'static str, T)];

pub(super) const COUNTS: Words<Count> = &[
    ("one", Count::Exactly(1)),
    ("two", Count::Exactly(2)),
    ("three", Count::Exactly(3)),
    ("four", Count::Exactly(4)),
    ("five", Count::Exactly(5)),
    ("six", Count::Exactly(6)),
    ("all", Count::All),
];
pub(super) const ORDERS: Words<Order> = &[
    ("first", Order::Nth(1)),
    ("2nd", Order::Nth(2)),
    ("3rd", Order::Nth(3)),
    ("4th", Order::Nth(4)),
    ("5th", Order::Nth(5)),
    ("last", Order::Last),
];
pub(super) const PERIODS: Words<Period> = &[("at start", Period::Start), ("at end", Period::End)];

/// Every test, without any quoted words.
pub(super) const TESTS: Words<Test> = &[
    ("looks", Test::Sight(Sight::Looks, String::new())),
    ("doing", Test::Sight(Sight::Doing, String::new())),
    ("where", Test::Sight(Sight::Where, String::new())),
    ("sound", Test::Sound(String::new())),
    ("says", Test::Says(String::new())),
    ("near", Test::Relation(Relation::Near, String::new())),
    ("far from", Test::Relation(Relation::FarFrom, String::new())),
    ("left of", Test::Relation(Relation::LeftOf, String::new())),
    ("right of", Test::Relation(Relation::RightOf, String::new())),
    ("above", Test::Relation(Relation::Above, String::new())),
    ("below", Test::Relation(Relation::Below, String::new())),
    ("before", Test::Relation(Relation::Before, String::new())),
    ("behind", Test::Relation(Relation::Behind, String::new())),
    ("toward", Test::Relation(Relation::Toward, String::new())),
    ("away from", Test::Relation(Relation::AwayFrom, String::new())),
    ("follows", Test::Relation(Relation::Follows, String::new())),
    ("followed by", Test::Relation(Relation::FollowedBy, String::new())),
    ("rides", Test::Relation(Relation::Rides, String::new())),
    ("ridden by", Test::Relation(Relation::RiddenBy, String::new())),
    ("carried by", Test::Relation(Relation::CarriedBy, String::new())),
    ("goes with", Test::Relation(Relation::GoesWith, String::new())),
    ("goes against", Test::Relation(Relation::GoesAgainst, String::new())),
    ("other than", Test::Relation(Relation::OtherThan, String::new())),
    ("part of", Test::Relation(Relation::PartOf, String::new())),
    ("passes", Test::Relation(Relation::Passes, String::new())),
    ("left", Test::Rank(Rank::Left)),
    ("right", Test::Rank(Rank::Right)),
    ("top", Test::Rank(Rank::Top)),
    ("bottom", Test::Rank(Rank::Bottom)),
    ("middle", Test::Rank(Rank::Middle)),
    ("front", Test::Rank(Rank::Front)),
    ("back", Test::Rank(Rank::Back)),
    ("large", Test::Rank(Rank::Large)),
    ("small", Test::Rank(Rank::Small)),
    ("tall", Test::Rank(Rank::Tall)),
    ("fast", Test::Rank(Rank::Fast)),
    ("slow", Test::Rank(Rank::Slow)),
    ("travels", Test::Rank(Rank::Travels)),
    ("leads", Test::Rank(Rank::Leads)),
    ("trails", Test::Rank(Rank::Trails)),
    ("moving", Test::Event(Event::Moving)),
    ("still", Test::Event(Event::Still)),
    ("goes left", Test::Event(Event::Goes(Heading::Left))),
    ("goes right", Test::Event(Event::Goes(Heading::Right))),
    ("goes up", Test::Event(Event::Goes(Heading::Up))),
    ("goes down", Test::Event(Event::Goes(Heading::Down))),
    ("goes closer", Test::Event(Event::Goes(Heading::Closer))),
    ("goes away", Test::Event(Event::Goes(Heading::Away))),
    ("jumps", Test::Event(Event::Jumps)),
    ("turns", Test::Event(Event::Turns)),
    ("turns left", Test::Event(Event::TurnsTo(Heading::Left))),
    ("turns right", Test::Event(Event::TurnsTo(Heading::Right))),
    ("stops", Test::Event(Event::Stops)),
    ("enters", Test::Event(Event::Enters)),
    ("leaves", Test::Event(Event::Leaves)),
    ("followed", Test::Event(Event::Followed)),
    ("starts", Test::Event(Event::Starts)),
    ("falls", Test::Event(Event::Falls)),
    ("gets down", Test::Event(Event::GetsDown)),
    ("gets up", Test::Event(Event::GetsUp)),
    ("sounds", Test::Sounds(None)),
    ("silent", Test::Silent),
    ("sounds loud", Test::Sounds(Some(Manner::Loud))),
    ("sounds quiet", Test::Sounds(Some(Manner::Quiet))),
    ("sounds long", Test::Sounds(Some(Manner::Long))),
    ("sounds brief", Test::Sounds(Some(Manner::Brief))),
    ("sounds fast", Test::Sounds(Some(Manner::Fast))),
    ("sounds slow", Test::Sounds(Some(Manner::Slow))),
    ("sounds high", Test::Sounds(Some(Manner::High))),
    ("sounds low", Test::Sounds(Some(Manner::Low))),
    ("sounds left", Test::Sounds(Some(Manner::Left))),
    ("sounds right", Test::Sounds(Some(Manner::Right))),
];

pub(super) fn word_for<T: PartialEq>(table: Words<T>, value: &T) -> Option<&'static str> {
    table.iter().find(|(_, listed)| listed == value).map(|(word, _)| *word)
}

impl Test {
    /// The words that the test quotes, if it is of a kind that does.
    pub fn quoted(&self) -> Option<&str> {
        match self {
            Self::Sight(_, words) | Self::Relation(_, words) | Self::Sound(words) | Self::Says(words) => {
                Some(words)
            }
            Self::Rank(_) | Self::Event(_) | Self::Sounds(_) | Self::Silent => None,
        }
    }

    pub(super) fn quoting(&self, words: &str) -> Self {
        let mut test = self.clone();
        if let Self::Sight(_, quoted) | Self::Relation(_, quoted) | Self::Sound(quoted) | Self::Says(quoted) =
            &mut test
        {
            *quoted = words.to_owned();
        }
        test
    }

    pub fn is_heard(&self) -> bool {
        matches!(self, Self::Sound(_) | Self::Says(_) | Self::Sounds(_) | Self::Silent)
    }

    pub fn keyword(&self) -> &'static str {
        word_for(TESTS, &self.quoting("")).unwrap_or_default()
    }
}

impl Target {
    /// The name that one of its cues gives for the whole that it is a part of.
    pub fn whole(&self) -> Option<&str> {
        self.cues.iter().find(|cue| matches!(cue.test, Test::Relation(Relation::PartOf, _)))?.test.quoted()
    }
}

impl Cue {
    /// The event that it says happens, unless that only puts things in order, as in "the second to come".
    pub fn event(&self) -> Option<Event> {
        match self.test {
            Test::Event(event) if !self.negated && self.order.is_none() => Some(event),
            _ => None,
        }
    }

    /// Whether only something that makes a sound can satisfy it.
    pub fn needs_sound(&self) -> bool {
        self.test.is_heard() && self.negated == (self.test == Test::Silent)
    }

    /// Whether judging the cue needs to know when something is seen, not only whether.
    pub fn is_timed(&self) -> bool {
        self.order.is_some() || self.period != Period::Whole
    }
}

impl Selector {
    /// The selector that takes a whole text as the name of one thing.
    pub fn verbatim(text: &str) -> Self {
        Self(vec![Target {
            count: Count::Exactly(1),
            subject: super::words(text).join(" "),
            cues: Vec::new(),
        }])
    }

    pub fn cues(&self) -> impl Iterator<Item = &Cue> {
        self.0.iter().flat_map(|target| &target.cues)
    }

    /// Whether it takes every object of a kind to tell which are meant: several are wanted, or one by its order.
    pub fn speaks_of_all(&self) -> bool {
        self.0.iter().any(|target| target.count != Count::Exactly(1))
            || self.cues().any(|cue| cue.order.is_some() || cue.test == Test::Rank(Rank::Travels))
    }

    pub fn speaks_of_sound(&self) -> bool {
        let names_a_source =
            |cue: &Cue| matches!(&cue.test, Test::Relation(_, name) if name.starts_with(SOUNDING));
        self.cues().any(|cue| cue.test.is_heard() || names_a_source(cue))
    }

    pub fn quotes_speech(&self) -> bool {
        self.cues().any(|cue| matches!(cue.test, Test::Says(_)))
    }

    /// Every run of words that the selector quotes, subjects included.
    pub fn quotations(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .map(|target| target.subject.as_str())
            .chain(self.cues().filter_map(|cue| cue.test.quoted()))
    }
}

impl Display for Count {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match (word_for(COUNTS, self), self) {
            (None, Self::Exactly(count)) => write!(out, "{count}"),
            (word, _) => out.write_str(word.unwrap_or_default()),
        }
    }
}

impl Display for Cue {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let quoted = self.test.quoted().map(|words| format!("\"{words}\""));
        let order = self.order.and_then(|order| word_for(ORDERS, &order));
        let parts = [
            self.negated.then_some("not"),
            Some(self.test.keyword()),
            quoted.as_deref(),
            order,
            word_for(PERIODS, &self.period),
        ];
        out.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

impl Display for Target {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{} \"{}\"", self.count, self.subject)?;
        self.cues.iter().try_for_each(|cue| write!(out, " | {cue}"))
    }
}

impl Display for Selector {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.iter().map(Target::to_string).collect::<Vec<_>>().join(" + "))
    }
}

macro_rules! serialize_as_written {
    ($($kind:ty),*) => {$(
        impl Serialize for $kind {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )*};
}
serialize_as_written!(Count, Cue, Selector);
