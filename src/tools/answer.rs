//! Ends the work with an answer, and the spans that support it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::agent::State;
use crate::answers::{Evidence, Poll};
use crate::context::{Context, Sight};
use crate::query::words;
use crate::{Error, Result};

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
    /// True if the video does not tell. With options, one must still be chosen.
    #[serde(default)]
    cannot_tell: bool,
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
    let names = masked
        .map(|&candidate| context.kinds.name(&state.candidates, candidate))
        .collect::<Result<Vec<_>>>()?;
    let found_nothing = state.found_nothing();
    let (asked, text) = (state.asked()?, arguments.answer.trim());
    let options = &asked.question.options.clone();
    if !evidence.is_empty() {
        asked.evidence = evidence;
    }
    asked.is_guess |= arguments.cannot_tell;
    asked.untold = None;
    if options.is_empty() && arguments.cannot_tell {
        let cause = asked.untold.insert(text.to_owned());
        return Err(Error::Stopped(
            format!("it cannot be told; {cause}").trim_end_matches([';', ' ']).into(),
        ));
    }
    let numbered = arguments.option.and_then(|number| number.checked_sub(1)).filter(|at| *at < options.len());
    let option = numbered.or_else(|| options.iter().position(|option| words(option) == words(text)));
    asked.given = match (option, context.judge.sight()) {
        (Some(at), _) => Some((options[at].clone(), Some(at))),
        _ if options.is_empty() && !text.is_empty() => Some((text.to_owned(), None)),
        // The question asks only which the masked objects are.
        _ if options.is_empty() && !names.is_empty() => Some((names.join(", "), None)),
        _ if options.is_empty() && found_nothing => Some(("none".into(), None)),
        // Its tools were taken away, so the small model guesses from the words alone.
        (None, Sight::Simple(model)) if text.is_empty() && !options.is_empty() => {
            let (client, question) = (&context.client, &asked.question.text.clone());
            let poll = Poll { client, model, shown: &[], question, speech: String::new() };
            asked.poll(&poll)?;
            asked.is_guess = true;
            asked.best()
        }
        (None, Sight::Simple(_)) if text.is_empty() => {
            return Err(Error::Stopped("it cannot be told; nothing was seen that bears on it".into()));
        }
        _ => return Err(context.client.mistake("no_answer", json!({ "options": options.len() }))),
    };
    state.has_ended = true;
    Ok(Value::Null)
}
