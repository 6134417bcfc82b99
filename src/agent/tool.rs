//! What a tool is, and the box that turns a model's JSON into typed calls.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Action, Counsel, schema_of};
use crate::prompts::Prompts;
use crate::{Error, Result};

const ENDINGS: [&str; 2] = ["finish", "answer"];

#[derive(Debug)]
pub enum Failure {
    /// The planner reads it and tries again.
    Mistake(String),
    /// The work ends with its best answer so far, for this reason.
    Stopped(String),
    /// The user reads it.
    Fatal(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Fatal(error)
    }
}

pub struct Observation {
    /// What the planner reads.
    pub text: String,
    /// The same and more, for the trace.
    pub data: Value,
    pub ends: bool,
}

impl Observation {
    /// `data` put into words by the tool's template.
    pub fn of(prompts: &Prompts, tool: &str, data: Value) -> Result<Self> {
        Ok(Self { text: prompts.render(&format!("observations/{tool}"), &data)?, data, ends: false })
    }
}

/// A call that makes sense now, for a model too small to write its own.
pub struct Offer {
    /// A case of `prompts/offers.txt`.
    pub reason: &'static str,
    pub arguments: Value,
}

/// One thing that the agent can do to the state `S`. Its description is `prompts/tools/NAME.txt`.
#[async_trait]
pub trait Tool<S>: Send + Sync {
    const NAME: &'static str;
    type Arguments: DeserializeOwned + JsonSchema + Send;

    fn offer(&self, state: &S) -> Option<Offer>;
    async fn call(&self, arguments: Self::Arguments, state: &mut S) -> Result<Observation, Failure>;
}

#[async_trait]
trait Untyped<S>: Send + Sync {
    fn offer(&self, state: &S) -> Option<Offer>;
    async fn call(&self, arguments: Value, state: &mut S)
    -> serde_json::Result<Result<Observation, Failure>>;
}

#[async_trait]
impl<S: Send, T: Tool<S>> Untyped<S> for T {
    fn offer(&self, state: &S) -> Option<Offer> {
        Tool::offer(self, state)
    }

    async fn call(
        &self,
        arguments: Value,
        state: &mut S,
    ) -> serde_json::Result<Result<Observation, Failure>> {
        let arguments = serde_json::from_value(if arguments.is_null() { json!({}) } else { arguments })?;
        Ok(Tool::call(self, arguments, state).await)
    }
}

/// What a planner is told of a tool.
#[derive(Serialize)]
pub struct Manual {
    pub name: &'static str,
    pub description: String,
    pub schema: Value,
}

/// The tools that a plan may list; that it finishes goes without saying.
pub fn plannable(manuals: &[Manual]) -> impl Iterator<Item = &'static str> + '_ {
    manuals.iter().map(|manual| manual.name).filter(|name| !ENDINGS.contains(name))
}

pub struct Toolbox<S> {
    manuals: Vec<Manual>,
    tools: Vec<Box<dyn Untyped<S>>>,
}

impl<S> Default for Toolbox<S> {
    fn default() -> Self {
        Self { manuals: Vec::new(), tools: Vec::new() }
    }
}

impl<S: Send> Toolbox<S> {
    /// Adds a tool, unless it is one to do `without`.
    pub fn add<T: Tool<S> + 'static>(
        &mut self,
        tool: T,
        prompts: &Prompts,
        without: &[String],
    ) -> Result<()> {
        if !without.iter().any(|name| name == T::NAME) {
            let description = prompts.render(&format!("tools/{}", T::NAME), json!({}))?;
            self.insert(tool, T::NAME, description, schema_of::<T::Arguments>())?;
        }
        Ok(())
    }

    /// Adds a tool whose name and manual are known only at run time.
    pub fn insert(
        &mut self,
        tool: impl Tool<S> + 'static,
        name: &'static str,
        description: String,
        schema: Value,
    ) -> Result<()> {
        if self.manuals.iter().any(|manual| manual.name == name) {
            return Err(Error::input(format!("there is already a tool named {name}")));
        }
        self.manuals.push(Manual { name, description, schema });
        self.tools.push(Box::new(tool));
        Ok(())
    }

    pub(super) fn manuals(&self) -> &[Manual] {
        &self.manuals
    }

    pub(super) fn offers(&self, state: &S) -> Vec<(&'static str, Offer)> {
        self.manuals
            .iter()
            .zip(&self.tools)
            .filter_map(|(manual, tool)| Some((manual.name, tool.offer(state)?)))
            .collect()
    }

    pub(super) async fn call(
        &self,
        action: &Action,
        state: &mut S,
        counsel: &Counsel<'_>,
    ) -> Result<Observation, Failure> {
        let names: Vec<_> = self.manuals.iter().map(|manual| manual.name).collect();
        let Some(position) = names.iter().position(|name| *name == action.tool) else {
            return Err(counsel.mistake("unknown_tool", json!({ "tool": action.tool, "tools": names })));
        };
        let called = self.tools[position].call(action.arguments.clone(), state).await;
        called.map_err(|cause| {
            counsel.mistake("arguments", json!({ "tool": action.tool, "cause": cause.to_string() }))
        })?
    }
}
