//! A timeline of what is heard: sounds with their levels and sides, and speech as text.

use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::audio::{Sound, SoundTimeline, Utterance};
use crate::context::Context;
use crate::ids::FrameIndex;
use crate::llm::{Content, Role, Turn, schema_of};
use crate::query::words;
use crate::{Error, Result};

/// A model is told of no more sounds and utterances than this; the trace has them all.
const MOST_TOLD: usize = 40;
const MOST_LABELS: usize = 4;
const LEAST_SCORE: f32 = 0.08;

#[derive(Deserialize, JsonSchema)]
struct Impression {
    heard: String,
}

/// The data of an observation of `audio`, with a model's own `impression` if one listened.
pub fn account(context: &Context, heard: &SoundTimeline, impression: Option<Value>) -> Value {
    let entry = |Sound { from_s, to_s, labels, level_db, onset_rate, side, pitch_hz, .. }: &Sound| {
        let labels = labels.iter().take(MOST_LABELS).filter(|(_, score)| *score >= LEAST_SCORE);
        let labels: Vec<_> = labels.map(|(label, score)| json!({ "label": label, "score": score })).collect();
        json!({ "from_s": from_s, "to_s": to_s, "labels": labels, "level_db": level_db, "onset_rate": onset_rate, "side": side, "pitch_hz": pitch_hz })
    };
    let SoundTimeline { track, speech, .. } = heard;
    json!({
        "sounds": track.sounds.iter().map(entry).collect::<Vec<_>>(),
        "speech": speech,
        "tagged": track.tagged,
        "labels_can_deny": track.labels_can_deny,
        "has_gaps": track.has_gaps,
        "has_audio": context.hears(),
        "impression": impression,
        "most": MOST_TOLD,
    })
}

/// What is said in a span, each with how many words it shares with `text`; those that share most come first.
pub fn said_about(
    context: &Context,
    span: &Range<FrameIndex>,
    text: &str,
) -> Result<Vec<(Utterance, usize)>> {
    let ((start_s, end_s), (from_s, to_s)) =
        (context.clip.times(&context.clip.range), context.clip.times(span));
    let (mut said, wanted) = (context.hearing.speech(&context.clip.video, start_s, end_s)?, words(text));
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
fn impression(context: &Context, (from_s, to_s): (f64, f64)) -> Result<Option<Value>> {
    let (Some(model), Some((wav, to_s))) =
        (context.judge.viewer(), context.hearing.recording(&context.clip.video, from_s, to_s)?)
    else {
        return Ok(None);
    };
    let question = context
        .client
        .prompts
        .render("listen", json!({ "from_s": from_s, "to_s": to_s, "sentence": context.sentence }))?;
    let message = Turn { role: Role::User, content: vec![Content::Wav(wav), Content::Text(question)] };
    let told = |Impression { heard }| Ok(json!({ "from_s": from_s, "to_s": to_s, "text": heard }));
    match context.client.insist(model, "listen", vec![message], schema_of::<Impression>(), told) {
        // The measured timeline stands without it.
        Err(Error::Mistake(_)) => Ok(None),
        told => told.map(Some),
    }
}

/// Listens to a span. With `needs_words`, Whisper listens even where the tagger hears no speech.
pub fn listen(context: &Context, span: &Range<FrameIndex>, needs_words: bool) -> Result<Value> {
    let times = context.clip.times(span);
    let heard = context.hearing.timeline(&context.clip.video, times, needs_words)?;
    let impression = if heard.track.sounds.is_empty() { None } else { impression(context, times)? };
    Ok(account(context, &heard, impression))
}
