//! The small typed language that a sentence is translated into, and its meaning over measured facts.
//!
//! `one "goat" | looks "brown" | jumps first + all "hens"` wants the brown goat that jumps first, and every hen.

mod choose;
mod claims;
mod facts;
mod language;
mod measure;
mod parse;
mod reader;
mod sound;
#[cfg(test)]
mod tests;
mod words;

pub use choose::choose;
pub use facts::{CandidateFacts, Heard};
pub use language::{Count, Cue, SOUNDING, Selector, Sight, Target, Test};
pub use measure::events;
pub use reader::Reader;
pub use sound::audibility;
pub use words::{stem, words};
