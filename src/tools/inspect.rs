//! Answers a question about the frames of a span, by looking at them.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Result;
use crate::agent::State;
use crate::answers::{View, inspect};
use crate::context::Context;
use crate::sight::{Corners, grid};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// What the frames should tell.
    question: String,
    /// In seconds; null for the start of the video.
    from_s: Option<f64>,
    /// In seconds; null for the end of the video.
    to_s: Option<f64>,
    /// The part of the picture to enlarge, or null for all of it.
    region: Option<Corners>,
    /// One thing to see closely instead, such as: one "hen" | enters last. Otherwise null.
    selector: Option<String>,
}

pub fn call(arguments: Arguments, context: &Context, state: &mut State) -> Result<Value> {
    let (span, with_speech) = (context.span(arguments.from_s, arguments.to_s)?, state.has_called("audio"));
    let outside = || context.client.mistake("bad_mark", json!({ "grid": grid(context) }));
    let region = arguments.region.map(|corners| corners.rect(context).ok_or_else(outside)).transpose()?;
    let question = arguments.question.trim();
    if question.is_empty() {
        return Err(context.client.mistake("description", json!({})));
    }
    let thing = arguments
        .selector
        .filter(|text| !text.trim().is_empty())
        .map(|text| context.selector(&text))
        .transpose()?;
    let view = View { span, region, thing: thing.as_ref(), with_speech };
    let (data, pictures) = inspect(context, &mut state.candidates, state.question.as_mut(), question, view)?;
    state.pictures = pictures;
    Ok(data)
}
