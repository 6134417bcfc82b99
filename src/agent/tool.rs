//! What a tool is, and what it is given.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::State;
use crate::context::Context;
use crate::geometry::Rect;
use crate::ids::FrameIndex;
use crate::media::VideoFacts;
use crate::{Error, Result};

/// One thing that the agent can do. Pass one of your own to [`Engine::add_tool`](crate::Engine::add_tool).
pub trait Tool: Send + Sync {
    /// What the planner calls it by.
    fn name(&self) -> &'static str;

    /// What the planner is told of it, its arguments included.
    fn description(&self) -> String;

    /// The JSON Schema of its arguments. Not every model keeps to it, so check them.
    fn schema(&self) -> Value;

    /// Gives what the planner reads next, and may block. The planner also reads an [`Error::Input`] of your
    /// own tool, and tries again; any other error ends the task.
    fn call(&self, arguments: &Value, footage: &Footage) -> Result<String>;
}

/// What a [`Tool`] is given: the video, what the task has found in it so far, and the other tools.
#[derive(Clone)]
pub struct Footage {
    pub(crate) context: Context,
    tools: Arc<[Arc<dyn Tool>]>,
    state: Arc<Mutex<State>>,
    /// The data of this step's observation.
    data: Arc<Mutex<Value>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Footage {
    pub(crate) fn new(context: Context, tools: &[Arc<dyn Tool>], state: State) -> Self {
        Self { context, tools: tools.into(), state: Arc::new(state.into()), data: Arc::default() }
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn facts(&self) -> VideoFacts {
        VideoFacts::of(&self.context.clip.video)
    }

    /// The numbers of the frames that the task works on.
    pub fn frames(&self) -> Range<usize> {
        self.context.clip.range.clone()
    }

    /// The number of the frame on show at `time_s`; outside the video, the nearest one.
    pub fn frame_at(&self, time_s: f64) -> usize {
        self.context.clip.video.frame_at(time_s)
    }

    /// A frame as it is displayed: red, green and blue bytes for each pixel, row after row.
    pub fn pixels(&self, frame: FrameIndex) -> Result<Vec<u8>> {
        Ok(self.context.clip.video.still(frame)?.image.into_raw())
    }

    /// What the task is to find.
    pub fn sentence(&self) -> &str {
        &self.context.sentence
    }

    /// Tracks the object in the box `[x1, y1, x2, y2]` of a frame, and gives its number as a candidate, which
    /// `segment` takes. `None` if nothing is there.
    pub fn add_candidate(&self, frame: FrameIndex, corners: [f32; 4]) -> Result<Option<usize>> {
        let rect = Rect::from(corners).intersection(self.context.clip.video.size().rect());
        if !(self.frames().contains(&frame) && rect.area() >= 1.0) {
            return Err(Error::input(format!("the box {corners:?} of frame {frame} is outside the video")));
        }
        Ok(self.state().candidates.adopt(frame, rect)?.map(|candidate| candidate.0))
    }

    /// Keeps `data` with this step's observation in the trace.
    pub fn record(&self, data: Value) {
        *lock(&self.data) = data;
    }

    /// Calls one of the task's tools as the planner would. Gives the observation's text and data.
    pub fn call(&self, tool: &str, arguments: &Value) -> Result<(String, Value)> {
        let Some(found) = self.tools.iter().find(|known| known.name() == tool) else {
            let names = Vec::from_iter(self.tools.iter().map(|tool| tool.name()));
            return Err(self.context.client.mistake("unknown_tool", json!({ "tool": tool, "tools": names })));
        };
        let step = Self { data: Arc::default(), ..self.clone() };
        self.state().called.push(found.name());
        let text = found.call(arguments, &step)?;
        Ok((text, lock(&step.data).take()))
    }
}
