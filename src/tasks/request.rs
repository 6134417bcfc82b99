//! A task as a value, as a benchmark or a list asks it.

use serde::Serialize;

use super::{Engine, Job, Marks, Outcome};
use crate::{Question, Result, Sense};

/// Its JSON is hashed to tell whether a run's items have changed.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Request {
    Segment(String),
    Ask(Question),
    Locate {
        names: Vec<String>,
        sense: Sense,
    },
    /// Frame numbers with coordinates from 0 to 1.
    Track {
        boxes: Vec<(usize, [f32; 4])>,
        points: Vec<(usize, [f32; 2])>,
    },
}

impl Request {
    pub fn perform(&self, engine: &Engine, job: &Job) -> Result<Outcome> {
        match self.clone() {
            Self::Segment(text) => engine.segment(job, &text),
            Self::Ask(question) => engine.ask(job, &question),
            Self::Locate { names, sense } => engine.locate(job, &names, sense),
            Self::Track { mut boxes, mut points } => engine.track_sized(job, |size| {
                // Annotations reach a little beyond the picture, and some boxes are thinner than a pixel.
                for (axis, side) in [size.width as f32, size.height as f32].into_iter().enumerate() {
                    for (_, corners) in &mut boxes {
                        corners[axis] = (corners[axis] * side).min(side - 2.0).max(0.0);
                        corners[axis + 2] = (corners[axis + 2] * side).max(corners[axis] + 2.0);
                    }
                    for (_, point) in &mut points {
                        point[axis] = (point[axis] * side).clamp(0.0, side.next_down());
                    }
                }
                Marks::new(&boxes, &points)
            }),
        }
    }
}
