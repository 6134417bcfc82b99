//! What every step of a task shares: the clip, the models, the judge, and what has been found.

mod segmented;
mod task;
pub mod temporal_search;
mod verdict;

pub use segmented::Segmented;
pub use task::{Context, Judge, Sight};
pub use verdict::{Judged, Limits, Scope, Verdict};
