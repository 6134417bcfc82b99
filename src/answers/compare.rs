//! Tracks one thing, or the camera, and tests claims about it against what was measured.

use std::ops::Range;

use serde_json::{Value, json};

use super::hidden::hidden;
use super::{Approach, QuestionState};
use crate::Result;
use crate::calibration::compare::*;
use crate::geometry::{Change, Trajectory, mean};
use crate::context::{Context};
use crate::judges::{Picked, identify, record};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::judges::shades;
use crate::query::{Selector, Target, Test, events};

pub const CAMERA: &str = "camera";

/// How well a claim that describes an object suits the one picked: by its looks, and by its rank among its kind.
fn resemblance(
    context: &Context,
    (candidates, pick): (&Instances, CandidateId),
    subject: &str,
    claim: &Target,
    span: &Range<FrameIndex>,
) -> Result<f32> {
    let is_vague = context.kinds.kind(&claim.subject)?.is_anything();
    let claim =
        Target { subject: if is_vague { subject } else { &claim.subject }.to_owned(), ..claim.clone() };
    let sentence = context.description(&claim.subject, &claim);
    let (described, crops) = (context.kinds.describe(&sentence)?, candidates.crop_embeddings(pick, CROPS)?);
    let likeness = LOOKS_TRUST * mean(crops.iter().map(|(_, crop)| crop.logit(&described))).unwrap_or(0.0);
    if claim.cues.iter().all(|cue| matches!(cue.test, Test::Sight(..))) {
        return Ok(likeness);
    }
    let (context, mut others) = (Context { sentence, ..context.clone() }, context.candidates());
    let is_same = |theirs: &Trajectory| {
        let points = candidates[pick].path.points.iter();
        mean(points.map(|point| theirs.at(point.time_s).map_or(0.0, |theirs| theirs.rect.iou(point.rect))))
            > Some(0.5)
    };
    let picks = identify(&context, &mut others, &Selector(vec![claim]), span, Vec::new())?.picks();
    Ok(likeness
        + if picks.into_iter().any(|theirs| is_same(&others[theirs].path)) { SAME_PICK } else { -SAME_PICK })
}

/// The parts of the picks' tracks that the question is about: where a `change` happens, or else all of them.
fn parts(picked: &Picked, change: Option<Change>) -> Vec<Trajectory> {
    let mut parts = Vec::new();
    for pick in picked.verdict.picks() {
        let (path, change) =
            (&picked.candidates[pick].path, change.filter(|change| *change != Change::Shown));
        let spans = change.map_or(Vec::new(), |change| picked.spans_of(pick, change));
        let happened = spans.iter().filter(|span| span.score >= 0.5);
        parts.extend(
            happened.map(|span| path.between(span.start_s as f32 - MARGIN_S, span.end_s as f32 + MARGIN_S)),
        );
        parts.extend(change.is_none().then(|| path.clone()));
    }
    parts.retain(|part| !part.points.is_empty());
    parts.sort_by(|a, b| a.points[0].time_s.total_cmp(&b.points[0].time_s));
    parts
}

/// A few words that tell a pick from its rivals.
fn portrayal(context: &Context, picked: &Picked, pick: CandidateId) -> Result<String> {
    let name = picked.name(pick)?;
    let kind = context.kinds.kind(name)?;
    let colours =
        shades(context, &picked.candidates, pick, &kind, if kind.is_person() { "top" } else { name })?;
    let colour = colours.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(colour, _)| colour);
    context.client.phrase(
        "ask/notes",
        if kind.is_person() { "person" } else { "thing" },
        json!({ "name": name, "colour": colour }),
    )
}

/// The same for all picks, in the order in which a `change` happens to them.
fn portrayals(context: &Context, picked: &Picked, change: Option<Change>) -> Result<String> {
    let start_s = |pick: CandidateId| {
        let mut spans = picked.spans_of(pick, change.unwrap_or(Change::Shown)).into_iter();
        Some((spans.find(|span| span.score >= 0.5)?.start_s, pick))
    };
    let mut picks = Vec::from_iter(picked.verdict.picks().into_iter().filter_map(start_s));
    picks.sort_by(|a, b| a.0.total_cmp(&b.0));
    let each = picks.into_iter().map(|(_, pick)| portrayal(context, picked, pick));
    Ok(each.collect::<Result<Vec<_>>>()?.join(if change.is_some() { ", then " } else { ", " }))
}

/// Tests `claims` about what a selector, with the words that it was read from, means in `span`.
pub fn compare(
    context: &Context,
    asked: &mut QuestionState,
    (selector, words): (&Selector, &str),
    claims: &[Selector],
    span: &Range<FrameIndex>,
) -> Result<Value> {
    let (subject, mut data) = (&selector.0[0].subject, json!({ "candidates": [] }));
    let agreements = |paths: &[Trajectory]| {
        let each = |claim: &Selector| mean(paths.iter().filter_map(|path| claim.0[0].agreement(path)));
        Vec::from_iter(claims.iter().map(each))
    };
    let mut portrayed = None;
    let (odds, paths, name) = if subject == CAMERA {
        let overlap =
            |shot: &&Range<usize>| shot.end.min(span.end).saturating_sub(shot.start.max(span.start));
        let shot = context.clip.shots.iter().max_by_key(overlap).unwrap_or(span);
        let paths = vec![context.candidates().camera(shot.start.max(span.start)..shot.end.min(span.end))?];
        (agreements(&paths), paths, CAMERA.to_owned())
    } else {
        let picked = asked.things(context, (selector, words), span)?;
        data = json!(record(context, &picked.candidates, &picked.verdict)?);
        let Some(&pick) = picked.verdict.picks().first() else {
            return Ok(context.client.prompts.render("observations/identify", data)?.into());
        };
        if asked.approach() == Some(Approach::Hidden) {
            return hidden(context, asked, (&picked, pick), claims, span);
        }
        let mut paths = parts(&picked, asked.query.as_ref().and_then(|query| query.change));
        if paths.is_empty() {
            // Tracks miss some of what people call leaving or turning, and the whole way still tells something.
            asked.rest_on(UNSEEN_CHANGE);
            paths = parts(&picked, None);
        }
        let (mut odds, name) = (
            agreements(&paths),
            if paths.len() > 1 { &picked.kind.name } else { picked.name(pick)? }.to_owned(),
        );
        if asked.approach() == Some(Approach::Which) {
            let context = &Context { threshold: None, ..context.clone() };
            for (odds, claim) in odds.iter_mut().zip(claims) {
                *odds = Some(resemblance(context, (&picked.candidates, pick), subject, &claim.0[0], span)?);
            }
            if claims.is_empty() {
                portrayed =
                    Some(portrayals(context, &picked, asked.query.as_ref().and_then(|query| query.change))?);
            }
        }
        (odds, paths, name)
    };
    let verdicts = claims.iter().zip(&odds).map(|(claim, odds)| json!({ "claim": claim, "log_odds": odds }));
    let happened = Vec::from_iter(paths.iter().take(1).flat_map(events).map(|(name, _)| name));
    (data["name"], data["events"], data["claims"]) =
        (json!(name), json!(happened), Value::from_iter(verdicts));
    for path in &paths {
        let times_s = || path.points.iter().map(|point| f64::from(point.time_s));
        let note = Vec::from_iter(events(path).into_iter().map(|(name, _)| name)).join(", ");
        asked.cite(
            times_s().next().zip(times_s().next_back()).unwrap_or_default(),
            format!("{name}: {note}").trim_end_matches([':', ' ']),
        );
    }
    asked.weigh_claims(
        odds.into_iter().map(|odds| odds.unwrap_or(UNMEASURED)).collect(),
        portrayed.unwrap_or(name),
    );
    Ok(data)
}
