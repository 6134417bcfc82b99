//! A timeline of what is heard: sounds with their levels and sides, and speech as text.

use std::ops::Range;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Context, Eyes, Workspace};
use crate::Result;
use crate::agent::{Failure, Observation, Offer, Tool, schema_of};
use crate::llm::{Message, Part, Role};
use crate::perception::{Overheard, Sound, Utterance};
use crate::selectors::words;

pub const AUDIO: &str = "audio";
/// A model is told of no more sounds and utterances than this; the trace has them all.
const MOST_TOLD: usize = 40;
const MOST_LABELS: usize = 4;
const LEAST_SCORE: f32 = 0.08;

pub struct Audio;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    pub from_s: Option<f64>,
    pub to_s: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
struct Impression {
    heard: String,
}

/// What was heard, in words and as data, with a model's own `impression` if one listened.
pub fn account(context: &Context, heard: &Overheard, impression: Option<Value>) -> Result<Observation> {
    let entry = |Sound { from_s, to_s, labels, level_db, onset_rate, side, pitch_hz, .. }: &Sound| {
        let labels = labels.iter().take(MOST_LABELS).filter(|(_, score)| *score >= LEAST_SCORE);
        let labels: Vec<_> = labels.map(|(label, score)| json!({ "label": label, "score": score })).collect();
        json!({ "from_s": from_s, "to_s": to_s, "labels": labels, "level_db": level_db, "onset_rate": onset_rate, "side": side, "pitch_hz": pitch_hz })
    };
    let Overheard { track, speech, .. } = heard;
    let data = json!({
        "sounds": track.sounds.iter().map(entry).collect::<Vec<_>>(),
        "speech": speech,
        "tagged": track.tagged,
        "has_gaps": track.has_gaps,
        "has_audio": context.perception.hears(context.video),
        "impression": impression,
        "most": MOST_TOLD,
    });
    Observation::of(context.counsel.prompts, AUDIO, data)
}

/// What is said in a span, each with how many words it shares with `text`; those that share most come first.
pub fn said_about(context: &Context, span: &Range<usize>, text: &str) -> Result<Vec<(Utterance, usize)>> {
    let ((start_s, end_s), (from_s, to_s)) = (context.times(&context.range), context.times(span));
    let (mut said, wanted) = (context.perception.speech(context.video, start_s, end_s)?, words(text));
    said.retain(|said| said.from_s < to_s && from_s < said.to_s);
    let shared = |said: Utterance| {
        let count = words(&said.text).iter().filter(|word| word.len() > 3 && wanted.contains(word)).count();
        (said, count)
    };
    let mut said: Vec<_> = said.into_iter().map(shared).collect();
    said.sort_by_key(|(_, shared)| std::cmp::Reverse(*shared));
    Ok(said)
}

/// What a server's model makes of the sound itself, where the user says that it can hear.
async fn impression(context: &Context<'_>, (from_s, to_s): (f64, f64)) -> Result<Option<Value>, Failure> {
    let (Eyes::Strong(model), Some((wav, to_s))) =
        (context.eyes, context.perception.recording(context.video, from_s, to_s)?)
    else {
        return Ok(None);
    };
    let question = context
        .counsel
        .prompts
        .render("listen", json!({ "from_s": from_s, "to_s": to_s, "sentence": context.sentence }))?;
    let message = Message { role: Role::User, parts: vec![Part::Sound(wav.into()), Part::Text(question)] };
    let told = |Impression { heard }| Ok(json!({ "from_s": from_s, "to_s": to_s, "text": heard }));
    match context.counsel.insist(model, "listen", vec![message], schema_of::<Impression>(), told).await {
        // The measured timeline stands without it.
        Err(Failure::Mistake(_)) => Ok(None),
        told => told.map(Some),
    }
}

/// The tool's whole work, for any agent. With `needs_words`, Whisper listens even where the tagger hears no speech.
pub async fn listen(
    context: &Context<'_>,
    span: &Range<usize>,
    needs_words: bool,
) -> Result<Observation, Failure> {
    let times = context.times(span);
    let heard = context.perception.overhear(context.video, times, needs_words)?;
    let impression = if heard.track.sounds.is_empty() { None } else { impression(context, times).await? };
    Ok(account(context, &heard, impression)?)
}

#[async_trait]
impl<'a> Tool<Workspace<'a>> for Audio {
    const NAME: &'static str = AUDIO;
    type Arguments = Arguments;

    fn offer(&self, work: &Workspace<'a>) -> Option<Offer> {
        work.should_listen().then(|| Offer { reason: AUDIO, arguments: json!({}) })
    }

    async fn call(&self, arguments: Arguments, work: &mut Workspace<'a>) -> Result<Observation, Failure> {
        let span = work.context.span(arguments.from_s, arguments.to_s)?;
        work.has_listened = true;
        listen(work.context, &span, work.needs_words()).await
    }
}
