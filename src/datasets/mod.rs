//! The benchmarks: reading them, writing predictions in their layouts, and scoring.

mod cell;
mod dataset;
mod json;
mod perception;
mod score;
mod scores;
pub mod segmentation;
mod splits;
mod table;
#[cfg(test)]
mod tests;

pub use dataset::Dataset;
pub use score::score;
pub use scores::Scores;
pub use table::{Format, table};
