//! The benchmarks: reading them, writing predictions in their layouts, and scoring.

mod dataset;
mod joint;
pub mod json;
pub mod perception;
mod predictions;
mod score;
pub mod scores;
pub mod segmentation;
pub mod sheet;
pub mod splits;
mod table;
#[cfg(test)]
pub mod tests;

pub use dataset::Dataset;
pub use joint::Joint;
pub use perception::{Task, read_classes};
pub use predictions::Predictions;
pub use score::score;
pub use scores::Scores;
pub use table::{Format, items_table, table};
