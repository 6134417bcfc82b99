//! Choosing without a strong model: the selector is applied to what was measured of each candidate.

use std::collections::HashMap;

use serde_json::json;

use super::{Judged, Scope, Verdict, presence};
use crate::Result;
use crate::agent::Failure;
use crate::geometry::{Trajectory, mean};
use crate::llm::LanguageModel;
use crate::perception::{Embedding, Kind};
use crate::selectors::{Contender, Count, Target, Test, choose};
use crate::tools::Workspace;

const MOST_CANDIDATES: usize = 10;
const MOST_OF_A_CROWD: usize = 16;
const MOST_LANDMARKS: usize = 3;
/// How many moments each candidate is looked at: more when it matters when something is seen.
const LOOKS: usize = 3;
const TIMED_LOOKS: usize = 8;
/// A thing that a relation names must be at least this likely to be what it is called.
const LANDMARK: f32 = 0.2;

/// A candidate with its embeddings at some moments.
pub struct Seen {
    pub candidate: usize,
    pub looks: Vec<(usize, Embedding)>,
}

impl Seen {
    pub fn mean(&self, measure: impl Fn(&Embedding) -> f32) -> f32 {
        mean(self.looks.iter().map(|(_, look)| measure(look))).unwrap_or(0.0)
    }
}

fn gather(
    work: &mut Workspace,
    scope: &Scope,
    kind: &Kind,
    wanted: &str,
    most: usize,
    looks: usize,
) -> Result<Vec<Seen>> {
    let found = work.survey.gather(&scope.places, kind, &work.context.perception.describe(wanted)?, most)?;
    found
        .into_iter()
        .map(|candidate| Ok(Seen { candidate, looks: work.survey.looks(candidate, looks)? }))
        .collect()
}

fn likelihood(work: &Workspace, kind: &Kind, seen: &Seen) -> f32 {
    work.survey.likelihood(seen.candidate, kind, seen.mean(|look| kind.log_odds(look)))
}

/// The candidates that a relation's `name` stands for: those of its kind that suit its words about best.
fn landmarks(work: &mut Workspace, scope: &Scope, name: &str) -> Result<Vec<usize>> {
    let kind = work.context.perception.kind(name)?;
    if kind.is_scenery() {
        return Ok(Vec::new());
    }
    let mut found = gather(work, scope, &kind, &kind.name, MOST_LANDMARKS, 1)?;
    found.retain(|seen| likelihood(work, &kind, seen) >= LANDMARK);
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
) -> Result<Contender<'t>> {
    let (context, times_s) = (work.context, &path.times_s);
    let added = |look: &Embedding, words: &Embedding| look.logit(words) - look.logit(&kind.embedding);
    let mut sights = HashMap::new();
    for cue in &target.cues {
        if let Test::Sight(_, words) = &cue.test {
            let described = context.perception.describe(&context.qualified(&kind.name, words))?;
            sights.insert(
                words.as_str(),
                seen.looks.iter().map(|(moment, look)| (times_s[*moment], added(look, &described))).collect(),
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
        kind: likelihood(work, kind, seen),
        gist: seen.mean(|look| look.logit(&whole)),
        sights,
    })
}

async fn judge_target(
    work: &mut Workspace<'_>,
    model: &dyn LanguageModel,
    scope: &Scope,
    target: &Target,
    verdict: &mut Verdict,
) -> Result<(), Failure> {
    let (context, kind) = (work.context, work.context.perception.kind(&target.subject)?);
    let most = match target.count {
        Count::Exactly(count) => MOST_CANDIDATES.max(count),
        Count::All => MOST_OF_A_CROWD,
    };
    let is_timed = target.cues.iter().any(|cue| matches!(cue.test, Test::Sight(..)) && cue.is_timed());
    let looks = if is_timed { TIMED_LOOKS } else { LOOKS };
    let mut seen = gather(work, scope, &kind, &context.portrayal(&kind.name, target), most, looks)?;
    let taken = verdict.picks();
    seen.retain(|seen| !scope.ruled_out.contains(&seen.candidate) && !taken.contains(&seen.candidate));
    let mut named = Vec::new();
    for cue in &target.cues {
        if let Test::Relation(_, name) = &cue.test {
            named.push((name.as_str(), landmarks(work, scope, name)?));
        }
    }

    let paths = work.survey.trajectories()?;
    let others =
        named.into_iter().map(|(name, found)| (name, found.iter().map(|&at| &paths[at]).collect())).collect();
    let contenders = seen
        .iter()
        .map(|seen| contender(work, target, &kind, seen, &paths[seen.candidate]))
        .collect::<Result<Vec<_>>>()?;
    let (standings, unchecked) = choose(target, &contenders, &others);
    verdict.unchecked.extend(unchecked.iter().map(ToString::to_string));

    let presence = match standings.first() {
        Some(best) => Some(presence::weigh(work, model, target, &kind, &seen[best.contender]).await?),
        None => None,
    };
    let score = presence.as_ref().map_or(0.0, presence::Evidence::score);
    let is_there = context.threshold.is_none_or(|threshold| score >= threshold);
    verdict.presence = Some(verdict.presence.unwrap_or(0.0).max(score));
    let totals: Vec<_> = standings
        .iter()
        .map(|standing| json!({ "number": seen[standing.contender].candidate + 1, "terms": standing.terms }))
        .collect();
    verdict.evidence.push(json!({ "target": target.to_string(), "presence": presence, "standings": totals }));
    for standing in standings {
        let Seen { candidate, looks } = &seen[standing.contender];
        let (case, picked) = match (&standing.lost_on, is_there) {
            (Some(_), _) => ("lost", false),
            (None, true) => ("picked", true),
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
