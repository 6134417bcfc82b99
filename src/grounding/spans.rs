//! When something named in words happens: by tracks, by sight or by sound.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sightings::sightings;
use super::sought::Sought;
use super::{Context, Picked, Span};
use crate::Result;
use crate::calibration::identify::MOST_WINDOWS;
use crate::calibration::spans::*;
use crate::geometry::Change;
use crate::ids::FrameIndex;
use crate::selectors::Statement;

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

/// Where a name was found.
#[derive(Clone)]
pub struct Located {
    /// Best first. The best may be poor.
    pub spans: Vec<Span>,
    /// The probability that they are of the thing that is named.
    pub premise: f32,
}

impl Located {
    pub fn best(&self) -> f32 {
        self.spans.first().map_or(0.0, |span| span.score)
    }
}

/// Whether the thing of a statement is to be tracked. `sighted` is its best score on whole frames, once that is known.
fn is_tracked(context: &Context, said: &Statement, sighted: Option<f32>) -> Result<bool> {
    let Some(thing) = &said.thing else { return Ok(false) };
    let kind = context.kinds.kind(&thing.0[0].subject)?;
    // A long video takes long to track, so whole frames tell what they can of it.
    let is_cheap = kind.is_boxed() && context.clip.windows().len() <= MOST_WINDOWS;
    Ok(match (said.change(), sighted) {
        _ if kind.is_scenery() || kind.is_anything() => false,
        (None, Some(score)) => {
            is_cheap && said.verb.is_some() && DOUBTFUL.contains(&score) && context.threshold.is_some()
        }
        (Some(_), Some(_)) => false,
        _ if said.singles_out() => true,
        (Some(Change::Shown), _) => is_cheap,
        (change, _) => change.is_some(),
    })
}

/// By the tracks of its thing; an action is looked for while that thing is there.
fn by_tracks(
    context: &Context,
    within: &Range<FrameIndex>,
    name: &str,
    said: &Statement,
) -> Result<Option<Located>> {
    let Some(thing) = &said.thing else { return Ok(None) };
    let picked = Picked::of(context, thing, &said.subject, within)?;
    let (mut spans, mut premise) =
        (picked.spans(said.change().unwrap_or(Change::Shown)), picked.confidence());
    if said.change().is_none() && said.verb.is_some() && !spans.is_empty() {
        let sought = [Sought::of(context, name, said)?];
        for stay in std::mem::take(&mut spans) {
            spans.extend(
                sightings(context, &context.span(Some(stay.start_s), Some(stay.end_s))?, &sought)?.concat(),
            );
        }
        spans.sort_by(|a, b| b.score.total_cmp(&a.score));
        premise *= sought[0].trust();
    }
    // Where the user says that it happens, a poor sighting beats none.
    Ok(Some(Located { spans, premise }).filter(|found| context.threshold.is_some() || found.best() >= 0.5))
}

fn seen(context: &Context, within: &Range<FrameIndex>, names: &[String]) -> Result<Vec<Located>> {
    let said = names.iter().map(|name| context.statement(name)).collect::<Result<Vec<_>>>()?;
    let tracked = |at: usize, sighted: Option<f32>| match is_tracked(context, &said[at], sighted)? {
        true => by_tracks(context, within, &names[at], &said[at]),
        false => Ok(None),
    };
    let mut found = (0..names.len()).map(|at| tracked(at, None)).collect::<Result<Vec<_>>>()?;
    let left = Vec::from_iter((0..names.len()).filter(|&at| found[at].is_none()));
    let sought =
        left.iter().map(|&at| Sought::of(context, &names[at], &said[at])).collect::<Result<Vec<_>>>()?;
    for ((at, spans), sought) in left.into_iter().zip(sightings(context, within, &sought)?).zip(&sought) {
        let sighted = Located { spans, premise: sought.trust() };
        found[at] = tracked(at, Some(sighted.best()))?.or(Some(sighted));
    }
    Ok(found.into_iter().flatten().collect())
}

/// For each name, its spans in `within`; none for a sound that cannot be named.
pub fn spans(
    context: &Context,
    within: &Range<FrameIndex>,
    names: &[String],
    sense: Sense,
) -> Result<Vec<Located>> {
    let mut found = if sense == Sense::Sound {
        vec![Located { spans: Vec::new(), premise: 1.0 }; names.len()]
    } else {
        seen(context, within, names)?
    };
    if sense == Sense::Sight || !context.hears() {
        return Ok(found);
    }
    let (from_s, to_s) = context.clip.times(within);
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
        if heard.first().is_some_and(|best| best.score > seen.best()) {
            *seen = Located { spans: heard, premise: 1.0 };
        }
    }
    Ok(found)
}

/// The data of an observation of `locate`.
pub fn located(names: &[String], found: &[Located]) -> Value {
    let found = names.iter().zip(found).map(|(name, found)| json!({ "name": name, "spans": found.spans }));
    json!({ "located": Vec::from_iter(found) })
}
