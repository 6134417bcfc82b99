//! Answers a question by looking: at the frames of a span, or at one thing while it is there.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::poll::MOST_LETTERED;
use super::state::SUREST;
use super::views::{Views, views_of, whole_views};
use super::{Poll, QuestionState};
use crate::context::{Context, Sight};
use crate::geometry::Rect;
use crate::ids::FrameIndex;
use crate::instances::Instances;
use crate::judges::said_about;
use crate::llm::{Content, Model, schema_of};
use crate::query::{Ask, Query, Selector};
use crate::sight::{VisualPrompt, no_usable_reply, telling_frames};
use crate::{Error, Result};

/// The frames that the embedded model is shown, and its views of one thing.
const SMALL_FRAMES: std::ops::RangeInclusive<usize> = 3..=6;
const SMALL_VIEWS: usize = 2;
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

impl QuestionState {
    /// Has the small model answer.
    pub fn poll(&mut self, poll: &Poll) -> Result<()> {
        if self.is_yes_or_no() {
            self.affirm("model says yes", poll.affirms()?)?;
            self.affirm("model leans", 1.0)
        } else if self.choices.is_empty() {
            let (answer, sure) = poll.checked()?;
            self.propose(answer, sure);
            Ok(())
        } else if self.choices.len() > MOST_LETTERED {
            let named = poll.named(&self.choices)?;
            self.weigh("named", self.choices.iter().map(|choice| f32::from(*choice == named)).collect())
        } else {
            self.weigh(&format!("model/{}", self.query.ask.keyword()), poll.odds(&self.choices)?)
        }
    }
}

/// What `inspect` is to look at.
pub struct View<'a> {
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
    table: &mut Instances,
    asked: Option<&mut QuestionState>,
    question: &str,
    view: View,
) -> Result<(Value, Vec<Content>)> {
    let View { span, region, thing, with_speech } = view;
    let query = Query::new(Ask::Look, thing.cloned().unwrap_or_else(|| Selector::verbatim("object")));
    let mut aside = QuestionState::new(context, super::Question::new(question), query, Vec::new())?;
    let (asked, other) = match asked {
        Some(asked) if question == asked.question.text.trim() => (asked, None),
        other => (&mut aside, other),
    };
    let picked = thing.map(|thing| asked.things(context, table, thing, &span)).transpose()?;
    let pick = picked.as_ref().and_then(|picked| picked.verdict.picks().first().copied());
    if picked.is_some() && pick.is_none() && !asked.is_guess {
        return Ok((json!({ "answer": asked.note(context, "none")?, "frames": [] }), Vec::new()));
    }
    let speech = if with_speech { speech(context, &span, question)? } else { String::new() };
    let mut seen = VisualPrompt::default();
    let (frames, answer) = match context.judge.sight() {
        Sight::Full(model) => {
            let (frames, region) = match (pick, span.len()) {
                (Some(pick), _) => table.close_up(pick, STRONG_VIEWS)?,
                (None, ..=STRONG_FRAMES) => (span.clone().collect(), region),
                (None, _) => (telling_frames(context, &span, STRONG_FRAMES / 3, STRONG_FRAMES)?, region),
            };
            let values = json!({ "question": question, "options": asked.question.options, "speech": speech });
            seen = VisualPrompt::of_region(context, &frames, region)?;
            let Reply { answer, option } = by_strong(context, model, &seen, values)?;
            let named = (1..=asked.question.options.len()).map(|number| f32::from(option == Some(number)));
            asked.weigh("strong model", named.filter(|_| option.is_some()).collect())?;
            if asked.question.options.is_empty() {
                asked.answer_freely(&answer, SUREST);
            }
            (frames, answer)
        }
        Sight::Simple(model) => {
            let shots =
                context.clip.shots.iter().filter(|shot| shot.start < span.end && span.start < shot.end);
            let count = (shots.count() + 1).clamp(*SMALL_FRAMES.start(), *SMALL_FRAMES.end());
            let Views { frames, pictures } = match pick {
                Some(pick) => views_of(table, pick, &span, SMALL_VIEWS)?,
                None => whole_views(context, telling_frames(context, &span, count, count)?, region)?,
            };
            asked.poll(&Poll { client: &context.client, model, shown: &pictures, question, speech })?;
            (frames, asked.best().map(|(answer, _)| answer).unwrap_or_default())
        }
    };
    if let Some((first, last)) = frames.first().zip(frames.last()) {
        other.unwrap_or(asked).cite(context.clip.times(&(*first..last + 1)), &answer);
    }
    Ok((json!({ "answer": answer, "frames": frames }), seen.into_parts()))
}
