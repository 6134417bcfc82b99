//! The small typed language that a sentence is translated into, and its meaning over measured facts.
//!
//! `one "goat" | looks "brown" | jumps first + all "hens"` wants the brown goat that jumps first, and every hen.

mod claims;
mod cues;
mod facts;
mod language;
mod measure;
mod parse;
mod reading;
mod sound;
mod statement;
#[cfg(test)]
pub mod tests;
mod verbs;
mod words;

pub use cues::{Family, MeasuredCue};
pub use facts::{CandidateFacts, Heard, Landmarks, Sighting};
pub use language::{Count, Cue, Event, Relation, Selector, Sight, Target, Test};
pub use measure::events;
pub use reading::{Reading, readings};
pub use sound::audibility;
pub use statement::Statement;
pub use verbs::{Verb, Verbs};
pub use words::{stem, tokens, words};
