//! The small typed language that a sentence is translated into, and its meaning over measured facts.
//!
//! `one "goat" | looks "brown" | jumps first + all "hens"` wants the brown goat that jumps first, and every hen.

mod choose;
mod grammar;
mod language;
mod measure;
mod parse;
#[cfg(test)]
mod tests;

pub use choose::{Contender, Standing, choose};
pub use grammar::{grammar, words};
pub use language::{Count, Cue, Selector, Sight, Target, Test};
pub use measure::events;
