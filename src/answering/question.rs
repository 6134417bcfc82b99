//! A question, and the ways to go about answering one.

use serde::{Deserialize, Serialize};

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
    Look,
    Listen,
    Count,
    /// Count how often something happens.
    Times,
    Direction,
    Place,
    /// Pick one object among several.
    Which,
    When,
    First,
    Last,
    After,
    Before,
}

impl Approach {
    /// Whether it needs the things asked about to be tracked.
    pub fn is_tracked(self) -> bool {
        matches!(self, Self::Count | Self::Direction | Self::Place | Self::Which)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// How a small model has understood a question.
#[derive(Clone, Debug, Serialize)]
pub struct Query {
    pub approach: Approach,
    /// The words that say what it is about.
    pub topic: String,
    /// Possible answers, with what each says of the thing asked about.
    pub claims: Vec<(String, Selector)>,
}
