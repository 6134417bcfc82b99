//! Planning with a small model, which chooses under a grammar of what is valid instead of writing freely.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::json;

use super::planner::{Action, Decision, History};
use super::question_plan::plan_answer;
use super::{Examples, Footage, Plan, Planner, PlannerInput, policy};
use crate::calibration::embedded_planner::*;
use crate::llm::{Form, Model, ModelClient, Prompt, Role, Turn};
use crate::runtime::Lazy;
use crate::selectors::{Reader, Selector, words};
use crate::store::Cache;
use crate::{Error, Result};

const EXAMPLES: usize = 12;
const MOST_WORDS: usize = 48;
const SELECTOR_TOKENS: u32 = 160;

pub struct EmbeddedPlanner {
    model: Arc<dyn Model>,
    examples: Examples,
    nouns: HashSet<String>,
    cache: Cache,
    reader: Lazy<Reader>,
}

impl EmbeddedPlanner {
    pub fn new(model: Arc<dyn Model>, examples: Examples, nouns: HashSet<String>, cache: Cache) -> Self {
        Self { model, examples, nouns, cache, reader: Lazy::default() }
    }

    /// The model chooses among the readings that the examples make likely, weighing their odds with its own.
    pub fn translate(&self, client: &ModelClient, words: &[String]) -> Result<Option<Selector>> {
        let train = || Ok(self.examples.reader(self.nouns.clone()));
        let reader = self.reader.get(|| self.cache.get_or("readers", &client.prompts.digest(), train))?;
        let readings = reader
            .readings(words)
            .into_iter()
            .map(|(selector, weight)| (selector.to_string(), READER_TRUST * weight));
        let examples = self.examples.nearest(words, EXAMPLES);
        let mut messages = Vec::new();
        for example in &examples {
            messages.push(Turn::text(Role::User, &example.sentence));
            messages.push(Turn::text(Role::Assistant, example.selector.to_string()));
        }
        messages.push(Turn::text(Role::User, words.join(" ")));
        let form = Form::OneOf(readings.collect());
        let reply = client.ask(&*self.model, "selector", &Prompt::new(messages, form, SELECTOR_TOKENS))?;
        Ok(reply.text.parse().ok())
    }

    /// The words of a sentence that can be read, and warnings of what cannot.
    fn readable(&self, sentence: &str) -> (Vec<String>, Vec<String>) {
        let (mut words, mut warnings) = (words(sentence), Vec::new());
        if words.len() > MOST_WORDS {
            warnings.push(format!("the embedded planner read only the first {MOST_WORDS} words"));
            words.truncate(MOST_WORDS);
        }
        let is_foreign_script = sentence.chars().any(|letter| letter.is_alphabetic() && letter > '\u{24f}');
        if is_foreign_script || (words.len() > 2 && self.examples.familiarity(&words) < 0.34) {
            warnings.push(
                "the sentence does not seem to be English, which is all that the embedded planner reads"
                    .into(),
            );
        }
        (words, warnings)
    }

    /// The position of the option that the model gives in answer to `question`.
    fn choose(
        &self,
        client: &ModelClient,
        purpose: &str,
        question: String,
        options: &[(String, f32)],
    ) -> Result<usize> {
        if options.len() == 1 {
            return Ok(0);
        }
        let worked = client.prompts.render("small_agent", json!({}))?;
        let turn = |line: &str| match line.strip_prefix("Assistant:") {
            Some(answer) => Turn::text(Role::Assistant, answer.trim()),
            None => Turn::text(Role::User, line.trim_start_matches("User:").trim()),
        };
        let mut messages: Vec<Turn> =
            worked.lines().filter(|line| !line.trim().is_empty()).map(turn).collect();
        let shared = messages.len();
        messages.push(Turn::text(Role::User, question));
        let form = Form::OneOf(options.to_vec());
        let request = Prompt { shared, ..Prompt::new(messages, form, 32) };
        let reply = client.ask(&*self.model, purpose, &request)?;
        let chosen = options.iter().position(|(option, _)| *option == reply.text);
        chosen.ok_or_else(|| {
            Error::failed(format!("the planner chose {:?}, which was not offered", reply.text))
        })
    }
}

impl Planner for EmbeddedPlanner {
    fn plan(&self, client: &ModelClient, input: &PlannerInput) -> Result<Plan> {
        if let Some(question) = &input.question {
            let (words, warnings) = self.readable(&question.text);
            return plan_answer(client, &*self.model, input, (question, words), |words| {
                self.translate(client, words)
            })
            .map(|plan| Plan { warnings, ..plan });
        }
        let (words, mut warnings) = self.readable(&input.sentence);
        let selector = self.translate(client, &words)?.unwrap_or_else(|| {
            warnings.push(
                "the planner wrote no selector, so the sentence was taken as the name of one thing".into(),
            );
            Selector::verbatim(&input.sentence)
        });

        let mut plans = policy::plans(input, &selector);
        let option = |(tools, is_expected): &(Vec<&str>, bool)| {
            Ok((
                client.prompts.render("small_route", json!({ "tools": tools }))?,
                NUDGE * f32::from(*is_expected),
            ))
        };
        let options = plans.iter().map(option).collect::<Result<Vec<_>>>()?;
        let question =
            client.prompts.render("small_plan", json!({ "video": input.video, "selector": selector }))?;
        let (tools, _) = plans.swap_remove(self.choose(client, "plan", question, &options)?);
        let tools = policy::listening(input, &selector).into_iter().chain(tools).map(str::to_owned).collect();
        Ok(Plan {
            dropped: self.examples.dropped(&words, &selector),
            selector,
            tools,
            thought: None,
            warnings,
            reading: None,
        })
    }

    fn decide(&self, footage: &Footage, history: History) -> Result<Decision> {
        let (client, History { plan, steps, .. }) = (&footage.context.client, &history);
        let mut offers = policy::offers(&footage.context, &footage.state(), &history);
        if offers.is_empty() {
            return Err(Error::Stopped("no action is left to try".into()));
        }
        let is_done = |tool: &String| {
            steps.iter().flat_map(|step| &step.decision).any(|done| done.action.tool == *tool)
        };
        let planned: Vec<&String> =
            plan.iter().flat_map(|plan| &plan.tools).filter(|tool| !is_done(tool)).collect();
        let seen = steps.last().and_then(|step| step.observation.lines().next());
        let question = client.prompts.render("small_step", json!({ "planned": planned, "seen": seen }))?;
        let prior = |name: &str| if planned.first().is_some_and(|next| *next == name) { NUDGE } else { 0.0 };
        let options: Vec<_> = offers.iter().map(|offer| (offer.tool.to_owned(), prior(offer.tool))).collect();
        let offer = offers.swap_remove(self.choose(client, "action", question, &options)?);
        let action = Action { tool: offer.tool.to_owned(), arguments: offer.arguments };
        Ok(Decision { thought: client.phrase("offers", offer.reason, json!({}))?, action })
    }
}
