//! Tracks one thing, or the camera, and tests claims about it against what was measured.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Inquiry, best_of, identify};
use crate::Result;
use crate::agent::{Approach, Failure, Observation, Offer, Tool};
use crate::geometry::{Trajectory, mean};
use crate::selectors::{Selector, Target, Test, events};
use crate::tools::{Context, Workspace};

const CAMERA: &str = "camera";
/// What it counts for when a claim, taken as a selector, picks the same object.
const SAME_PICK: f32 = 3.0;
const LOOKS: usize = 3;

pub struct Compare;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    description: String,
    selector: String,
    #[serde(default)]
    claims: Vec<String>,
    from_s: Option<f64>,
    to_s: Option<f64>,
}

/// How well a claim that describes an object suits the one picked: by its looks, and by its rank among its kind.
async fn resemblance(
    work: &Workspace<'_>,
    pick: usize,
    claim: &Target,
    times: (f64, f64),
) -> Result<f32, Failure> {
    let context = work.context;
    let own = &work.selector.0[0].subject;
    let is_vague = context.perception.kind(&claim.subject)?.is_anything();
    let claim = Target { subject: if is_vague { own } else { &claim.subject }.clone(), ..claim.clone() };
    let portrayal = context.portrayal(&claim.subject, &claim);
    let (described, looks) = (context.perception.describe(&portrayal)?, work.candidates.looks(pick, LOOKS)?);
    let likeness = 0.7 * mean(looks.iter().map(|(_, look)| look.logit(&described))).unwrap_or(0.0);
    if claim.cues.iter().all(|cue| matches!(cue.test, Test::Sight(..))) {
        return Ok(likeness);
    }
    let context = Context { sentence: &portrayal, ..context.clone() };
    let (other, _) = identify(&context, &claim.to_string(), (Some(times.0), Some(times.1))).await?;
    let ours = &work.candidates.all[pick].path;
    let overlap = |theirs: usize| {
        let theirs = &other.candidates.all[theirs].path;
        mean(
            ours.spots
                .iter()
                .map(|spot| theirs.at(spot.time_s).map_or(0.0, |theirs| theirs.rect.iou(spot.rect))),
        )
        .unwrap_or(0.0)
    };
    let is_same =
        other.verdict.iter().flat_map(|verdict| verdict.picks()).any(|theirs| overlap(theirs) > 0.5);
    Ok(likeness + if is_same { SAME_PICK } else { -SAME_PICK })
}

fn agreements(claims: &[Selector], path: &Trajectory) -> Vec<Option<f32>> {
    claims.iter().map(|claim| claim.0[0].agreement(path)).collect()
}

#[async_trait]
impl<'a> Tool<Inquiry<'a>> for Compare {
    const NAME: &'static str = "compare";
    type Arguments = Arguments;

    fn offer(&self, inquiry: &Inquiry<'a>) -> Option<Offer> {
        let claims: Vec<_> =
            inquiry.reading.iter().flat_map(|read| &read.claims).map(|(_, claim)| claim).collect();
        let arguments =
            json!({ "description": inquiry.topic(), "selector": inquiry.work.selector, "claims": claims });
        inquiry.offer(Self::NAME, arguments)
    }

    async fn call(&self, arguments: Arguments, inquiry: &mut Inquiry<'a>) -> Result<Observation, Failure> {
        let shared = inquiry.begin(Self::NAME);
        let context = Context { sentence: &arguments.description, threshold: None, ..shared.clone() };
        let parse = |text: &String| {
            let selector = text.parse::<Selector>();
            selector
                .map_err(|cause| context.counsel.mistake("selector", json!({ "cause": cause.to_string() })))
        };
        let claims = arguments.claims.iter().map(parse).collect::<Result<Vec<_>, _>>()?;
        let (mut data, span) = (json!({ "candidates": [] }), context.span(arguments.from_s, arguments.to_s)?);
        let (path, odds, name) = if parse(&arguments.selector)?.0[0].subject == CAMERA {
            let overlap = |shot: &&std::ops::Range<usize>| {
                shot.end.min(span.end).saturating_sub(shot.start.max(span.start))
            };
            let shot = context.shots.iter().max_by_key(overlap).unwrap_or(&span);
            let path = context.perception.camera(
                context.video,
                &context.window(&(shot.start.max(span.start)..shot.end.min(span.end)))?,
            )?;
            (path.clone(), agreements(&claims, &path), CAMERA.to_owned())
        } else {
            let (work, seen) =
                identify(&context, &arguments.selector, (arguments.from_s, arguments.to_s)).await?;
            let Some(pick) = work.verdict.as_ref().and_then(|verdict| verdict.picks().first().copied())
            else {
                return Ok(seen);
            };
            let (path, look) =
                (work.candidates.all[pick].path.clone(), work.candidates.looks(pick, 1)?.swap_remove(0).1);
            let mut odds = agreements(&claims, &path);
            if inquiry.approach() == Some(Approach::Which) {
                for (odds, claim) in odds.iter_mut().zip(&claims) {
                    *odds = Some(resemblance(&work, pick, &claim.0[0], context.times(&span)).await?);
                }
            }
            data = seen.data;
            (path, odds, context.perception.kind("object")?.likeliest(&look).to_owned())
        };
        let verdicts =
            claims.iter().zip(&odds).map(|(claim, odds)| json!({ "claim": claim, "log_odds": odds }));
        let happened: Vec<&str> = events(&path).into_iter().map(|(name, _)| name).collect();
        (data["name"], data["events"], data["claims"]) =
            (json!(name), json!(happened), Value::from_iter(verdicts));
        let observation = Observation::of(context.counsel.prompts, Self::NAME, data)?;

        if let (Some(first), Some(last)) = (path.spots.first(), path.spots.last()) {
            let times = (f64::from(first.time_s), f64::from(last.time_s).max(f64::from(first.time_s)));
            inquiry.cite(times, observation.text.lines().next().unwrap_or_default());
        }
        if let Some(reading) = &inquiry.reading {
            // A claim that could not be measured beats one that was measured to be false.
            let odds: Vec<f32> = odds.into_iter().map(|odds| odds.unwrap_or(-0.2)).collect();
            inquiry.guess = Some(best_of(&odds).map_or(name, |best| reading.claims[best].0.clone()));
            inquiry.lean(odds);
        }
        Ok(observation)
    }
}
