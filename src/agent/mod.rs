//! The agent: a plan for this input, then thought, action and observation until a tool ends the work.

mod bank;
mod budget;
mod counsel;
mod free;
mod guided;
mod question;
#[cfg(test)]
mod tests;
mod tool;

use std::time::Instant;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use bank::Bank;
pub use budget::Budget;
pub use counsel::{Counsel, schema_of};
pub use free::Free;
pub use guided::Guided;
pub use question::{Approach, Question, Reading};
pub use tool::{Failure, Observation, Offer, Tool, Toolbox};

use crate::Result;
use crate::selectors::Selector;
use crate::trace::Event;

/// How the plan is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Planning {
    /// The planner writes the selector and chooses the tools.
    #[default]
    Adaptive,
    /// The planner writes the selector; every plan lists every tool.
    Fixed,
    /// No plan: the whole sentence is taken as the name of one thing.
    None,
}

/// What the planner is told of the input. It holds no path and no id.
#[derive(Serialize)]
pub struct Brief {
    pub sentence: String,
    pub video: String,
    pub from_s: f64,
    pub to_s: f64,
    /// It has several shots, or is long.
    pub has_parts: bool,
    /// When the sentence is a question to answer.
    pub question: Option<Question>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Plan {
    pub selector: Selector,
    pub tools: Vec<String>,
    pub thought: Option<String>,
    /// What the user should know about how the sentence was read.
    pub warnings: Vec<String>,
    /// Words of the sentence that the selector leaves out.
    pub dropped: Vec<String>,
    /// For a question, from the embedded planner.
    pub reading: Option<Reading>,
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
}

#[derive(Serialize)]
pub struct Decision {
    pub thought: String,
    pub action: Action,
}

/// All that a planner knows when it chooses an action.
pub struct Situation<'a> {
    pub brief: &'a Brief,
    pub plan: Option<&'a Plan>,
    pub steps: &'a [Step],
    pub tools: &'a [tool::Manual],
    pub offers: Vec<(&'static str, Offer)>,
}

#[async_trait]
pub trait Planner: Send + Sync {
    async fn plan(&self, counsel: &Counsel, brief: &Brief, tools: &[tool::Manual]) -> Result<Plan, Failure>;
    async fn decide(&self, counsel: &Counsel, situation: Situation<'_>) -> Result<Decision, Failure>;
}

pub struct Agent<'a, S> {
    pub planner: &'a dyn Planner,
    pub toolbox: Toolbox<S>,
    pub counsel: &'a Counsel<'a>,
    pub brief: Brief,
}

impl<S: Send> Agent<'_, S> {
    pub async fn plan(&self, planning: Planning) -> Result<Option<Plan>, Failure> {
        if planning == Planning::None {
            return Ok(None);
        }
        let started = Instant::now();
        let mut plan = self.planner.plan(self.counsel, &self.brief, self.toolbox.manuals()).await?;
        self.counsel.trace.spent("plan", started);
        if planning == Planning::Fixed {
            plan.tools = tool::plannable(self.toolbox.manuals()).map(str::to_owned).collect();
        }
        let (selector, targets) = (plan.selector.to_string(), json!(plan.selector.0));
        self.counsel.trace.record(Event::Plan {
            selector,
            targets,
            tools: plan.tools.clone(),
            thought: plan.thought.clone(),
        })?;
        Ok(Some(plan))
    }

    /// Runs until a tool ends the work. A mistake never leaves here: the planner reads it and goes on.
    pub async fn run(&self, plan: Option<&Plan>, state: &mut S) -> Result<(), Failure> {
        let (trace, mut steps) = (self.counsel.trace, Vec::new());
        loop {
            self.counsel.budget.allow_step(trace)?;
            trace.next_step();
            let (started, mut decision) = (Instant::now(), None);
            let (observation, mistake) = match self.act(plan, &steps, state, &mut decision).await {
                Ok(observation) => (observation, false),
                Err(Failure::Mistake(text)) => (Observation { text, data: Value::Null, ends: false }, true),
                Err(failure) => return Err(failure),
            };
            let Observation { text, data, ends } = observation;
            let tool = decision.as_ref().map(|decision: &Decision| decision.action.tool.clone());
            let stage = tool.as_deref().filter(|_| !mistake).unwrap_or("mistakes");
            let (usage, seconds) = (trace.usage_of_step(), trace.spent(stage, started));
            trace.record(Event::Observation { tool, text: text.clone(), mistake, data, usage, seconds })?;
            if ends {
                return Ok(());
            }
            steps.push(Step { decision, observation: text });
        }
    }

    async fn act(
        &self,
        plan: Option<&Plan>,
        steps: &[Step],
        state: &mut S,
        decided: &mut Option<Decision>,
    ) -> Result<Observation, Failure> {
        let offers = self.toolbox.offers(state);
        let situation = Situation { brief: &self.brief, plan, steps, tools: self.toolbox.manuals(), offers };
        let Decision { thought, action } =
            decided.insert(self.planner.decide(self.counsel, situation).await?);
        self.counsel.trace.record(Event::Thought { text: thought.clone() })?;
        self.counsel
            .trace
            .record(Event::Action { tool: action.tool.clone(), arguments: action.arguments.clone() })?;
        if steps.last().and_then(|step| step.decision.as_ref()).is_some_and(|last| last.action == *action) {
            return Err(self.counsel.mistake("repeated", json!({})));
        }
        self.toolbox.call(action, state, self.counsel).await
    }
}
