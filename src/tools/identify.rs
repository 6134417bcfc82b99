//! Tracks the candidates in a span and picks those that the sentence means.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::State;
use crate::context::{Context, Limits};
use crate::ids::CandidateId;
use crate::judges::{identify, record};
use crate::sight::show_candidates;
use crate::{Error, Result};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// In seconds; null for the start of the video.
    from_s: Option<f64>,
    /// In seconds; null for the end of the video.
    to_s: Option<f64>,
    /// One to replace the plan's, or null.
    selector: Option<String>,
    /// Candidates that must not be picked.
    #[serde(default)]
    rule_out: Vec<CandidateId>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let span = context.span(arguments.from_s, arguments.to_s)?;
    state.check_known(context, &arguments.rule_out)?;
    if let Some(text) = arguments.selector.filter(|text| !text.trim().is_empty()) {
        state.selector = context.selector(&text)?;
    }
    let is_part = span != context.clip.range;
    state.candidates.focus = is_part.then(|| span.clone());
    let limits = Limits { ruled_out: arguments.rule_out, ..Limits::default() };
    let verdict = identify(context, &mut state.candidates, &state.selector, &span, limits);
    let shown = match &verdict {
        Ok(verdict) => Vec::from_iter(verdict.judged.iter().map(|judged| judged.candidate)),
        Err(Error::Mistake(_)) => Vec::from_iter(state.candidates.ids()),
        Err(_) => return verdict.map(|_| Value::Null),
    };
    state.pictures = show_candidates(context, &state.candidates, &shown, &span)?;
    let mut verdict = verdict?;
    // A strong model is shown only the span, however much was tracked.
    verdict.whole &= !(is_part && context.judge.viewer().is_some());
    if state.segmented.as_ref().is_some_and(|made| made.is_outdated(&state.candidates)) {
        state.segmented = None;
    }
    Ok(json!(record(context, &state.candidates, state.verdict.insert(verdict))?))
}
