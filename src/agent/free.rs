//! Planning with a capable model, which writes its own thoughts and arguments.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Manual, plannable};
use super::{Action, Bank, Brief, Counsel, Decision, Failure, Plan, Planner, Situation, schema_of};
use crate::Result;
use crate::llm::{Form, LanguageModel, Message, Request, Role};
use crate::selectors::{Selector, words};

const EXAMPLES: usize = 6;
const DECISION_TOKENS: u32 = 512;

pub struct Free {
    pub model: Arc<dyn LanguageModel>,
    pub bank: Bank,
}

#[derive(Deserialize, JsonSchema)]
struct Draft {
    #[serde(default)]
    thought: String,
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
fn render(counsel: &Counsel, brief: &Brief, name: &str, mut values: Value) -> Result<String> {
    values["question"] = json!(brief.question);
    counsel.prompts.render(&format!("{}{name}", if brief.question.is_some() { "ask/" } else { "" }), values)
}

fn opening(counsel: &Counsel, system: String, brief: &Brief, plan: Option<&Plan>) -> Result<Vec<Message>> {
    let mut values = json!(brief);
    values["plan"] = json!(plan);
    Ok(vec![
        Message::text(Role::System, system),
        Message::text(Role::User, render(counsel, brief, "request", values)?),
    ])
}

#[async_trait]
impl Planner for Free {
    async fn plan(&self, counsel: &Counsel, brief: &Brief, tools: &[Manual]) -> Result<Plan, Failure> {
        let examples = self.bank.nearest(&words(&brief.sentence), EXAMPLES);
        let system = render(counsel, brief, "plan", json!({ "examples": examples, "tools": tools }))?;
        let plan = |selector, tools, thought, warnings| Plan {
            selector,
            tools,
            thought,
            warnings,
            dropped: Vec::new(),
            reading: None,
        };
        let check = |mut draft: Draft| {
            let selector = draft.selector.parse::<Selector>();
            let selector = selector
                .map_err(|cause| counsel.mistake("selector", json!({ "cause": cause.to_string() })))?;
            draft.tools.retain(|planned| plannable(tools).any(|name| name == planned));
            Ok(plan(selector, draft.tools, Some(draft.thought), Vec::new()))
        };
        match counsel
            .insist(&*self.model, "plan", opening(counsel, system, brief, None)?, schema_of::<Draft>(), check)
            .await
        {
            Err(Failure::Mistake(_)) => {
                let warning =
                    "the planner wrote no usable plan, so the sentence was taken as the name of one thing";
                Ok(plan(Selector::verbatim(&brief.sentence), Vec::new(), None, vec![warning.into()]))
            }
            planned => planned,
        }
    }

    async fn decide(&self, counsel: &Counsel, situation: Situation<'_>) -> Result<Decision, Failure> {
        let Situation { brief, plan, steps, tools, .. } = situation;
        let mut messages =
            opening(counsel, render(counsel, brief, "agent", json!({ "tools": tools }))?, brief, plan)?;
        for step in steps {
            // Some chat templates insist that turns alternate, so an unreadable reply leaves an empty one.
            messages.push(Message::text(
                Role::Assistant,
                step.decision.as_ref().map_or(json!({}), |decision| json!(decision)).to_string(),
            ));
            messages.push(Message::text(Role::User, &step.observation));
        }
        let call = |tool: &Manual| {
            object(json!({ "tool": { "type": "string", "enum": [tool.name] }, "arguments": tool.schema }))
        };
        let actions: Vec<Value> = tools.iter().map(call).collect();
        let schema = object(json!({ "thought": { "type": "string" }, "action": { "anyOf": actions } }));
        let reply = counsel
            .ask(&*self.model, "action", &Request::new(messages, Form::Json(schema), DECISION_TOKENS))
            .await?;
        let Written { thought, action, flat } = counsel.read(&reply)?;
        let action = action
            .or(flat)
            .ok_or_else(|| counsel.mistake("malformed", json!({ "cause": "missing field `action`" })))?;
        Ok(Decision { thought, action })
    }
}
