//! Ends the work with an answer, and the spans that support it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::answering::{Evidence, Poll};
use crate::grounding::{Context, VisionBackend};
use crate::selectors::words;

#[derive(Deserialize, JsonSchema)]
struct Cited {
    from_s: f64,
    to_s: f64,
    #[serde(default)]
    note: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// A few words.
    #[serde(default)]
    answer: String,
    /// The option's number, from 1; null if there are no options.
    option: Option<usize>,
    /// The spans, in seconds, that show the answer.
    #[serde(default)]
    evidence: Vec<Cited>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    if state.lacks_masks() {
        return Err(context.client.mistake("no_masks", json!({})));
    }
    let cited = |Cited { from_s, to_s, note }| {
        let (start_s, end_s) = context.clip.times(&context.span(Some(from_s), Some(to_s))?);
        Ok(Evidence { start_s, end_s, note })
    };
    let evidence = arguments.evidence.into_iter().map(cited).collect::<Result<Vec<_>>>()?;
    let masked = state.segmented.iter().flat_map(|made| &made.candidates);
    let names = masked.map(|&candidate| state.candidates.name(candidate)).collect::<Result<Vec<_>>>()?;
    let (asked, text) = (state.asked()?, arguments.answer.trim());
    let options = &asked.question.options.clone();
    let numbered = arguments.option.and_then(|number| number.checked_sub(1)).filter(|at| *at < options.len());
    let option = numbered.or_else(|| options.iter().position(|option| words(option) == words(text)));
    asked.given = match (option, &context.vision) {
        (Some(at), _) => Some((options[at].clone(), Some(at))),
        _ if options.is_empty() && !text.is_empty() => Some((text.to_owned(), None)),
        // The question asks only which the masked objects are.
        _ if options.is_empty() && !names.is_empty() => Some((names.join(", "), None)),
        // Its tools were taken away, so the small model answers from the words alone.
        (None, VisionBackend::Small(model)) if text.is_empty() && !asked.question.ground => {
            let (client, question) = (&context.client, &asked.question.text.clone());
            let poll = Poll { client, model: &**model, shown: Vec::new(), question, speech: String::new() };
            asked.add_scores(poll.odds(options)?);
            asked.guess = if options.is_empty() { Some(poll.free()?) } else { None };
            asked.best()
        }
        _ => return Err(context.client.mistake("no_answer", json!({ "options": options.len() }))),
    };
    if !evidence.is_empty() {
        asked.evidence = evidence;
    }
    state.has_ended = true;
    Ok(Value::Null)
}
