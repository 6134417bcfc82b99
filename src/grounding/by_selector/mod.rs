//! Choosing without a strong model: the selector is applied to what was measured of each candidate.

mod looks;
mod measured;
mod presence;

use std::collections::BTreeMap;

use serde_json::json;

pub use self::looks::shades;
use self::measured::{Measured, measure};
use super::verdict::Scope;
use super::{Context, Judged, Verdict};
use crate::Result;
use crate::calibration::by_selector::*;
use crate::calibration::confidence;
use crate::geometry::sigmoid;
use crate::llm::Model;
use crate::perception::Candidates;
use crate::selectors::{Reading, Selector, Target};

/// What the confidence in a target's picks is made of, by the names of `calibration::confidence`.
type Signs = BTreeMap<&'static str, f32>;

fn log_odds(probability: f32) -> f32 {
    (probability / (1.0 - probability)).ln().clamp(-SUREST, SUREST)
}

fn confidence(signs: &Signs) -> f32 {
    let weights = [
        ("CHOICE", confidence::CHOICE),
        ("PRESENCE", confidence::PRESENCE),
        ("TRACK", confidence::TRACK),
        ("UNCHECKED", confidence::UNCHECKED),
    ];
    sigmoid(confidence::PRIOR + weights.iter().map(|(name, weight)| weight * signs[name]).sum::<f32>())
}

/// Adds one target's candidates to the `verdict`, and gives the probability that it is there.
fn judge_target(
    context: &Context,
    candidates: &mut Candidates,
    model: &dyn Model,
    scope: &Scope,
    (target, words): (&Target, &str),
    verdict: &mut Verdict,
) -> Result<f32> {
    let mut measured = measure(
        context,
        candidates,
        scope,
        (target, words),
        &[verdict.picks(), scope.ruled_out.clone()].concat(),
        0,
    )?;
    let checks = presence::checks(context, candidates, model, target, &mut measured)?;
    let Measured { kind, crops, likelihoods, choice, .. } = measured;
    let weakest = presence::weakest(&checks).unwrap_or(&checks[0]);
    let is_there = context.threshold.is_none_or(|threshold| weakest.probability >= threshold);
    let coverage = choice
        .standings
        .first()
        .map_or(1.0, |best| candidates[crops[best.position].candidate].path.coverage());
    let signs = Signs::from([
        ("CHOICE", log_odds(choice.certainty)),
        ("PRESENCE", log_odds(weakest.probability)),
        ("TRACK", (coverage + 0.1).ln()),
        ("UNCHECKED", -(choice.unchecked.len() as f32)),
    ]);
    let sure = if is_there { confidence(&signs) } else { (1.0 - weakest.probability).min(SUREST_ABSENCE) };
    verdict.confidence = Some(verdict.confidence.unwrap_or(1.0).min(sure));
    verdict.presence = Some(verdict.presence.unwrap_or(0.0).max(weakest.probability));
    verdict.unchecked.extend(choice.unchecked);

    let mut standings = Vec::new();
    for standing in choice.standings {
        let (own, picked) = (&crops[standing.position], standing.picked && is_there);
        let (case, on) = match &standing.lost_on {
            Some(on) => ("lost", on),
            None => (if picked { "picked" } else { weakest.case }, &weakest.cue),
        };
        let reason = context.client.phrase("reasons", case, json!({ "on": on, "kind": kind.name }))?;
        let is_one = picked || likelihoods[standing.position] >= 0.5;
        let label = if is_one { &kind.name } else { kind.likeliest(&own.embeddings[0].1) }.to_owned();
        verdict.judged.retain(|earlier| earlier.candidate != own.candidate);
        verdict.judged.push(Judged {
            candidate: own.candidate,
            label,
            picked,
            score: standing.probability,
            reason,
        });
        standings.push(json!(standing));
        standings.last_mut().into_iter().for_each(|entry| entry["number"] = json!(own.candidate));
    }
    let named = |check: &presence::Check| {
        (format!("{} {}", check.case, check.cue).trim().to_owned(), check.probability)
    };
    let presence = BTreeMap::from_iter(checks.iter().map(named));
    verdict.evidence.push(
        json!({ "target": target.to_string(), "presence": presence, "signs": signs, "standings": standings }),
    );
    Ok(weakest.probability)
}

/// A selector's verdict, and how well the video bears that selector out.
fn judge_selector(
    context: &Context,
    candidates: &mut Candidates,
    model: &dyn Model,
    scope: &Scope,
    selector: &Selector,
) -> Result<(Verdict, f32)> {
    let (mut verdict, mut support) =
        (Verdict { selector: Some(selector.clone()), ..Verdict::default() }, 1.0_f32);
    for target in &selector.0 {
        let words = if selector.0.len() == 1 {
            context.sentence.clone()
        } else {
            context.description(&target.subject, target)
        };
        support =
            support.min(judge_target(context, candidates, model, scope, (target, &words), &mut verdict)?);
    }
    verdict.judged.sort_by_key(|judged| !judged.picked);
    let support = (support + LEAST_SUPPORT) * UNCHECKED.powi(verdict.unchecked.len() as i32);
    Ok((verdict, support))
}

/// Where the sentence has other likely readings, the video chooses among them, and those that pick otherwise lower
/// the confidence.
pub fn judge(
    context: &Context,
    candidates: &mut Candidates,
    model: &dyn Model,
    scope: &Scope,
) -> Result<Verdict> {
    let only = [Reading { selector: scope.selector.clone(), probability: 1.0 }];
    let is_ours = context.readings.first().is_some_and(|first| first.selector == *scope.selector);
    let subjects =
        |selector: &Selector| Vec::from_iter(selector.0.iter().map(|target| target.subject.clone()));
    let mut judged: Vec<(Verdict, f32)> = Vec::new();
    for Reading { selector, probability } in if is_ours { &context.readings[..] } else { &only } {
        // Another subject means tracking anew, which is worth it only if the first is not there.
        let is_found = judged.first().is_some_and(|(first, _)| first.presence >= Some(0.5));
        if !is_found || subjects(selector) == subjects(scope.selector) {
            let (verdict, support) = judge_selector(context, candidates, model, scope, selector)?;
            judged.push((verdict, probability * support.sqrt()));
        }
    }
    let best = (0..judged.len()).rev().max_by(|&a, &b| judged[a].1.total_cmp(&judged[b].1)).unwrap_or(0);
    let agreeing = judged.iter().filter(|(other, _)| other.picks() == judged[best].0.picks());
    let agreement = agreeing.map(|(_, weight)| weight).sum::<f32>()
        / judged.iter().map(|(_, weight)| weight).sum::<f32>();
    let verdict = judged.swap_remove(best).0;
    Ok(Verdict { confidence: verdict.confidence.map(|sure| sure * agreement), ..verdict })
}
