//! Finds what a sentence refers to in a video.
//!
//! ```no_run
//! use referent::{Engine, Job, Settings};
//!
//! let engine = Engine::new(Settings::default(), &Default::default(), &Default::default())?;
//! let outcome = engine.segment(&Job::new("farm.mp4", "out"), "the goat that jumps first")?;
//! println!("{}: {} objects", outcome.status, outcome.objects.len());
//! # Ok::<(), referent::Error>(())
//! ```
//!
//! A job's [`Watch`] hears its events and cancels it. [`Engine::add_tool`] and [`Engine::with_model`] take a
//! [`Tool`] and a [`Model`] of your own.
//!
//! The first task sets the environment variable `ORT_DISABLE_TELEMETRY` unless it is set already. A program
//! whose other threads may read the environment from C meanwhile should set it itself, at its start.

mod agent;
mod answers;
mod audio;
mod calibration;
mod cli;
mod context;
mod datasets;
mod draw;
mod error;
mod geometry;
mod ids;
mod instances;
mod judges;
mod kinds;
mod llm;
mod masks;
mod mcp;
mod media;
mod metrics;
mod moments;
mod progress;
mod prompts;
mod query;
mod report;
mod runs;
mod runtime;
mod sight;
mod store;
mod tasks;
mod tools;
mod trace;
mod tracking;
mod vision;

pub use agent::{Footage, Planning, Tool};
pub use answers::{Evidence, Question};
#[doc(hidden)]
pub use cli::{exit_code as command_exit_code, main as command};
pub use error::{Error, Result};
pub use llm::{Budget, Content, Model, Prompt, Response, Role, Turn};
pub use media::VideoFacts;
pub use moments::Sense;
pub use progress::{Event, Watch};
pub use runtime::Device;
pub use tasks::{
    Engine, Folders, Job, Machine, Object, Outcome, Output, PointTrack, Segment, Servers, Settings, Status,
};
pub use vision::Preset;
