//! A question, and the ways to go about answering one.

use serde::{Deserialize, Serialize};

use crate::geometry::Change;
use crate::selectors::Selector;

/// What `ask` is asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    pub text: String,
    /// The answers to choose from; with none, the answer is free.
    pub options: Vec<String>,
    /// Also track and mask what the answer is about.
    pub ground: bool,
}

impl Question {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), options: Vec::new(), ground: false }
    }
}

/// How a question is best answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Approach {
    /// Look at whole frames.
    Look,
    /// Look closely at one thing.
    Property,
    Colour,
    Listen,
    Count,
    /// Count how often something happens.
    Times,
    Direction,
    Place,
    /// Pick one object among several.
    Which,
    /// Follow the container that hides an object.
    Hidden,
    /// Tell if something ever happens, or is there.
    Whether,
    When,
    Duration,
    First,
    Last,
    After,
    Before,
}

impl Approach {
    /// Whether it asks about the times of one statement.
    pub fn is_timed(self) -> bool {
        matches!(self, Self::Times | Self::Whether | Self::When | Self::Duration)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// When things are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Moment {
    #[default]
    InAll,
    AtOnce,
    AtStart,
    AtEnd,
}

/// How the embedded planner has understood a question.
#[derive(Clone, Debug)]
pub struct Query {
    pub approach: Approach,
    /// The words that say what it is about.
    pub topic: String,
    /// The instances that it is about, where tracks are to answer it.
    pub thing: Option<Selector>,
    /// What must happen to them.
    pub change: Option<Change>,
    pub moment: Moment,
    /// For a count that is asked as yes or no: how many make it so.
    pub least: usize,
    /// The other noun that it turns on: the part whose colour is asked for, or the sort of container.
    pub noun: Option<String>,
    /// The answers that its own words offer, where it has no options.
    pub alternatives: Vec<String>,
    /// Possible answers, with what each says of the thing asked about.
    pub claims: Vec<(String, Selector)>,
}
