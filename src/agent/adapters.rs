//! Makes a [`Tool`] of a function with typed arguments, and a safe one of the library caller's.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Footage, State, Tool};
use crate::context::Context;
use crate::llm::schema_of;
use crate::progress::{Progress, block_on};
use crate::prompts::Prompts;
use crate::{Error, Result};

type Call = dyn Fn(&Value, &Footage) -> Result<String> + Send + Sync;

struct Function {
    name: &'static str,
    description: String,
    schema: Value,
    call: Box<Call>,
}

impl Tool for Function {
    fn name(&self) -> &'static str {
        self.name
    }

    fn description(&self) -> String {
        self.description.clone()
    }

    fn schema(&self) -> Value {
        self.schema.clone()
    }

    fn call(&self, arguments: &Value, footage: &Footage) -> Result<String> {
        (self.call)(arguments, footage)
    }
}

/// The tool that `prompts/tools/NAME.txt` describes. `work` gives a text for the planner, or data for
/// `prompts/observations/NAME.txt` to put into words.
pub fn built_in<A: DeserializeOwned + JsonSchema + 'static>(
    name: &'static str,
    prompts: &Prompts,
    work: fn(A, &Context, &mut State) -> Result<Value>,
) -> Result<Arc<dyn Tool>> {
    let call = move |arguments: &Value, footage: &Footage| {
        let client = &footage.context.client;
        let arguments =
            serde_json::from_value(if arguments.is_null() { json!({}) } else { arguments.clone() }).map_err(
                |cause| client.mistake("arguments", json!({ "tool": name, "cause": cause.to_string() })),
            )?;
        match work(arguments, &footage.context, &mut footage.state())? {
            Value::Null => Ok(String::new()),
            Value::String(text) => Ok(text),
            data => client
                .prompts
                .render(&format!("observations/{name}"), &data)
                .inspect(|_| footage.record(data)),
        }
    };
    let description = prompts.render(&format!("tools/{name}"), json!({}))?;
    Ok(Arc::new(Function { name, description, schema: schema_of::<A>(), call: Box::new(call) }))
}

/// `tool` on a thread where it may block or panic. A cancelled task does not wait for it.
pub fn detached(tool: Arc<dyn Tool>, progress: Progress) -> Arc<dyn Tool> {
    let (name, description, schema) = (tool.name(), tool.description(), tool.schema());
    let call = move |arguments: &Value, footage: &Footage| {
        let (tool, arguments, footage) = (tool.clone(), arguments.clone(), footage.clone());
        match block_on(progress.aside(move || tool.call(&arguments, &footage))) {
            Err(Error::Input(mistake)) => Err(Error::Mistake(mistake)),
            other => other,
        }
    };
    Arc::new(Function { name, description, schema, call: Box::new(call) })
}
