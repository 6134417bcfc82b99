//! Answers a question about the frames of a span, by looking at them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::poll::Poll;
use super::{Inquiry, best_of};
use crate::Result;
use crate::agent::{Approach, Failure, Observation, Offer, Tool, schema_of};
use crate::geometry::{Size, highest};
use crate::llm::{LanguageModel, Part};
use crate::media::{Filter, resize};
use crate::perception::spread;
use crate::tools::audio::said_about;
use crate::tools::exhibit::{Exhibit, no_usable_reply};
use crate::tools::{Context, Eyes};

const STRONG_FRAMES: usize = 16;
const SMALL_FRAMES: std::ops::RangeInclusive<usize> = 3..=6;
const MOST_UTTERANCES: usize = 6;
const SMALL_PIXELS: usize = 768 * 432;
/// What SigLIP's match of an option with the frames counts for, beside the language model's choice.
const MATCH_TRUST: f32 = 0.35;

pub struct Inspect;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    question: String,
    from_s: Option<f64>,
    to_s: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
struct Seen {
    answer: String,
    #[serde(default)]
    option: Option<usize>,
}

/// The frames that differ most, which a flash or a painted mark is among, and then evenly spread ones. All are whole.
fn frames(context: &Context, span: &Range<usize>, odd: usize, count: usize) -> Result<Vec<usize>> {
    let mut frames =
        BTreeSet::from_iter(context.perception.key_frames(context.video, (&context.range, span), odd)?);
    frames.extend(spread(span.clone(), count - frames.len()));
    Ok(frames.into_iter().collect())
}

/// What is said in a span, in order; of much talk, what shares most words with the question.
fn speech(context: &Context, span: &Range<usize>, question: &str) -> Result<String> {
    let mut said: Vec<_> = said_about(context, span, question)?
        .into_iter()
        .take(MOST_UTTERANCES)
        .map(|(said, _)| said)
        .collect();
    said.sort_by(|a, b| a.from_s.total_cmp(&b.from_s));
    Ok(said.into_iter().map(|said| said.text).collect::<Vec<_>>().join(" "))
}

async fn by_strong(
    context: &Context<'_>,
    model: &dyn LanguageModel,
    frames: &[usize],
    question: serde_json::Value,
) -> Result<Seen, Failure> {
    let asked =
        Exhibit::of(context, frames)?.followed_by(context.counsel.prompts.render("ask/inspect", question)?);
    match context.counsel.insist(model, Inspect::NAME, vec![asked], schema_of::<Seen>(), Ok).await {
        // The planner would go on to answer without anything having been seen.
        Err(Failure::Mistake(cause)) => Err(Failure::Stopped(no_usable_reply(&cause))),
        seen => seen,
    }
}

fn pictures(context: &Context, frames: &[usize]) -> Result<Vec<Part>> {
    let whole: Size = context.video.size();
    let part = |image| {
        let picture = Arc::new(resize(&image, whole.rect(), whole.within(SMALL_PIXELS), Filter::Bicubic));
        Part::Image { label: String::new(), picture }
    };
    context.video.read(frames.to_vec()).map(|frame| Ok(part(frame?.image))).collect()
}

/// How well each option, said of the topic, matches its best frame.
fn matches(inquiry: &Inquiry, frames: &[usize]) -> Result<Vec<f32>> {
    let Context { perception, video, .. } = inquiry.work.context;
    let pictures = perception.index(video, frames)?;
    let best = |option: &String| {
        let words = perception.describe(format!("{} {option}", inquiry.topic()).trim())?;
        Ok(MATCH_TRUST * highest(pictures.iter().map(|picture| picture.logit(&words))))
    };
    inquiry.question.options.iter().map(best).collect()
}

#[async_trait]
impl<'a> Tool<Inquiry<'a>> for Inspect {
    const NAME: &'static str = "inspect";
    type Arguments = Arguments;

    fn offer(&self, inquiry: &Inquiry<'a>) -> Option<Offer> {
        inquiry.offer(Self::NAME, json!({ "question": inquiry.question.text }))
    }

    async fn call(&self, arguments: Arguments, inquiry: &mut Inquiry<'a>) -> Result<Observation, Failure> {
        let context = inquiry.begin(Self::NAME);
        inquiry.has_inspected = true;
        let (span, question) = (context.span(arguments.from_s, arguments.to_s)?, arguments.question.trim());
        if question.is_empty() {
            return Err(context.counsel.mistake("description", json!({})));
        }
        let is_the_question = question == inquiry.question.text.trim();
        let options = if is_the_question { &inquiry.question.options[..] } else { &[] };
        let speech =
            if inquiry.work.has_listened { speech(context, &span, question)? } else { String::new() };
        let (frames, answer, odds) = match context.eyes {
            Eyes::Strong(model) => {
                let frames = frames(context, &span, STRONG_FRAMES / 3, STRONG_FRAMES)?;
                let values = json!({ "question": question, "options": options, "speech": speech });
                let Seen { answer, option } = by_strong(context, model, &frames, values).await?;
                let odds = (1..=options.len()).map(|number| 4.0 * f32::from(option == Some(number)));
                (frames, answer, odds.filter(|_| option.is_some()).collect())
            }
            Eyes::Small(model) => {
                let shots =
                    context.shots.iter().filter(|shot| shot.start < span.end && span.start < shot.end);
                let count = (shots.count() + 1).clamp(*SMALL_FRAMES.start(), *SMALL_FRAMES.end());
                let frames = frames(context, &span, count, count)?;
                let poll = Poll {
                    counsel: context.counsel,
                    model,
                    shown: pictures(context, &frames)?,
                    question,
                    speech,
                };
                let mut odds = poll.odds(options).await?;
                if inquiry.approach() == Some(Approach::Look) && is_the_question {
                    odds.iter_mut().zip(matches(inquiry, &frames)?).for_each(|(odds, more)| *odds += more);
                }
                let answer = match best_of(&odds) {
                    Some(best) => options[best].clone(),
                    None => poll.free().await?,
                };
                (frames, answer, odds)
            }
        };
        inquiry.cite(context.times(&span), &answer);
        let data = json!({ "answer": answer, "frames": frames, "log_odds": odds });
        if is_the_question {
            inquiry.guess = Some(answer).filter(|answer| !answer.is_empty());
            inquiry.lean(odds);
        }
        Ok(Observation::of(context.counsel.prompts, Self::NAME, data)?)
    }
}
