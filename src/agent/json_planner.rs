//! Planning with a capable model, which writes its own thoughts and arguments.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::planner::{Action, Decision, History, ToolSpec};
use super::{Examples, Footage, Plan, Planner, PlannerInput};
use crate::llm::{Content, Model, ModelClient, Prompt, Role, Turn, schema_of};
use crate::query::{Ask, Query, Selector, words};
use crate::{Error, Result};

/// A small model that is held to the schema then gets to its action, however it rambles.
const THOUGHT_CHARACTERS: usize = 600;

const EXAMPLES: usize = 6;
const DECISION_TOKENS: u32 = 1024;

pub struct JsonPlanner {
    pub model: Arc<dyn Model>,
    pub examples: Examples,
}

#[derive(Deserialize, JsonSchema)]
struct Draft {
    #[serde(default)]
    #[schemars(length(max = THOUGHT_CHARACTERS))]
    thought: String,
    /// Such as: one "goat" | looks "brown"
    selector: String,
    #[serde(default)]
    tools: Vec<String>,
}

/// Models without a schema to hold them often put the action's fields beside the thought.
#[derive(Deserialize)]
struct Written {
    #[serde(default)]
    thought: String,
    action: Option<Action>,
    #[serde(flatten)]
    flat: Option<Action>,
}

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|all| all.keys()).collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// A template, or its counterpart for questions.
fn render(client: &ModelClient, input: &PlannerInput, name: &str, mut values: Value) -> Result<String> {
    values["question"] = json!(input.question);
    client.prompts.render(&format!("{}{name}", if input.question.is_some() { "ask/" } else { "" }), values)
}

impl JsonPlanner {
    /// A planner that is not also the vision model may read only text, or be on a server that must not get frames.
    fn sees(&self, input: &PlannerInput) -> bool {
        input.viewer.as_deref() == Some(self.model.name())
    }

    /// The user's `text`, after any `pictures` that this planner may see.
    fn turn(&self, input: &PlannerInput, pictures: &[Content], text: String) -> Turn {
        let pictures = pictures.iter().filter(|_| self.sees(input)).cloned();
        Turn { role: Role::User, content: pictures.chain([Content::Text(text)]).collect() }
    }

    fn opening(
        &self,
        client: &ModelClient,
        system: String,
        input: &PlannerInput,
        plan: Option<&Plan>,
    ) -> Result<Vec<Turn>> {
        let mut values = json!(input);
        values["plan"] = json!(plan);
        let request = render(client, input, "request", values)?;
        Ok(vec![Turn::text(Role::System, system), self.turn(input, &input.frames, request)])
    }
}

impl Planner for JsonPlanner {
    fn plan(&self, client: &ModelClient, input: &PlannerInput) -> Result<Plan> {
        let examples = self.examples.nearest(&words(&input.sentence), input.question.is_some(), EXAMPLES);
        let values = json!({ "examples": examples, "tools": input.tools, "sees": self.sees(input) });
        let system = render(client, input, "plan", values)?;
        let names = input.tools.iter().map(|tool| tool.name);
        let names = Vec::from_iter(names.filter(|name| !["finish", "answer"].contains(name)));
        let mut schema = schema_of::<Draft>();
        schema["properties"]["tools"]["items"]["enum"] = json!(names);
        schema["properties"]["tools"]["maxItems"] = names.len().into();
        let plan = |query, tools, thought, warnings| Plan {
            query,
            tools,
            thought,
            warnings,
            dropped: Vec::new(),
            claims: Vec::new(),
        };
        let check = |mut draft: Draft| {
            let mut query = draft
                .selector
                .parse::<Query>()
                .map_err(|cause| client.mistake("selector", json!({ "cause": cause.to_string() })))?;
            draft.tools.retain(|planned| names.contains(&planned.as_str()));
            if input.question.is_none() {
                query = Query::new(Ask::Masks, query.subject);
            }
            Ok(plan(query, draft.tools, Some(draft.thought), Vec::new()))
        };
        match client.insist(&*self.model, "plan", self.opening(client, system, input, None)?, schema, check) {
            Err(Error::Mistake(_)) => {
                let warning =
                    "the planner wrote no usable plan, so the sentence was taken as the name of one thing";
                let tools = ["identify", "segment"].into_iter().filter(|_| input.question.is_none());
                Ok(plan(
                    Query::new(Ask::Masks, Selector::verbatim(&input.sentence)),
                    tools.map(str::to_owned).collect(),
                    None,
                    vec![warning.into()],
                ))
            }
            planned => planned,
        }
    }

    fn decide(&self, footage: &Footage, History { input, plan, steps }: History) -> Result<Decision> {
        let (client, tools) = (&footage.context.client, &input.tools);
        let values = json!({ "tools": tools, "sees": self.sees(input), "grid": input.grid });
        let mut messages = self.opening(client, render(client, input, "agent", values)?, input, plan)?;
        for step in steps {
            // Some chat templates insist that turns alternate, so an unreadable reply leaves an empty one.
            messages.push(Turn::text(
                Role::Assistant,
                step.decision.as_ref().map_or(json!({}), |decision| json!(decision)).to_string(),
            ));
            messages.push(self.turn(input, &step.pictures, step.observation.clone()));
        }
        let call = |tool: &ToolSpec| {
            object(json!({ "tool": { "type": "string", "enum": [tool.name] }, "arguments": tool.schema }))
        };
        let actions: Vec<Value> = tools.iter().map(call).collect();
        let schema = object(
            json!({ "thought": { "type": "string", "maxLength": THOUGHT_CHARACTERS }, "action": { "anyOf": actions } }),
        );
        let reply = client.ask(&*self.model, "action", &Prompt::json(messages, schema, DECISION_TOKENS))?;
        let Written { thought, action, flat } = client.read(&reply)?;
        let action = action
            .or(flat)
            .ok_or_else(|| client.mistake("malformed", json!({ "cause": "missing field `action`" })))?;
        Ok(Decision { thought, action })
    }

    fn writes_thoughts(&self) -> bool {
        true
    }
}
