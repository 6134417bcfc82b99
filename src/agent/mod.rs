//! The agent: a plan for this input, then thought, action and observation until a tool ends the work.

mod adapters;
mod embedded_planner;
mod examples;
mod json_planner;
mod obvious;
mod planner;
mod policy;
mod state;
#[cfg(test)]
mod tests;
mod tool;

use std::time::Instant;

use serde_json::{Value, json};

pub use adapters::{built_in, detached};
pub use embedded_planner::EmbeddedPlanner;
pub use examples::Examples;
pub use json_planner::JsonPlanner;
use obvious::obvious_step;
use planner::{Action, Decision, History, Step};
pub use planner::{Plan, Planner, PlannerInput, Planning};
pub use state::State;
pub use tool::{Footage, Tool};

use crate::llm::{ATTEMPTS, ModelClient};
use crate::trace::{Author, Event, NO_ANSWER};
use crate::{Error, Result};

pub struct Agent<'a> {
    pub planner: &'a dyn Planner,
    pub client: ModelClient,
    pub input: PlannerInput,
}

impl Agent<'_> {
    pub fn plan(&self, planning: Planning) -> Result<Option<Plan>> {
        if planning == Planning::None {
            return Ok(None);
        }
        let mut plan = self.client.trace.timed("plan", || self.planner.plan(&self.client, &self.input))?;
        if planning == Planning::Fixed {
            plan.tools = self.input.plannable().map(str::to_owned).collect();
        }
        let (selector, targets) = (plan.query.to_string(), json!(plan.query.subject.0));
        let (tools, thought) = (plan.tools.clone(), plan.thought.clone());
        self.client.trace.record(Event::Plan { selector, targets, tools, thought })?;
        Ok(Some(plan))
    }

    /// Runs until a tool ends the work. A mistake never leaves here: the planner reads it and goes on.
    pub fn run(&self, plan: Option<&Plan>, footage: &Footage) -> Result<()> {
        let (trace, mut steps) = (&self.client.trace, Vec::<Step>::new());
        while !footage.state().has_ended {
            self.client.budget.allow_step(trace)?;
            trace.next_step();
            let (started, mut decision) = (Instant::now(), None);
            let history = History { input: &self.input, plan, steps: &steps };
            let ((text, data), mistake) = match self.act(history, footage, &mut decision) {
                Ok(observation) => (observation, false),
                Err(Error::Mistake(text)) => ((text, Value::Null), true),
                Err(error) => return Err(error),
            };
            let tool = decision.as_ref().map(|decision: &Decision| decision.action.tool.clone());
            let stage = tool.as_deref().filter(|_| !mistake).unwrap_or("mistakes");
            let (usage, seconds) = (trace.usage_of_step(), trace.spent(stage, started));
            trace.record(Event::Observation { tool, text: text.clone(), mistake, data, usage, seconds })?;
            let pictures = std::mem::take(&mut footage.state().pictures);
            if !pictures.is_empty() {
                steps.iter_mut().for_each(|earlier| earlier.pictures.clear());
            }
            steps.push(Step { decision, observation: text.clone(), is_mistake: mistake, pictures });
            if steps.iter().rev().take_while(|step| step.decision.is_none()).count() >= ATTEMPTS {
                let cause = format!("{ATTEMPTS} replies in a row could not be read ({text})");
                return Err(Error::Stopped(format!("{NO_ANSWER}: {cause}")));
            }
        }
        Ok(())
    }

    fn act(
        &self,
        history: History,
        footage: &Footage,
        decided: &mut Option<Decision>,
    ) -> Result<(String, Value)> {
        let last = history.steps.last().and_then(|step| step.decision.as_ref());
        let is_written = self.planner.writes_thoughts();
        let (decision, by) = match if is_written { obvious_step(footage, &history)? } else { None } {
            Some(decision) => (decision, Author::Policy),
            None => (
                self.planner.decide(footage, history)?,
                if is_written { Author::Model } else { Author::Policy },
            ),
        };
        let Decision { thought, action } = decided.insert(decision);
        let Action { tool, arguments } = action.clone();
        self.client.trace.record(Event::Thought { text: thought.clone(), by: Some(by) })?;
        self.client.trace.record(Event::Action { tool, arguments })?;
        if last.is_some_and(|last| last.action == *action) {
            return Err(self.client.mistake("repeated", json!({})));
        }
        footage.call(&action.tool, &action.arguments)
    }
}
