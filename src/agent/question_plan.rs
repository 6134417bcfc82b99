//! A small model's plan for a question: it chooses an approach, shown the examples nearest to the question.

use std::collections::BTreeMap;

use serde_json::json;

use super::question_examples::QuestionExamples;
use super::{Plan, PlannerInput, policy};
use crate::Result;
use crate::answering::{Approach, Query, Question};
use crate::calibration::question_plan::*;
use crate::llm::{Form, Model, ModelClient, Prompt, Role, Turn};
use crate::perception::MOST_WORDS;
use crate::selectors::{Count, Selector, words};

const MOST_OPTIONS_READ: usize = 8;

fn examples(client: &ModelClient, file: &str) -> Result<QuestionExamples> {
    QuestionExamples::parse(file, client.prompts.source(file))
}

/// What each option says of a thing's way or place. Without options, every answer that can be measured.
fn measurable(
    client: &ModelClient,
    approach: Approach,
    options: &[String],
) -> Result<Vec<(String, Selector)>> {
    let mut known = examples(client, "ask/options.tsv")?;
    known.0.retain(|example| example.approach == approach);
    let claim = |text: &str, cue: &str| {
        (text.to_owned(), format!("one \"it\" | {cue}").parse().unwrap_or_else(|_| Selector::verbatim(text)))
    };
    if options.is_empty() {
        known.0.dedup_by(|next, first| next.meaning == first.meaning);
        return Ok(known.0.iter().map(|example| claim(&example.text, &example.meaning)).collect());
    }
    let read = |option: &String| {
        let nearest = known.nearest(option, |example| example.meaning.clone());
        let nearest = nearest.first().filter(|(_, likeness)| *likeness >= LEAST_LIKENESS);
        claim(option, nearest.map_or("", |(example, _)| &example.meaning))
    };
    Ok(options.iter().map(read).collect())
}

fn approach(
    model: &dyn Model,
    client: &ModelClient,
    known: &QuestionExamples,
    asked: String,
) -> Result<Approach> {
    let mut nearest = known.nearest(&asked, |example| example.approach);
    nearest.truncate(EXAMPLES);
    // Looking can answer anything, so it is what is left when no example is near.
    let mut votes = BTreeMap::from([(Approach::Look, 0.01)]);
    let mut messages = vec![Turn::text(Role::User, asked)];
    for (example, likeness) in nearest {
        *votes.entry(example.approach).or_default() += likeness.powi(3) + 1e-6;
        let turns = [(Role::User, example.text.clone()), (Role::Assistant, example.approach.name())];
        messages.splice(..0, turns.map(|(role, text)| Turn::text(role, text)));
    }
    let offered = votes.iter().map(|(approach, votes)| (approach.name(), EXAMPLES_TRUST * votes.ln()));
    let request = Prompt::new(messages, Form::OneOf(offered.collect()), 8);
    let reply = client.ask(model, "approach", &request)?;
    Ok(votes.into_keys().find(|approach| approach.name() == reply.text).unwrap_or(Approach::Look))
}

/// The plan for a question. `translate` gives a text its selector.
pub fn plan_answer(
    client: &ModelClient,
    model: &dyn Model,
    input: &PlannerInput,
    question: &Question,
    translate: impl Fn(&str) -> Result<Selector>,
) -> Result<Plan> {
    use Approach::{Direction, Place, Which};
    let (known, options) = (examples(client, "ask/questions.tsv")?, &question.options);
    let read =
        |text: &str| if words(text).is_empty() { Ok(Selector::verbatim("object")) } else { translate(text) };
    let asked = Vec::from_iter(words(&question.text).into_iter().take(MOST_WORDS));
    let shown =
        options.iter().take(MOST_OPTIONS_READ).map(|option| words(option).into_iter().take(12).collect());
    let shown: Vec<String> =
        [asked.clone()].into_iter().chain(shown).map(|words: Vec<_>| words.join(" ")).collect();
    let approach = approach(model, client, &known, shown.join("|"))?;
    let topic = known.topic(&asked, approach);

    let mut selector = match approach.is_tracked() {
        true => read(&topic)?,
        false => Selector::verbatim(if topic.is_empty() { "object" } else { &topic }),
    };
    if approach == Approach::Count {
        selector.0.iter_mut().for_each(|target| target.count = Count::All);
    }
    let mut claims = Vec::new();
    if matches!(approach, Direction | Place) {
        claims = measurable(client, approach, options)?;
    } else if approach == Which && options.len() <= MOST_OPTIONS_READ {
        for option in options {
            claims.push((option.clone(), read(option)?));
        }
    }

    let tools = policy::question_plan(input, question, approach, &topic);
    let thought = client.phrase("ask/approaches", &approach.name(), json!({ "topic": topic }))?;
    let query = Some(Query { approach, topic, claims });
    Ok(Plan {
        selector,
        tools,
        thought: Some(thought),
        warnings: Vec::new(),
        dropped: Vec::new(),
        readings: Vec::new(),
        query,
    })
}
