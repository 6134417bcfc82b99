//! What a planner is told, and what it gives.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Footage, Tool};
use crate::Result;
use crate::answers::Question;
use crate::context::Context;
use crate::geometry::{Size, spread};
use crate::llm::{Content, ModelClient};
use crate::query::{Query, Selector};
use crate::sight::{VisualPrompt, grid};

/// The frames that a plan is made from.
const OPENING_FRAMES: usize = 4;

/// What a planner is told of a tool.
#[derive(Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    pub schema: Value,
}

/// How the plan is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Planning {
    /// The planner writes the query and chooses the tools.
    #[default]
    Adaptive,
    /// The planner writes the query; every plan lists every tool.
    Fixed,
    /// No plan: the whole sentence is taken as the name of one thing.
    None,
}

/// What the planner is told of the input. It holds no path and no id.
#[derive(Serialize)]
pub struct PlannerInput {
    pub sentence: String,
    pub video: String,
    pub from_s: f64,
    pub to_s: f64,
    /// It has several shots, or is long.
    pub has_parts: bool,
    /// When the sentence is a question to answer.
    pub question: Option<Question>,
    pub tools: Vec<ToolSpec>,
    /// What boxes and points are measured in.
    pub grid: Size,
    /// The name of the strong vision model, if there is one. Only that model is shown pictures.
    #[serde(skip)]
    pub viewer: Option<String>,
    /// A few frames from all over the input.
    #[serde(skip)]
    pub frames: Vec<Content>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    #[serde(rename = "selector")]
    pub query: Query,
    pub tools: Vec<String>,
    pub thought: Option<String>,
    /// What the user should know about how the sentence was read.
    pub warnings: Vec<String>,
    /// Words of the sentence that the query leaves out.
    pub dropped: Vec<String>,
    /// What each of a question's options says of its subject, where the query describes that.
    pub claims: Vec<Selector>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    pub tool: String,
    #[serde(default)]
    pub arguments: Value,
}

/// One turn of the loop. A reply that could not be read has no action.
pub struct Step {
    pub decision: Option<Decision>,
    pub observation: String,
    pub is_mistake: bool,
    /// Only the latest step that had any keeps them.
    pub pictures: Vec<Content>,
}

#[derive(Serialize)]
pub struct Decision {
    pub thought: String,
    pub action: Action,
}

/// All that a planner knows when it chooses an action.
pub struct History<'a> {
    pub input: &'a PlannerInput,
    pub plan: Option<&'a Plan>,
    pub steps: &'a [Step],
}

impl History<'_> {
    /// The first line of the last observation.
    pub fn observed(&self) -> Option<&str> {
        self.steps.last()?.observation.lines().next()
    }
}

pub trait Planner: Send + Sync {
    fn plan(&self, client: &ModelClient, input: &PlannerInput) -> Result<Plan>;
    fn decide(&self, footage: &Footage, history: History) -> Result<Decision>;

    /// Whether the thoughts of `decide` are a model's own words, rather than stock reasons.
    fn writes_thoughts(&self) -> bool {
        false
    }
}

/// Whether a tool is of use only with a strong vision model.
fn needs_sight(tool: &str, is_question: bool) -> bool {
    tool == "correct" || (tool == "inspect" && !is_question)
}

impl PlannerInput {
    pub fn new(context: &Context, question: Option<Question>, tools: &[Arc<dyn Tool>]) -> Result<Self> {
        let (clip, (from_s, to_s)) = (&context.clip, context.clip.times(&context.clip.range));
        let video =
            json!({ "duration_s": to_s - from_s, "shots": clip.shots.len(), "is_silent": !context.hears() });
        let (sentence, video) = (context.sentence.clone(), context.client.prompts.render("video", video)?);
        let spec = |tool: &Arc<dyn Tool>| ToolSpec {
            name: tool.name(),
            description: tool.description(),
            schema: tool.schema(),
        };
        let (has_parts, mut tools) = (clip.windows().len() > 1, Vec::from_iter(tools.iter().map(spec)));
        let (viewer, frames) = match context.judge.viewer() {
            Some(model) => {
                let frames = VisualPrompt::of(context, &spread(clip.range.clone(), OPENING_FRAMES))?;
                (Some(model.name().to_owned()), frames.into_parts())
            }
            None => {
                tools.retain(|tool| !needs_sight(tool.name, question.is_some()));
                (None, Vec::new())
            }
        };
        Ok(Self {
            sentence,
            video,
            from_s,
            to_s,
            has_parts,
            question,
            tools,
            grid: grid(context),
            viewer,
            frames,
        })
    }

    /// The tools that any plan may list; that it ends goes without saying.
    pub fn plannable(&self) -> impl Iterator<Item = &'static str> + '_ {
        let names = self.tools.iter().map(|tool| tool.name);
        names.filter(|name| {
            !["finish", "answer"].contains(name) && !needs_sight(name, self.question.is_some())
        })
    }
}
