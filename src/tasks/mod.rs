//! The library's entry points: each wires the agent to its tools, and writes one folder of results.

mod ask;
mod engine;
mod job;
mod locate;
mod outcome;
mod replay;
mod segment;
mod settings;
#[cfg(test)]
mod tests;
mod track;
mod writer;

pub use engine::Engine;
pub use job::{Job, Output};
pub use outcome::{Object, Outcome, Segment, Status, VideoFacts};
pub use replay::replay;
pub use settings::{Folders, Machine, Servers, Settings};
pub use track::PointTrack;
pub use writer::RLE_FILE;
