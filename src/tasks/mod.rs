//! The library's entry points: each wires the agent to its tools, and writes one folder of results.

mod ask;
mod checkup;
mod earlier;
#[cfg(all(test, target_os = "linux"))]
mod endurance;
mod engine;
mod export;
mod fix;
mod job;
mod locate;
mod outcome;
mod own_tool;
mod recording;
mod replay;
mod segment;
mod settings;
mod start;
#[cfg(test)]
mod tests;
mod track;
mod unheard;
mod writer;

pub use checkup::{Finding, checkup};
pub use engine::Engine;
pub use export::Export;
pub use fix::Fix;
pub use job::{Job, Output};
pub use outcome::{Object, Outcome, Segment, Status, VideoFacts};
pub use own_tool::{Footage, Tool};
pub use recording::Recording;
pub use replay::replay;
pub use settings::{Folders, Machine, Servers, Settings};
pub(crate) use track::Marks;
pub use track::PointTrack;
pub use writer::RLE_FILE;
