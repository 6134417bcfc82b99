//! A stretch of time in which something may happen.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Span {
    pub start_s: f64,
    pub end_s: f64,
    pub score: f32,
    pub heard: bool,
}
