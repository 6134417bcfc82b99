//! The benchmarks: reading and running them, writing predictions in their layouts, and scoring.

mod dataset;
mod joint;
mod json;
mod perception;
pub mod run;
mod score;
mod scores;
mod segmentation;
mod sheet;
mod splits;
mod table;
#[cfg(test)]
mod tests;

pub use dataset::Dataset;
pub use joint::Joint;
pub use perception::{Task, read_classes};
pub use score::score;
pub use scores::Scores;
pub use table::{Format, items_table, table};
