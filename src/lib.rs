//! Finds what a sentence refers to in a video.

mod datasets;
mod draw;
mod error;
mod geometry;
mod llm;
mod media;
mod metrics;
mod progress;
mod runtime;
mod store;

pub use error::{Error, Result};
