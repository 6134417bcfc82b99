//! When something named in words happens, by sight or by sound.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sightings::sightings;
use super::{Context, Span};
use crate::Result;
use crate::ids::FrameIndex;

/// How `locate` looks for a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sense {
    /// By sound where the name is of a sound that is heard, otherwise by sight
    #[default]
    Auto,
    /// In the pictures
    Sight,
    /// In the sound
    Sound,
}

/// For each name, its spans in `within`, best first; none for a sound that cannot be named.
pub fn spans(
    context: &Context,
    within: &Range<FrameIndex>,
    names: &[String],
    sense: Sense,
) -> Result<Vec<Vec<Span>>> {
    let mut found = if sense == Sense::Sound {
        vec![Vec::new(); names.len()]
    } else {
        sightings(context, within, names)?
    };
    if sense == Sense::Sight || !context.hears() {
        return Ok(found);
    }
    let ((from_s, to_s), best) =
        (context.clip.times(within), |spans: &[Span]| spans.first().map(|span| span.score));
    for (name, seen) in names.iter().zip(&mut found) {
        let heard =
            context.hearing.sound_spans(&context.clip.video, from_s, to_s, name)?.into_iter().flatten();
        // A tagger shares its belief among related labels, so a quarter of it is already a match.
        let span = |(start_s, end_s, score): (f64, f64, f32)| Span {
            start_s,
            end_s,
            score: score.sqrt(),
            heard: true,
        };
        let mut heard: Vec<Span> = heard.map(span).collect();
        heard.sort_by(|a, b| b.score.total_cmp(&a.score));
        if best(&heard) > best(seen) {
            *seen = heard;
        }
    }
    Ok(found)
}

/// The data of an observation of `locate`.
pub fn located(names: &[String], found: &[Vec<Span>]) -> Value {
    let found = names.iter().zip(found).map(|(name, spans)| json!({ "name": name, "spans": spans }));
    json!({ "located": Vec::from_iter(found) })
}
