//! What the numbers that name things stand for.

use serde::{Deserialize, Serialize};

// These three are aliases, because a range of a new type cannot be iterated.

/// A frame of the whole input, from 0.
pub type FrameIndex = usize;
/// One of the frames that a window is looked at on, by its position in that window.
pub type SampleIndex = usize;
/// An object of a result, from 1. It is the object's value in the mask images.
pub type ObjectId = usize;

/// A candidate's number, from 1, as models and users see it. It never changes within a task.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
pub struct CandidateId(pub usize);

impl std::fmt::Display for CandidateId {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}
