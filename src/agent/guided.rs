//! Planning with a small model, which chooses under a grammar of what is valid instead of writing freely.

mod questions;

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::json;

use super::tool::{Manual, plannable};
use super::{Action, Bank, Brief, Counsel, Decision, Failure, Plan, Planner, Situation};
use crate::Error;
use crate::llm::{Form, LanguageModel, Message, Request, Role};
use crate::runtime::Lazy;
use crate::selectors::{Reader, Selector, Sight, Test, words};
use crate::store::Cache;

const EXAMPLES: usize = 12;
/// The reader is right more often than the model, so its log-odds count this many times.
const READER_TRUST: f32 = 2.5;
const MOST_WORDS: usize = 48;
const SELECTOR_TOKENS: u32 = 160;
/// The head start, in logits, of the expected choice. The model overrules it where it is clear.
const NUDGE: f32 = 2.5;
/// Every plan ends with these.
const CORE_TOOLS: [&str; 2] = ["identify", "segment"];
/// A plan begins with this exactly when its selector has a cue about sound.
const LISTENING: &str = "audio";

pub struct Guided {
    model: Arc<dyn LanguageModel>,
    bank: Bank,
    nouns: HashSet<String>,
    cache: Cache,
    reader: Lazy<Reader>,
}

impl Guided {
    pub fn new(model: Arc<dyn LanguageModel>, bank: Bank, nouns: HashSet<String>, cache: Cache) -> Self {
        Self { model, bank, nouns, cache, reader: Lazy::default() }
    }

    /// The model chooses among the readings that the examples make likely, weighing their odds with its own.
    pub async fn translate(
        &self,
        counsel: &Counsel<'_>,
        words: &[String],
    ) -> Result<Option<Selector>, Failure> {
        let train = || Ok(self.bank.reader(self.nouns.clone()));
        let reader = self.reader.get(|| self.cache.get_or("readers", &counsel.prompts.digest(), train))?;
        let readings = reader
            .readings(words)
            .into_iter()
            .map(|(selector, weight)| (selector.to_string(), READER_TRUST * weight));
        let examples = self.bank.nearest(words, EXAMPLES);
        let mut messages = Vec::new();
        for example in &examples {
            messages.push(Message::text(Role::User, &example.sentence));
            messages.push(Message::text(Role::Assistant, example.selector.to_string()));
        }
        messages.push(Message::text(Role::User, words.join(" ")));
        let form = Form::OneOf(readings.collect());
        let reply =
            counsel.ask(&*self.model, "selector", &Request::new(messages, form, SELECTOR_TOKENS)).await?;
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
        if is_foreign_script || (words.len() > 2 && self.bank.familiarity(&words) < 0.34) {
            warnings.push(
                "the sentence does not seem to be English, which is all that the embedded planner reads"
                    .into(),
            );
        }
        (words, warnings)
    }

    /// The position of the option that the model gives in answer to `question`.
    async fn choose(
        &self,
        counsel: &Counsel<'_>,
        purpose: &str,
        question: String,
        options: &[(String, f32)],
    ) -> Result<usize, Failure> {
        if options.len() == 1 {
            return Ok(0);
        }
        let worked = counsel.prompts.render("small_agent", json!({}))?;
        let turn = |line: &str| match line.strip_prefix("Assistant:") {
            Some(answer) => Message::text(Role::Assistant, answer.trim()),
            None => Message::text(Role::User, line.trim_start_matches("User:").trim()),
        };
        let mut messages: Vec<Message> =
            worked.lines().filter(|line| !line.trim().is_empty()).map(turn).collect();
        let shared = messages.len();
        messages.push(Message::text(Role::User, question));
        let form = Form::OneOf(options.to_vec());
        let request = Request { shared, ..Request::new(messages, form, 32) };
        let reply = counsel.ask(&*self.model, purpose, &request).await?;
        let chosen = options.iter().position(|(option, _)| *option == reply.text);
        chosen.ok_or_else(|| {
            Error::failed(format!("the planner chose {:?}, which was not offered", reply.text)).into()
        })
    }
}

#[async_trait]
impl Planner for Guided {
    async fn plan(&self, counsel: &Counsel, brief: &Brief, tools: &[Manual]) -> Result<Plan, Failure> {
        if let Some(question) = &brief.question {
            return self.plan_answer(counsel, brief, question).await;
        }
        let (words, mut warnings) = self.readable(&brief.sentence);
        let selector = self.translate(counsel, &words).await?.unwrap_or_else(|| {
            warnings.push(
                "the planner wrote no selector, so the sentence was taken as the name of one thing".into(),
            );
            Selector::verbatim(&brief.sentence)
        });

        let (listening, searches): (Vec<&str>, Vec<&str>) =
            plannable(tools).filter(|name| !CORE_TOOLS.contains(name)).partition(|name| *name == LISTENING);
        let route = |subset: usize| {
            let chosen = searches.iter().enumerate().filter(move |(bit, _)| subset >> bit & 1 == 1);
            chosen
                .map(|(_, name)| (*name).to_owned())
                .chain(CORE_TOOLS.map(str::to_owned))
                .collect::<Vec<_>>()
        };
        let mut routes: Vec<Vec<String>> = (0..1 << searches.len()).map(route).collect();
        // A dense search is for what comes and goes.
        let is_fleeting = selector.cues().any(|cue| matches!(cue.test, Test::Sight(Sight::Doing, _)));
        let option = |tools: &Vec<String>| {
            let prior =
                if tools.iter().any(|tool| tool == "fine_search") == is_fleeting { NUDGE } else { 0.0 };
            counsel.prompts.render("small_route", json!({ "tools": tools })).map(|text| (text, prior))
        };
        let options = routes.iter().map(option).collect::<Result<Vec<_>, _>>()?;
        let question =
            counsel.prompts.render("small_plan", json!({ "video": brief.video, "selector": selector }))?;
        let mut tools = routes.swap_remove(self.choose(counsel, "plan", question, &options).await?);
        tools.splice(..0, listening.into_iter().filter(|_| selector.speaks_of_sound()).map(str::to_owned));
        Ok(Plan {
            dropped: self.bank.dropped(&words, &selector),
            selector,
            tools,
            thought: None,
            warnings,
            reading: None,
        })
    }

    async fn decide(&self, counsel: &Counsel, situation: Situation<'_>) -> Result<Decision, Failure> {
        let Situation { plan, steps, mut offers, .. } = situation;
        if offers.is_empty() {
            return Err(Failure::Stopped("no action is left to try".into()));
        }
        let is_done = |tool: &String| {
            steps.iter().flat_map(|step| &step.decision).any(|done| done.action.tool == *tool)
        };
        let planned: Vec<&String> =
            plan.iter().flat_map(|plan| &plan.tools).filter(|tool| !is_done(tool)).collect();
        let seen = steps.last().and_then(|step| step.observation.lines().next());
        let question = counsel.prompts.render("small_step", json!({ "planned": planned, "seen": seen }))?;
        let prior = |name: &str| if planned.first().is_some_and(|next| *next == name) { NUDGE } else { 0.0 };
        let options: Vec<_> = offers.iter().map(|(name, _)| ((*name).to_owned(), prior(name))).collect();
        let (tool, offer) = offers.swap_remove(self.choose(counsel, "action", question, &options).await?);
        let action = Action { tool: tool.to_owned(), arguments: offer.arguments };
        Ok(Decision { thought: counsel.phrase("offers", offer.reason, json!({}))?, action })
    }
}
