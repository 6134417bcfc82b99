//! The small typed language that a sentence or a question is translated into, and its meaning over measured facts.
//!
//! `one "goat" | looks "brown" | jumps first + all "hens"` wants the brown goat that jumps first, and every hen.
//! `count at end: all "hens" | not moving` asks how many hens keep still at the end.

mod ask;
mod cues;
mod events;
mod facts;
mod measure;
mod parse;
mod selector;
mod sound;
#[cfg(test)]
pub mod tests;
mod words;

pub use ask::{Ask, Attribute, Moment, Query, Sequence};
pub use cues::{Family, MeasuredCue};
pub use events::{Episode, direction, episodes, events, stays};
pub use facts::{CandidateFacts, Heard, Landmarks, Sighting};
pub use selector::{Count, Cue, Event, Rank, Relation, Selector, Sight, Target, Test};
pub use sound::audibility;
pub use words::{MOST_WORDS, number, stem, tokens, words};
