//! Answers a question by looking: at the frames of a span, or at one thing while it is there.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::colour::colour;
use super::views::{Views, views_of, whole_views};
use super::{Approach, Poll, Question, QuestionState};
use crate::calibration::answers::SUREST;
use crate::calibration::inspect::*;
use crate::geometry::{Rect, highest};
use crate::grounding::{self, Context, Picked, VisualPrompt, no_usable_reply, said_about, telling_frames};
use crate::ids::{CandidateId, FrameIndex};
use crate::llm::{Content, Model, schema_of};
use crate::selectors::Selector;
use crate::{Error, Result};

const STRONG_FRAMES: usize = 16;
const STRONG_VIEWS: usize = 6;
const MOST_UTTERANCES: usize = 6;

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

/// How well each choice, said of the topic, matches its best frame.
fn matches(context: &Context, asked: &QuestionState, frames: &[FrameIndex]) -> Result<Vec<f32>> {
    let pictures = context.clip.embeddings(frames)?;
    let best = |option: &String| {
        let words = context.kinds.describe(format!("{} {option}", asked.topic()).trim())?;
        Ok(MATCH_TRUST * highest(pictures.iter().map(|picture| picture.logit(&words))))
    };
    asked.choices.iter().map(best).collect()
}

/// Has the small model answer the question that was `asked`, and gives its words.
fn weigh(
    context: &Context,
    asked: &mut QuestionState,
    poll: &Poll,
    frames: &[FrameIndex],
    thing: Option<(&Picked, CandidateId)>,
) -> Result<String> {
    if asked.is_yes_or_no() {
        asked.affirm(poll.affirms()?);
    } else if let Some(thing) = thing.filter(|_| asked.approach() == Some(Approach::Colour)) {
        colour(context, asked, poll, thing)?;
    } else if asked.choices.is_empty() {
        let (answer, sure) = poll.checked()?;
        asked.propose(answer, sure);
    } else {
        asked.add_scores(poll.odds(&asked.choices)?);
        if thing.is_none()
            && matches!(asked.approach(), Some(Approach::Look | Approach::Property | Approach::Colour))
        {
            asked.add_scores(matches(context, asked, frames)?);
        }
    }
    Ok(asked.best().map(|(answer, _)| answer).unwrap_or_default())
}

/// What `inspect` is to look at.
pub struct Sight<'a> {
    pub span: Range<FrameIndex>,
    pub region: Option<Rect>,
    /// One thing, to be seen closely.
    pub thing: Option<&'a Selector>,
    pub with_speech: bool,
}

/// Puts `question` to the vision model. What it says counts towards the question that was `asked`, if it is that.
/// Gives the data, and a strong model's pictures.
pub fn inspect(
    context: &Context,
    asked: Option<&mut QuestionState>,
    question: &str,
    Sight { span, region, thing, with_speech }: Sight,
) -> Result<(Value, Vec<Content>)> {
    let mut aside = QuestionState::new(Question::new(question), None);
    let (asked, other) = match asked {
        Some(asked) if question == asked.question.text.trim() => (asked, None),
        other => (&mut aside, other),
    };
    let name = asked.query.as_ref().map_or_else(
        || thing.map(|thing| context.describe_all(thing)).unwrap_or_default(),
        |query| query.topic.clone(),
    );
    let picked = thing.map(|thing| asked.things(context, (thing, &name), &span)).transpose()?;
    let thing = picked.as_ref().and_then(|picked| Some((picked, *picked.verdict.picks().first()?)));
    if picked.is_some() && thing.is_none() && !asked.is_guess {
        let answer = context.client.phrase("ask/notes", "none", json!({ "words": name }))?;
        return Ok((json!({ "answer": answer, "frames": [] }), Vec::new()));
    }
    let speech = if with_speech { speech(context, &span, question)? } else { String::new() };
    let mut seen = VisualPrompt::default();
    let (frames, answer) = match context.judge.sight() {
        grounding::Sight::Full(model) => {
            let (frames, region) = match (thing, span.len()) {
                (Some((picked, pick)), _) => picked.candidates.close_up(pick, STRONG_VIEWS)?,
                (None, ..=STRONG_FRAMES) => (span.clone().collect(), region),
                (None, _) => (telling_frames(context, &span, STRONG_FRAMES / 3, STRONG_FRAMES)?, region),
            };
            let values = json!({ "question": question, "options": asked.question.options, "speech": speech });
            seen = VisualPrompt::of_region(context, &frames, region)?;
            let Reply { answer, option } = by_strong(context, model, &seen, values)?;
            let odds =
                (1..=asked.question.options.len()).map(|number| 4.0 * f32::from(option == Some(number)));
            asked.add_scores(odds.filter(|_| option.is_some()).collect());
            asked.propose(&answer, SUREST);
            (frames, answer)
        }
        grounding::Sight::Simple(model) => {
            let shots =
                context.clip.shots.iter().filter(|shot| shot.start < span.end && span.start < shot.end);
            let count = (shots.count() + 1).clamp(*SMALL_FRAMES.start(), *SMALL_FRAMES.end());
            let is_close = asked.approach() != Some(Approach::Look);
            let Views { frames, pictures } = match thing {
                Some((picked, pick)) => views_of(context, picked, pick, SMALL_VIEWS, is_close)?,
                None => whole_views(context, telling_frames(context, &span, count, count)?, region)?,
            };
            if thing.is_none() && context.clip.windows().len() > 1 {
                asked.rest_on(FEW_FRAMES);
            }
            let poll = Poll { client: &context.client, model, shown: &pictures, question, speech };
            let answer = weigh(context, asked, &poll, &frames, thing)?;
            (frames, answer)
        }
    };
    if let Some((first, last)) = frames.first().zip(frames.last()) {
        other.unwrap_or(asked).cite(context.clip.times(&(*first..last + 1)), &answer);
    }
    Ok((json!({ "answer": answer, "frames": frames }), seen.into_parts()))
}
