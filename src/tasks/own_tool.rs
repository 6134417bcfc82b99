//! Tools that the library's caller gives the agent.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::job::Sitting;
use super::settings::EMBEDDED;
use super::{Engine, VideoFacts};
use crate::agent::{self, Failure, Observation, Offer, Toolbox};
use crate::media::Video;
use crate::progress::Progress;
use crate::{Error, Result};

/// A tool of your own, for [`Engine::add_tool`]. It tells the planner something; it does not change masks.
pub trait Tool: Send + Sync {
    /// What the planner calls it by.
    fn name(&self) -> &'static str;

    /// What the planner is told of it, its arguments included.
    fn description(&self) -> String;

    /// The JSON Schema of its arguments. Not every model keeps to it, so check them.
    fn schema(&self) -> Value;

    /// Gives what the planner reads next, and may block. The planner also reads an [`Error::Input`], and
    /// tries again; any other error ends the task.
    fn call(&self, arguments: &Value, footage: &Footage) -> Result<String>;
}

/// The video that a [`Tool`] is called about.
#[derive(Clone)]
pub struct Footage {
    video: Video,
    range: Range<usize>,
}

impl Footage {
    pub fn facts(&self) -> VideoFacts {
        VideoFacts::of(&self.video)
    }

    /// The numbers of the frames that the task works on.
    pub fn frames(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The number of the frame on show at `time_s`; outside the video, the nearest one.
    pub fn frame_at(&self, time_s: f64) -> usize {
        self.video.frame_at(time_s)
    }

    /// A frame as it is displayed: red, green and blue bytes for each pixel, row after row.
    pub fn pixels(&self, frame: usize) -> Result<Vec<u8>> {
        Ok(self.video.still(frame)?.image.into_raw())
    }
}

struct Adopted {
    tool: Arc<dyn Tool>,
    footage: Footage,
    progress: Progress,
}

#[async_trait]
impl<S: Send> agent::Tool<S> for Adopted {
    const NAME: &'static str = "own";
    type Arguments = Value;

    fn offer(&self, _: &S) -> Option<Offer> {
        None
    }

    async fn call(&self, arguments: Value, _: &mut S) -> Result<Observation, Failure> {
        let (tool, footage) = (self.tool.clone(), self.footage.clone());
        match self.progress.aside(move || tool.call(&arguments, &footage)).await {
            Ok(text) => Ok(Observation { text, data: Value::Null, ends: false }),
            Err(Error::Input(mistake)) => Err(Failure::Mistake(mistake)),
            Err(error) => Err(error.into()),
        }
    }
}

impl Engine {
    /// Offers `tool` to the planner in every later task. That must be a server's model or one of your own.
    /// A task fails with [`Error::Input`] if two of its tools have one name.
    pub fn add_tool(&mut self, tool: impl Tool + 'static) -> Result<()> {
        if self.settings.model == EMBEDDED {
            return Err(Error::input(
                "the embedded planner cannot call a tool of your own; use another model",
            ));
        }
        self.own_tools.push(Arc::new(tool));
        Ok(())
    }

    pub(super) fn with_own_tools<S: Send>(
        &self,
        mut toolbox: Toolbox<S>,
        sitting: &Sitting,
    ) -> Result<Toolbox<S>> {
        let footage = Footage { video: sitting.video.clone(), range: sitting.range.clone() };
        for tool in &self.own_tools {
            let adopted =
                Adopted { tool: tool.clone(), footage: footage.clone(), progress: self.progress.clone() };
            toolbox.insert(adopted, tool.name(), tool.description(), tool.schema())?;
        }
        Ok(toolbox)
    }
}
