//! Tracks one thing, or the camera, and tests claims about it against what was measured.

use std::ops::Range;

use serde_json::{Value, json};

use super::state::best_of;
use super::{Approach, QuestionState};
use crate::Result;
use crate::calibration::compare::*;
use crate::geometry::{Trajectory, mean};
use crate::grounding::{Context, identify, record};
use crate::ids::{CandidateId, FrameIndex};
use crate::perception::Candidates;
use crate::selectors::{Selector, Target, Test, events};

const CAMERA: &str = "camera";

/// How well a claim that describes an object suits the one picked: by its looks, and by its rank among its kind.
fn resemblance(
    context: &Context,
    (candidates, pick): (&Candidates, CandidateId),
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

/// Tests `claims` about what `selector` means in `span`, apart from the task's own candidates.
pub fn compare(
    context: &Context,
    asked: &mut QuestionState,
    selector: &Selector,
    claims: &[Selector],
    span: &Range<FrameIndex>,
) -> Result<Value> {
    let (context, mut candidates) = (&Context { threshold: None, ..context.clone() }, context.candidates());
    let (subject, mut data) = (&selector.0[0].subject, json!({ "candidates": [] }));
    let agreements =
        |path: &Trajectory| Vec::from_iter(claims.iter().map(|claim| claim.0[0].agreement(path)));
    let (odds, path, name) = if subject == CAMERA {
        let overlap =
            |shot: &&Range<usize>| shot.end.min(span.end).saturating_sub(shot.start.max(span.start));
        let shot = context.clip.shots.iter().max_by_key(overlap).unwrap_or(span);
        let path = candidates.camera(shot.start.max(span.start)..shot.end.min(span.end))?;
        (agreements(&path), path, CAMERA.to_owned())
    } else {
        let verdict = identify(context, &mut candidates, selector, span, Vec::new())?;
        data = json!(record(context, &candidates, &verdict)?);
        let Some(&pick) = verdict.picks().first() else {
            return Ok(context.client.prompts.render("observations/identify", data)?.into());
        };
        let mut odds = agreements(&candidates[pick].path);
        if asked.approach() == Some(Approach::Which) {
            for (odds, claim) in odds.iter_mut().zip(claims) {
                *odds = Some(resemblance(context, (&candidates, pick), subject, &claim.0[0], span)?);
            }
        }
        (odds, candidates[pick].path.clone(), candidates.name(pick)?)
    };
    let verdicts = claims.iter().zip(&odds).map(|(claim, odds)| json!({ "claim": claim, "log_odds": odds }));
    let happened: Vec<&str> = events(&path).into_iter().map(|(name, _)| name).collect();
    (data["name"], data["events"], data["claims"]) =
        (json!(name), json!(happened), Value::from_iter(verdicts));
    if let (Some(first), Some(last)) = (path.points.first(), path.points.last()) {
        let text = context.client.prompts.render("observations/compare", &data)?;
        asked
            .cite((f64::from(first.time_s), f64::from(last.time_s)), text.lines().next().unwrap_or_default());
    }
    if let Some(query) = &asked.query {
        let odds: Vec<f32> = odds.into_iter().map(|odds| odds.unwrap_or(UNMEASURED)).collect();
        asked.guess = Some(best_of(&odds).map_or(name, |best| query.claims[best].0.clone()));
        asked.add_scores(odds);
    }
    Ok(data)
}
