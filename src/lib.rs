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
mod cli;
mod datasets;
mod draw;
mod error;
mod geometry;
mod instances;
mod llm;
mod mcp;
mod media;
mod metrics;
mod perception;
mod progress;
mod prompts;
mod report;
mod runtime;
mod selectors;
mod store;
mod tasks;
mod tools;
mod trace;
mod vision;

pub use agent::{Budget, Planning, Question};
#[doc(hidden)]
pub use cli::main as command;
pub use error::{Error, Result};
pub use llm::Role;
pub use llm::own::{Content, Model, Prompt, Response, Turn};
pub use progress::{Event, Watch};
pub use runtime::Device;
pub use tasks::{
    Engine, Folders, Footage, Job, Machine, Object, Outcome, Output, PointTrack, Segment, Servers, Settings,
    Status, Tool, VideoFacts,
};
pub use tools::{Evidence, Sense};
pub use vision::Preset;
