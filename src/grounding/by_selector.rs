//! Choosing without a strong model: the selector is applied to what was measured of each candidate.

use std::collections::HashMap;

use serde_json::json;

use super::crops::Crops;
use super::presence::Likeness;
use super::verdict::Scope;
use super::{Context, Judged, Verdict, presence, sound_sources};
use crate::Result;
use crate::calibration::by_selector::*;
use crate::geometry::Trajectory;
use crate::ids::CandidateId;
use crate::llm::Model;
use crate::perception::{Candidates, Kind};
use crate::selectors::{CandidateFacts, Heard, SOUNDING, Target, Test, audibility, choose};
use crate::vision::Embedding;

fn gather(
    context: &Context,
    candidates: &mut Candidates,
    scope: &Scope,
    kind: &Kind,
    looks: usize,
) -> Result<Vec<Crops>> {
    let mut found = candidates.gather(&scope.windows, kind)?;
    sound_sources::gather(context, candidates, scope, kind, &mut found)?;
    found.into_iter().map(|candidate| Crops::of(candidates, candidate, looks)).collect()
}

/// The candidates that a relation's `name` stands for: those of its kind that suit its words about best.
fn landmarks(
    context: &Context,
    candidates: &mut Candidates,
    scope: &Scope,
    name: &str,
) -> Result<Vec<CandidateId>> {
    let source = name.strip_prefix(SOUNDING);
    let kind = context.kinds.kind(source.unwrap_or(name))?;
    if kind.is_scenery() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for seen in gather(context, candidates, scope, &kind, 1)? {
        if seen.likelihood(candidates, &kind)? >= LANDMARK {
            found.push(seen);
        }
    }
    if let Some(heard) = scope.heard.as_ref().filter(|_| source.is_some()) {
        let sounds = sound_sources::attribute(context, candidates, heard, &found, &[])?.0;
        let own = found.iter().zip(sounds).filter(|(_, sounds)| sounds.iter().any(Heard::is_its_own));
        return Ok(own.map(|(seen, _)| seen.candidate).collect());
    }
    let suits = |seen: &Crops| seen.mean(|look| look.logit(&kind.embedding));
    let best = crate::geometry::highest(found.iter().map(suits));
    Ok(found.iter().filter(|seen| suits(seen) >= best - 1.5).map(|seen| seen.candidate).collect())
}

fn contender<'t>(
    context: &Context,
    candidates: &Candidates,
    (target, scope): (&'t Target, &Scope),
    kind: &Kind,
    seen: &Crops,
    path: &'t Trajectory,
    sounds: Option<Vec<Heard>>,
) -> Result<CandidateFacts<'t>> {
    let added = |look: &Embedding, words: &Embedding| look.logit(words) - look.logit(&kind.embedding);
    let mut sights = HashMap::new();
    for cue in &target.cues {
        if let Test::Sight(_, words) = &cue.test {
            let described = context.kinds.describe(&context.qualified(&kind.name, words))?;
            sights.insert(
                words.as_str(),
                seen.embeddings
                    .iter()
                    .map(|(sample, look)| {
                        (context.clip.video.time_s(sample.frame) as f32, added(look, &described))
                    })
                    .collect(),
            );
        }
    }
    let whole =
        context.kinds.describe(if scope.selector.0.len() == 1 { &context.sentence } else { &kind.name })?;
    Ok(CandidateFacts {
        path,
        kind: seen.likelihood(candidates, kind)?,
        gist: seen.mean(|look| look.logit(&whole)),
        sights,
        sounds,
    })
}

fn judge_target(
    context: &Context,
    candidates: &mut Candidates,
    model: &dyn Model,
    scope: &Scope,
    target: &Target,
    verdict: &mut Verdict,
) -> Result<()> {
    let kind = sound_sources::kind(context, target)?;
    let is_timed = target.cues.iter().any(|cue| matches!(cue.test, Test::Sight(..)) && cue.is_timed());
    let looks = if is_timed { TIMED_LOOKS } else { LOOKS };
    let mut seen = gather(context, candidates, scope, &kind, looks)?;
    let taken = verdict.picks();
    seen.retain(|seen| !scope.ruled_out.contains(&seen.candidate) && !taken.contains(&seen.candidate));
    let mut named = Vec::new();
    for cue in &target.cues {
        if let Test::Relation(_, name) = &cue.test {
            named.push((name.as_str(), landmarks(context, candidates, scope, name)?));
        }
    }

    let others = named
        .into_iter()
        .map(|(name, found)| (name, found.iter().map(|&at| &candidates[at].path).collect()))
        .collect();
    let heard = scope
        .heard
        .as_ref()
        .map(|heard| sound_sources::attribute(context, candidates, heard, &seen, &target.cues))
        .transpose()?;
    verdict.unchecked.extend(heard.iter().flat_map(|(_, unchecked)| unchecked.clone()));
    let is_checked = heard.as_ref().is_some_and(|(_, unchecked)| unchecked.is_empty());
    let mut sounds = heard.into_iter().flat_map(|(sounds, _)| sounds);
    let mut contenders = seen
        .iter()
        .map(|seen| {
            contender(
                context,
                candidates,
                (target, scope),
                &kind,
                seen,
                &candidates[seen.candidate].path,
                sounds.next(),
            )
        })
        .collect::<Result<Vec<_>>>()?;
    // A scrap that happens to move as described must not win, and then make the target absent for being a scrap.
    let is_one: Vec<bool> = seen
        .iter()
        .map(|seen| Ok(Likeness::of(candidates, &kind, seen)?.log_odds() > 0.0))
        .collect::<Result<_>>()?;
    let (mut standings, unchecked) = choose(target, &contenders, &others);
    if standings.first().is_some_and(|best| !is_one[best.contender]) && is_one.contains(&true) {
        let scraps = contenders.iter_mut().zip(&is_one).filter(|(_, is_one)| !**is_one);
        scraps.for_each(|(scrap, _)| scrap.kind = 0.0);
        standings = choose(target, &contenders, &others).0;
    }
    verdict.unchecked.extend(unchecked.iter().map(ToString::to_string));

    let presence = match standings.first() {
        Some(best) => {
            Some(presence::weigh(context, candidates, model, target, &kind, &seen[best.contender])?)
        }
        None => None,
    };
    let looks_it = presence.as_ref().map_or(0.0, presence::Presence::score);
    let audible = standings.first().and_then(|best| audibility(target, &contenders[best.contender]));
    let audible = audible.filter(|_| {
        scope.heard.as_ref().is_some_and(|heard| is_checked && sound_sources::can_miss(heard, target))
    });
    let score = audible.map_or(looks_it, |audible| looks_it.min(audible / (audible + AUDIBLE)));
    let is_there = context.threshold.is_none_or(|threshold| score >= threshold);
    verdict.presence = Some(verdict.presence.unwrap_or(0.0).max(score));
    let totals: Vec<_> = standings
        .iter()
        .map(|standing| json!({ "number": seen[standing.contender].candidate, "terms": standing.terms }))
        .collect();
    verdict.evidence.push(json!({ "target": target.to_string(), "presence": presence, "audible": audible, "standings": totals }));
    for standing in standings {
        let Crops { candidate, embeddings } = &seen[standing.contender];
        let (case, picked) = match (&standing.lost_on, is_there) {
            (Some(_), _) => ("lost", false),
            (None, true) => ("picked", true),
            (None, false) if score < looks_it => ("not_heard", false),
            (None, false) => ("not_it", false),
        };
        let reason = context.client.phrase("reasons", case, json!({ "on": standing.lost_on }))?;
        let label = if picked || contenders[standing.contender].kind >= 0.5 {
            &kind.name
        } else {
            kind.likeliest(&embeddings[0].1)
        };
        let judged =
            Judged { candidate: *candidate, label: label.to_owned(), picked, score: standing.fit, reason };
        verdict.judged.retain(|earlier| earlier.candidate != judged.candidate);
        verdict.judged.push(judged);
    }
    Ok(())
}

pub fn judge(
    context: &Context,
    candidates: &mut Candidates,
    model: &dyn Model,
    scope: &Scope,
) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    for target in scope.selector.0.clone() {
        judge_target(context, candidates, model, scope, &target, &mut verdict)?;
    }
    verdict.judged.sort_by_key(|judged| !judged.picked);
    Ok(verdict)
}
