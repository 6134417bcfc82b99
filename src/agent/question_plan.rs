//! The embedded plan for a question: an approach, by the nearest examples, and the things that it is about.

use std::collections::BTreeMap;

use serde_json::json;

use super::question_clause::Clause;
use super::question_examples::QuestionExamples;
use super::question_subjects::Subjects;
use super::{Plan, PlannerInput, policy};
use crate::answering::{Approach, Query, Question};
use crate::calibration::question_plan::*;
use crate::llm::{Form, Model, ModelClient, Prompt, Role, Turn};
use crate::perception::{Kinds, MOST_WORDS};
use crate::selectors::{Selector, words};
use crate::{Error, Result};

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
        // That it moves, or turns, does not say which way.
        known.0.retain(|example| {
            approach == Approach::Place || example.meaning.starts_with("goes") || example.meaning == "still"
        });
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
    (clause, asked): (&Clause, String),
    wants_masks_only: bool,
) -> Result<Approach> {
    let mut forms = client.prompts.source("ask/forms.tsv").lines().filter_map(|line| line.split_once('\t'));
    if let Some((name, _)) = forms.find(|(_, phrases)| phrases.split(',').any(|phrase| clause.fronts(phrase)))
    {
        return serde_json::from_value(name.into())
            .map_err(|cause| Error::input(format!("ask/forms.tsv: {cause}")));
    } else if (clause.fronts("which") || clause.fronts("where"))
        && clause.has(&["hide", "hides", "hid", "hidden", "hiding"])
    {
        return Ok(Approach::Hidden);
    } else if wants_masks_only && (clause.fronts("which") || clause.fronts("who")) {
        return Ok(Approach::Which);
    }
    let mut nearest = known.nearest(&asked, |example| example.approach);
    nearest.retain(|(example, _)| clause.allows(example.approach));
    nearest.truncate(EXAMPLES);
    // Looking can answer anything, so it is what is left when no example is near.
    let mut votes = BTreeMap::from([(Approach::Look, 0.01)]);
    let mut messages = vec![Turn::text(Role::User, asked)];
    for (example, likeness) in nearest {
        *votes.entry(example.approach).or_default() += likeness.powi(3) + 1e-6;
        let turns = [(Role::User, example.text.clone()), (Role::Assistant, example.approach.name())];
        messages.splice(..0, turns.map(|(role, text)| Turn::text(role, text)));
    }
    let mut ranked = Vec::from_iter(votes.iter().map(|(approach, votes)| (*votes, *approach)));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    if ranked.get(1).is_none_or(|second| ranked[0].0 >= DECISIVE * second.0) {
        return Ok(ranked[0].1);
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
    (input, kinds): (&PlannerInput, &Kinds),
    question: &Question,
    translate: impl Fn(&str) -> Result<Selector>,
) -> Result<Plan> {
    use Approach::{Direction, Hidden, Place, Which};
    let (known, clause) = (examples(client, "ask/questions.tsv")?, Clause::of(&question.text));
    let read =
        |text: &str| if words(text).is_empty() { Ok(Selector::verbatim("object")) } else { translate(text) };
    let says_yes = |option: &String| words(option).first().is_some_and(|word| word == "yes");
    let is_polar =
        clause.is_polar() && (question.options.is_empty() || question.options.iter().any(says_yes));
    let alternatives = if is_polar { vec!["yes".into(), "no".into()] } else { clause.alternatives.clone() };
    let options = if question.options.is_empty() { &alternatives } else { &question.options };

    let asked = Vec::from_iter(words(&question.text).into_iter().take(MOST_WORDS));
    let shown =
        options.iter().take(MOST_OPTIONS_READ).map(|option| words(option).into_iter().take(12).collect());
    let shown: Vec<String> =
        [asked.clone()].into_iter().chain(shown).map(|words: Vec<_>| words.join(" ")).collect();
    let approach = if is_polar {
        Approach::Whether
    } else {
        approach(model, client, &known, (&clause, shown.join("|")), question.ground && options.is_empty())?
    };
    let topic = known.topic(if clause.alternatives.is_empty() { &asked } else { &clause.stem }, approach);
    let (thing, change, moment, least, noun, claims) = Default::default();
    let query = Query {
        approach,
        topic,
        thing,
        change,
        moment,
        least,
        noun,
        alternatives: alternatives.clone(),
        claims,
    };
    let mut query = Subjects { kinds, read: &read, clause: &clause, question }.fill(query)?;

    if matches!(query.approach, Direction | Place | Hidden) && query.claims.is_empty() {
        query.claims =
            measurable(client, if query.approach == Direction { Direction } else { Place }, options)?;
        if options.is_empty()
            && query.approach != Direction
            && (clause.fronts("side") || query.approach == Hidden)
        {
            query.claims.retain(|(_, claim)| claim.0[0].side().is_some());
        }
    } else if query.approach == Which && options.len() <= MOST_OPTIONS_READ {
        for option in options {
            query.claims.push((option.clone(), read(option)?));
        }
    }
    let selector = query
        .thing
        .clone()
        .unwrap_or_else(|| Selector::verbatim(if query.topic.is_empty() { "object" } else { &query.topic }));
    let tools = policy::question_plan(input, question, &query);
    let thought =
        Some(client.phrase("ask/approaches", &query.approach.name(), json!({ "topic": query.topic }))?);
    let (warnings, dropped) = Default::default();
    Ok(Plan { selector, tools, thought, warnings, dropped, query: Some(query) })
}
