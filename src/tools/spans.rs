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

/// For each name, its spans in `within`, best first. `None` if sounds are wanted and none can be named.
pub fn spans(
    context: &Context,
    within: &Range<usize>,
    names: &[String],
    sense: Sense,
) -> Result<Option<Vec<Vec<Span>>>> {
    if sense == Sense::Sound {
        return Ok(None);
    }
    sightings(context, within, names).map(Some)
}

pub fn report(context: &Context, names: &[String], found: &[Vec<Span>]) -> Result<Observation> {
    let found: Vec<_> =
        names.iter().zip(found).map(|(name, spans)| json!({ "name": name, "spans": spans })).collect();
    Observation::of(context.counsel.prompts, "locate", json!({ "located": found }))
}
