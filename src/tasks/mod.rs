//! The library's entry points: each wires the agent to its tools, and writes one folder of results.

mod agent_task;
mod ask;
mod damage;
mod doctor;
mod earlier;
mod engine;
mod export;
mod fix;
mod folder;
mod job;
mod locate;
mod measure;
mod outcome;
mod painted;
mod recording;
mod replay;
mod request;
mod segment;
mod settings;
mod sound_warnings;
mod start;
#[cfg(test)]
mod tests;
mod track;
mod writer;

pub use doctor::{Finding, doctor};
pub use engine::Engine;
pub use export::{Export, ExportFormat, listing};
pub use fix::Fix;
pub use job::{Job, Output};
pub use outcome::{Object, Outcome, PointTrack, Segment, Status};
pub use recording::Recording;
pub use replay::replay;
pub use request::Request;
pub use settings::{EMBEDDED, Folders, Machine, Servers, Settings};
pub(crate) use track::Marks;
