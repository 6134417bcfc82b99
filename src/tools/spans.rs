//! When something named in words happens, by sight or by sound.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Context;
pub use super::sightings::Span;
use super::sightings::sightings;
use crate::Result;
use crate::agent::Observation;

/// How `locate` looks for a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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
    within: &Range<usize>,
    names: &[String],
    sense: Sense,
) -> Result<Vec<Vec<Span>>> {
    let Context { perception, video, .. } = context;
    let mut found = if sense == Sense::Sound {
        vec![Vec::new(); names.len()]
    } else {
        sightings(context, within, names)?
    };
    if sense == Sense::Sight || !perception.hears(video) {
        return Ok(found);
    }
    let ((from_s, to_s), best) =
        (context.times(within), |spans: &[Span]| spans.first().map(|span| span.score));
    for (name, seen) in names.iter().zip(&mut found) {
        let heard = perception.sound_spans(video, from_s, to_s, name)?.into_iter().flatten();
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

pub fn report(context: &Context, names: &[String], found: &[Vec<Span>]) -> Result<Observation> {
    let found: Vec<_> =
        names.iter().zip(found).map(|(name, spans)| json!({ "name": name, "spans": spans })).collect();
    Observation::of(context.counsel.prompts, "locate", json!({ "located": found }))
}
