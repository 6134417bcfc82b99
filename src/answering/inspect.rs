//! Answers a question about the frames of a span, by looking at them.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::state::best_of;
use super::{Approach, Poll, QuestionState};
use crate::calibration::inspect::*;
use crate::geometry::{Rect, Size, highest};
use crate::grounding::{Context, VisionBackend, VisualPrompt, no_usable_reply, said_about, telling_frames};
use crate::ids::FrameIndex;
use crate::llm::{Content, Model, schema_of};
use crate::media::{Filter, resize};
use crate::{Error, Result};

const STRONG_FRAMES: usize = 16;
const MOST_UTTERANCES: usize = 6;
const SMALL_PIXELS: usize = 768 * 432;

#[derive(Deserialize, JsonSchema)]
struct Reply {
    answer: String,
    #[serde(default)]
    option: Option<usize>,
}

/// What is said in a span, in order; of much talk, what shares most words with the question.
fn speech(context: &Context, span: &Range<FrameIndex>, question: &str) -> Result<String> {
    let mut said: Vec<_> = said_about(context, span, question)?
        .into_iter()
        .take(MOST_UTTERANCES)
        .map(|(said, _)| said)
        .collect();
    said.sort_by(|a, b| a.from_s.total_cmp(&b.from_s));
    Ok(said.into_iter().map(|said| said.text).collect::<Vec<_>>().join(" "))
}

fn by_strong(
    context: &Context,
    model: &dyn Model,
    pictures: &VisualPrompt,
    question: Value,
) -> Result<Reply> {
    let asked = pictures.followed_by(context.client.prompts.render("ask/inspect", question)?);
    match context.client.insist(model, "inspect", vec![asked], schema_of::<Reply>(), Ok) {
        // The planner would go on to answer without anything having been seen.
        Err(Error::Mistake(cause)) => Err(Error::Stopped(no_usable_reply(&cause))),
        seen => seen,
    }
}

fn pictures(context: &Context, frames: &[FrameIndex], region: Option<Rect>) -> Result<Vec<Content>> {
    let (whole, mut shown) = (context.clip.video.size(), Vec::new());
    let region = region.map_or(whole.rect(), |region| region.moved_into(whole));
    let size = Size::new(region.width() as u32, region.height() as u32).within(SMALL_PIXELS);
    for frame in context.clip.video.read(frames.to_vec()) {
        let picture = resize(&frame?.image, region, size, Filter::Bicubic);
        shown.extend(Content::picture("", &picture)?);
    }
    Ok(shown)
}

/// How well each option, said of the topic, matches its best frame.
fn matches(context: &Context, asked: &QuestionState, frames: &[FrameIndex]) -> Result<Vec<f32>> {
    let pictures = context.clip.embeddings(frames)?;
    let best = |option: &String| {
        let words = context.kinds.describe(format!("{} {option}", asked.topic()).trim())?;
        Ok(MATCH_TRUST * highest(pictures.iter().map(|picture| picture.logit(&words))))
    };
    asked.question.options.iter().map(best).collect()
}

/// Puts `question` to the vision model, `with_speech` or on the frames alone, and on all of them or a `region`.
/// What it says counts towards the question that was `asked`, if any. Gives the data, and a strong model's pictures.
pub fn inspect(
    context: &Context,
    asked: Option<&mut QuestionState>,
    question: &str,
    (span, region): (&Range<FrameIndex>, Option<Rect>),
    with_speech: bool,
) -> Result<(Value, Vec<Content>)> {
    let same = asked.as_deref().filter(|asked| question == asked.question.text.trim());
    let (options, is_the_question) = (same.map_or(&[][..], |asked| &asked.question.options), same.is_some());
    let speech = if with_speech { speech(context, span, question)? } else { String::new() };
    let mut seen = VisualPrompt::default();
    let (frames, answer, odds) = match &context.vision {
        VisionBackend::Strong(model) => {
            let frames = match span.len() {
                ..=STRONG_FRAMES => span.clone().collect(),
                _ => telling_frames(context, span, STRONG_FRAMES / 3, STRONG_FRAMES)?,
            };
            let values = json!({ "question": question, "options": options, "speech": speech });
            seen = VisualPrompt::of_region(context, &frames, region)?;
            let Reply { answer, option } = by_strong(context, &**model, &seen, values)?;
            let odds = (1..=options.len()).map(|number| 4.0 * f32::from(option == Some(number)));
            (frames, answer, odds.filter(|_| option.is_some()).collect())
        }
        VisionBackend::Small(model) => {
            let shots =
                context.clip.shots.iter().filter(|shot| shot.start < span.end && span.start < shot.end);
            let count = (shots.count() + 1).clamp(*SMALL_FRAMES.start(), *SMALL_FRAMES.end());
            let frames = telling_frames(context, span, count, count)?;
            let shown = pictures(context, &frames, region)?;
            let poll = Poll { client: &context.client, model: &**model, shown, question, speech };
            let mut odds = poll.odds(options)?;
            if let Some(asked) = same.filter(|asked| asked.approach() == Some(Approach::Look)) {
                odds.iter_mut().zip(matches(context, asked, &frames)?).for_each(|(odds, more)| *odds += more);
            }
            let answer = best_of(&odds).map_or_else(|| poll.free(), |best| Ok(options[best].clone()))?;
            (frames, answer, odds)
        }
    };
    let data = json!({ "answer": answer, "frames": frames, "log_odds": odds });
    if let Some(asked) = asked {
        asked.cite(context.clip.times(span), &answer);
        if is_the_question {
            asked.guess = Some(answer).filter(|answer| !answer.is_empty());
            asked.add_scores(odds);
        }
    }
    Ok((data, seen.into_parts()))
}
