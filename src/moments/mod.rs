//! When a description holds: a score over time, and the spans that it gives.

mod confirm;
mod curve;
mod locate;
mod sightings;
mod span;

pub use confirm::confirm;
pub use curve::Weights;
pub use locate::{DOUBTFUL, Description, Located, Sense, locate, located};
pub use span::Span;
