//! Choosing without a strong model: a fitted one weighs what was measured of each candidate.

mod inputs;
mod looks;
mod measured;
mod scorer;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde_json::json;

pub use self::looks::shades;
use self::measured::{Measured, Measurer};
use self::scorer::Scorer;
use crate::Result;
use crate::context::{Context, Judge, Judged, Scope, Sight, Verdict};
use crate::instances::Instances;
use crate::llm::Model;
use crate::query::Target;
use crate::runtime::Runtime;

/// A target that makes its sound with this probability is as likely present as absent. No set has sound to fit it on.
const AUDIBLE: f32 = 0.15;

pub struct FittedJudge {
    scorer: Scorer,
    /// It answers simple questions about pictures, and takes no part in choosing.
    model: Arc<dyn Model>,
}

impl FittedJudge {
    pub fn new(runtime: &Runtime, model: Arc<dyn Model>) -> Result<Self> {
        Ok(Self { scorer: Scorer::new(runtime)?, model })
    }
}

/// Adds one target's candidates to the `verdict`.
fn add(
    context: &Context,
    table: &Instances,
    target: &Target,
    measured: Measured,
    verdict: &mut Verdict,
) -> Result<()> {
    let Measured { kind, crops, choice, audible } = measured;
    let heard = audible.map_or(1.0, |audible| (audible / (2.0 * AUDIBLE)).min(1.0));
    let presence = choice.presence * heard;
    let is_there = context.threshold.is_none_or(|threshold| presence >= threshold);
    let confidence = match is_there {
        true => (choice.if_found * heard).min(presence),
        false => choice.if_absent.max(1.0 - heard),
    };
    verdict.confidence = Some(verdict.confidence.unwrap_or(1.0).min(confidence));
    verdict.presence = Some(verdict.presence.unwrap_or(0.0).max(presence));
    verdict.unchecked.extend(choice.unchecked);

    let doubt = choice.doubts.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or("", |(name, _)| name);
    let mut standings = Vec::new();
    for standing in &choice.standings {
        let (own, picked) = (&crops[standing.position], standing.picked && is_there);
        let (case, on) = match &standing.lost_on {
            Some(on) => ("lost", on.as_str()),
            None if picked => ("picked", ""),
            None if heard < choice.presence => ("not_heard", ""),
            None => ("fails", doubt),
        };
        let reason = context.client.phrase("reasons", case, json!({ "on": on, "kind": kind.name }))?;
        let is_one = picked || own.likelihood(table, &kind) >= 0.5;
        let label =
            own.embeddings.first().filter(|_| !is_one).map_or(&*kind.name, |(_, crop)| kind.likeliest(crop));
        let (candidate, score) = (own.candidate, presence * standing.probability);
        verdict.judged.retain(|earlier| earlier.candidate != candidate);
        verdict.judged.push(Judged { candidate, label: label.to_owned(), picked, score, reason });
        let mut entry = json!(standing);
        entry["number"] = json!(candidate);
        standings.push(entry);
    }
    verdict
        .evidence
        .push(json!({ "target": target.to_string(), "doubts": choice.doubts, "standings": standings }));
    Ok(())
}

impl Judge for FittedJudge {
    fn identity(&self) -> String {
        self.scorer.fitted.identity.clone()
    }

    fn sight(&self) -> Sight<'_> {
        Sight::Simple(&*self.model)
    }

    fn choose(&self, context: &Context, table: &mut Instances, scope: &Scope) -> Result<Verdict> {
        let (targets, mut verdict) = (&scope.selector.0, Verdict::default());
        let measurer = Measurer { scorer: &self.scorer, context, scope };
        for target in targets {
            let words = if targets.len() == 1 {
                context.sentence.clone()
            } else {
                context.description(&target.subject, target)
            };
            let excluded = [verdict.picks(), scope.ruled_out.clone()].concat();
            let measured = measurer.measure(table, target, &words, &excluded, 0)?;
            let numbers = Vec::from_iter(measured.crops.iter().map(|crops| crops.candidate));
            tracing::trace!(target: "referent::features", "{}", json!({ "numbers": numbers }));
            add(context, table, target, measured, &mut verdict)?;
        }
        verdict.judged.sort_by_key(|judged| !judged.picked);
        Ok(verdict)
    }
}
