//! Choosing without a strong model: the selector is applied to what was measured of each candidate.

use std::collections::HashMap;

use serde_json::json;

use super::presence::Likeness;
use super::{Judged, Scope, Verdict, presence, sources};
use crate::Result;
use crate::agent::Failure;
use crate::geometry::{Trajectory, mean};
use crate::llm::LanguageModel;
use crate::perception::{Embedding, Kind, Sample};
use crate::selectors::{Contender, Heard, SOUNDING, Target, Test, audibility, choose};
use crate::tools::Workspace;

/// How many moments each candidate is looked at: more when it matters when something is seen.
const LOOKS: usize = 3;
const TIMED_LOOKS: usize = 8;
/// A thing that a relation names must be at least this likely to be what it is called.
const LANDMARK: f32 = 0.2;
/// A target that makes its sound with this probability is as likely present as absent.
const AUDIBLE: f32 = 0.15;

/// A candidate with its embeddings at some moments.
pub struct Seen {
    pub candidate: usize,
    pub looks: Vec<(Sample, Embedding)>,
}

impl Seen {
    pub fn of(work: &Workspace, candidate: usize, looks: usize) -> Result<Self> {
        Ok(Self { candidate, looks: work.candidates.looks(candidate, looks)? })
    }

    pub fn mean(&self, measure: impl Fn(&Embedding) -> f32) -> f32 {
        mean(self.looks.iter().map(|(_, look)| measure(look))).unwrap_or(0.0)
    }
}

fn gather(work: &mut Workspace, scope: &Scope, kind: &Kind, looks: usize) -> Result<Vec<Seen>> {
    let mut found = work.candidates.gather(&scope.windows, kind)?;
    sources::gather(work, scope, kind, &mut found)?;
    found.into_iter().map(|candidate| Seen::of(work, candidate, looks)).collect()
}

pub fn log_odds(work: &Workspace, kind: &Kind, seen: &Seen) -> Result<f32> {
    work.candidates.log_odds(seen.candidate, kind, seen.mean(|look| kind.log_odds(look)))
}

pub fn likelihood(work: &Workspace, kind: &Kind, seen: &Seen) -> Result<f32> {
    Ok(work.candidates.likelihood(seen.candidate, kind, log_odds(work, kind, seen)?))
}

/// The candidates that a relation's `name` stands for: those of its kind that suit its words about best.
fn landmarks(work: &mut Workspace, scope: &Scope, name: &str) -> Result<Vec<usize>> {
    let source = name.strip_prefix(SOUNDING);
    let kind = work.context.perception.kind(source.unwrap_or(name))?;
    if kind.is_scenery() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for seen in gather(work, scope, &kind, 1)? {
        if likelihood(work, &kind, &seen)? >= LANDMARK {
            found.push(seen);
        }
    }
    if let Some(heard) = scope.heard.as_ref().filter(|_| source.is_some()) {
        let sounds = sources::attribute(work, heard, &found, &[])?.0;
        let own = found.iter().zip(sounds).filter(|(_, sounds)| sounds.iter().any(Heard::is_its_own));
        return Ok(own.map(|(seen, _)| seen.candidate).collect());
    }
    let suits = |seen: &Seen| seen.mean(|look| look.logit(&kind.embedding));
    let best = crate::geometry::highest(found.iter().map(suits));
    Ok(found.iter().filter(|seen| suits(seen) >= best - 1.5).map(|seen| seen.candidate).collect())
}

fn contender<'t>(
    work: &Workspace,
    target: &'t Target,
    kind: &Kind,
    seen: &Seen,
    path: &'t Trajectory,
    sounds: Option<Vec<Heard>>,
) -> Result<Contender<'t>> {
    let context = work.context;
    let added = |look: &Embedding, words: &Embedding| look.logit(words) - look.logit(&kind.embedding);
    let mut sights = HashMap::new();
    for cue in &target.cues {
        if let Test::Sight(_, words) = &cue.test {
            let described = context.perception.describe(&context.qualified(&kind.name, words))?;
            sights.insert(
                words.as_str(),
                seen.looks
                    .iter()
                    .map(|(sample, look)| {
                        (context.video.time_s(sample.frame) as f32, added(look, &described))
                    })
                    .collect(),
            );
        }
    }
    let whole = context.perception.describe(if work.selector.0.len() == 1 {
        context.sentence
    } else {
        &kind.name
    })?;
    Ok(Contender {
        path,
        kind: likelihood(work, kind, seen)?,
        gist: seen.mean(|look| look.logit(&whole)),
        sights,
        sounds,
    })
}

async fn judge_target(
    work: &mut Workspace<'_>,
    model: &dyn LanguageModel,
    scope: &Scope,
    target: &Target,
    verdict: &mut Verdict,
) -> Result<(), Failure> {
    let (context, kind) = (work.context, sources::kind(work, target)?);
    let is_timed = target.cues.iter().any(|cue| matches!(cue.test, Test::Sight(..)) && cue.is_timed());
    let looks = if is_timed { TIMED_LOOKS } else { LOOKS };
    let mut seen = gather(work, scope, &kind, looks)?;
    let taken = verdict.picks();
    seen.retain(|seen| !scope.ruled_out.contains(&seen.candidate) && !taken.contains(&seen.candidate));
    let mut named = Vec::new();
    for cue in &target.cues {
        if let Test::Relation(_, name) = &cue.test {
            named.push((name.as_str(), landmarks(work, scope, name)?));
        }
    }

    let paths: Vec<&Trajectory> = work.candidates.all.iter().map(|candidate| &candidate.path).collect();
    let others =
        named.into_iter().map(|(name, found)| (name, found.iter().map(|&at| paths[at]).collect())).collect();
    let heard =
        scope.heard.as_ref().map(|heard| sources::attribute(work, heard, &seen, &target.cues)).transpose()?;
    verdict.unchecked.extend(heard.iter().flat_map(|(_, unchecked)| unchecked.clone()));
    let is_checked = heard.as_ref().is_some_and(|(_, unchecked)| unchecked.is_empty());
    let mut sounds = heard.into_iter().flat_map(|(sounds, _)| sounds);
    let mut contenders = seen
        .iter()
        .map(|seen| contender(work, target, &kind, seen, paths[seen.candidate], sounds.next()))
        .collect::<Result<Vec<_>>>()?;
    // A scrap that happens to move as described must not win, and then make the target absent for being a scrap.
    let is_one: Vec<bool> = seen
        .iter()
        .map(|seen| Ok(Likeness::of(work, &kind, seen)?.log_odds() > 0.0))
        .collect::<Result<_>>()?;
    let (mut standings, unchecked) = choose(target, &contenders, &others);
    if standings.first().is_some_and(|best| !is_one[best.contender]) && is_one.contains(&true) {
        let scraps = contenders.iter_mut().zip(&is_one).filter(|(_, is_one)| !**is_one);
        scraps.for_each(|(scrap, _)| scrap.kind = 0.0);
        standings = choose(target, &contenders, &others).0;
    }
    verdict.unchecked.extend(unchecked.iter().map(ToString::to_string));

    let presence = match standings.first() {
        Some(best) => Some(presence::weigh(work, model, target, &kind, &seen[best.contender]).await?),
        None => None,
    };
    let looks_it = presence.as_ref().map_or(0.0, presence::Evidence::score);
    let audible = standings.first().and_then(|best| audibility(target, &contenders[best.contender]));
    let audible = audible
        .filter(|_| scope.heard.as_ref().is_some_and(|heard| is_checked && sources::can_miss(heard, target)));
    let score = audible.map_or(looks_it, |audible| looks_it.min(audible / (audible + AUDIBLE)));
    let is_there = context.threshold.is_none_or(|threshold| score >= threshold);
    verdict.presence = Some(verdict.presence.unwrap_or(0.0).max(score));
    let totals: Vec<_> = standings
        .iter()
        .map(|standing| json!({ "number": seen[standing.contender].candidate + 1, "terms": standing.terms }))
        .collect();
    verdict.evidence.push(json!({ "target": target.to_string(), "presence": presence, "audible": audible, "standings": totals }));
    for standing in standings {
        let Seen { candidate, looks } = &seen[standing.contender];
        let (case, picked) = match (&standing.lost_on, is_there) {
            (Some(_), _) => ("lost", false),
            (None, true) => ("picked", true),
            (None, false) if score < looks_it => ("not_heard", false),
            (None, false) => ("not_it", false),
        };
        let reason = context.counsel.phrase("reasons", case, json!({ "on": standing.lost_on }))?;
        let label = if picked || contenders[standing.contender].kind >= 0.5 {
            &kind.name
        } else {
            kind.likeliest(&looks[0].1)
        };
        let judged =
            Judged { candidate: *candidate, label: label.to_owned(), picked, score: standing.fit, reason };
        verdict.judged.retain(|earlier| earlier.candidate != judged.candidate);
        verdict.judged.push(judged);
    }
    Ok(())
}

pub async fn judge(
    work: &mut Workspace<'_>,
    model: &dyn LanguageModel,
    scope: &Scope,
) -> Result<Verdict, Failure> {
    let mut verdict = Verdict::default();
    for target in work.selector.0.clone() {
        judge_target(work, model, scope, &target, &mut verdict).await?;
    }
    verdict.judged.sort_by_key(|judged| !judged.picked);
    Ok(verdict)
}
