//! When something named in words happens: by tracks, by sight or by sound.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sightings::sightings;
use super::sought::Sought;
use super::{Context, Picked, Span};
use crate::Result;
use crate::calibration::sought::THING_RELIANCE;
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
    // Where there are cuts or hours, whole frames tell what they can, and far sooner.
    let is_cheap = kind.is_boxed() && context.clip.is_one_scene();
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

/// The stretches in which to track a statement's thing. In an edited or long video, a search of every window for
/// something that is not there would take hours, so those are left out whose frames show no sign of it.
fn parts(context: &Context, within: &Range<FrameIndex>, said: &Statement) -> Result<Vec<Range<FrameIndex>>> {
    let (clip, mut parts) = (&context.clip, Vec::<Range<FrameIndex>>::new());
    if clip.is_one_scene() || said.singles_out() {
        return Ok(vec![within.clone()]);
    }
    let name = said.thing.as_ref().map_or("", |thing| &thing.0[0].subject);
    let sighted =
        sightings(context, within, &[Sought::thing(context, &context.kinds.kind(name)?.name)?])?.concat();
    for window in clip.windows() {
        let (from_s, to_s) = clip.times(&window);
        if sighted.iter().any(|span| span.score >= A_SIGN && span.start_s < to_s && from_s < span.end_s) {
            match parts.last_mut() {
                Some(last)
                    if last.end == window.start
                        && !clip.shots.iter().any(|shot| shot.start == window.start) =>
                {
                    last.end = window.end
                }
                _ => parts.push(window),
            }
        }
    }
    Ok(parts)
}

/// By the tracks of its thing; an action is looked for while that thing is there.
fn by_tracks(
    context: &Context,
    within: &Range<FrameIndex>,
    name: &str,
    said: &Statement,
) -> Result<Option<Located>> {
    let Some(thing) = &said.thing else { return Ok(None) };
    let parts = parts(context, within, said)?;
    let (mut spans, mut premise) = (Vec::new(), if parts == [within.clone()] { 1.0 } else { THING_RELIANCE });
    let mut surest = None::<f32>;
    for part in parts {
        let picked = Picked::of(context, thing, &said.subject, &part)?;
        spans.extend(picked.spans(said.change().unwrap_or(Change::Shown)));
        surest = Some(picked.confidence().max(surest.unwrap_or(0.0)));
    }
    if said.change().is_none() && said.verb.is_some() && !spans.is_empty() {
        let sought = [Sought::of(context, name, said)?];
        for stay in std::mem::take(&mut spans) {
            spans.extend(
                sightings(context, &context.span(Some(stay.start_s), Some(stay.end_s))?, &sought)?.concat(),
            );
        }
        premise *= sought[0].trust();
    }
    spans.sort_by(|a, b| b.score.total_cmp(&a.score));
    let found = Located { spans, premise: premise * surest.unwrap_or(1.0) };
    // Where the user says that it happens, a poor sighting beats none.
    Ok(Some(found).filter(|found| context.threshold.is_some() || found.best() >= 0.5))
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
    let doubted = |(found, said): (Located, &Statement)| Located {
        premise: found.premise * if said.is_conditional() { UNCHECKED } else { 1.0 },
        ..found
    };
    Ok(found.into_iter().flatten().zip(&said).map(doubted).collect())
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
