//! When a description holds: a score over time, and the spans that it gives.

mod by_sight;
mod curve;
mod locate;
mod sightings;
mod span;

pub use by_sight::locate_by_sight;
pub use curve::Weights;
pub use locate::{DOUBTFUL, Description, Located, Sense, Source, locate, located};
pub use span::Span;
