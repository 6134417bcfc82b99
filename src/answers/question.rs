//! A question, and what its answer rests on.

use serde::{Deserialize, Serialize};

use crate::query::Query;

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

    /// Its options, or else the alternatives that its `query` found in its words.
    pub(crate) fn offered<'a>(&'a self, query: &'a Query) -> &'a [String] {
        if self.options.is_empty() && query.alternatives.len() > 1 {
            &query.alternatives
        } else {
            &self.options
        }
    }
}

/// A part of the video that an answer rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    pub start_s: f64,
    pub end_s: f64,
    pub note: String,
}

/// One of the things that were counted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counted {
    /// Its id in the video's table.
    pub instance: String,
    pub label: String,
    pub start_s: f64,
    pub end_s: f64,
    /// The cue for the way that it mostly goes, or `still`.
    pub direction: String,
}
