//! Gathers a target's candidates and the things that its relations name, and measures them against its cues.

use std::collections::HashMap;

use super::looks::Views;
use crate::Result;
use crate::calibration::measured::*;
use crate::geometry::{Trajectory, highest};
use crate::grounding::crops::Crops;
use crate::grounding::verdict::Scope;
use crate::grounding::{Context, sound_sources};
use crate::ids::CandidateId;
use crate::perception::{Candidates, Kind};
use crate::selectors::{
    CandidateFacts, Choice, Count, Heard, Landmarks, Relation, Sight, Target, Test, audibility, choose,
};

const CAMERA: &str = "camera";

/// A target applied to its candidates.
pub struct Measured {
    pub kind: Kind,
    pub crops: Vec<Crops>,
    /// For each of them, the probability that it is of the kind.
    pub likelihoods: Vec<f32>,
    pub choice: Choice,
    /// The probability that the best makes the sound that it must, where it must and that could be checked.
    pub audible: Option<f32>,
}

/// The target that a relation's `name`, such as "tallest tree", stands for.
fn read(context: &Context, name: &str) -> Result<Target> {
    let bare = Target { count: Count::Exactly(1), subject: name.to_owned(), cues: Vec::new() };
    if !name.contains(' ') {
        return Ok(bare);
    }
    Ok(context.reader.read(&format!("the {name}"))?.swap_remove(0).selector.0.swap_remove(0))
}

fn facts<'a>(
    context: &Context,
    candidates: &'a Candidates,
    target: &'a Target,
    kind: &Kind,
    crops: &[Crops],
    whole: &str,
) -> Result<Vec<CandidateFacts<'a>>> {
    let likelihoods =
        crops.iter().map(|crops| crops.likelihood(candidates, kind)).collect::<Result<Vec<_>>>()?;
    let (least, whole) =
        (WORTH_A_LOOK * highest(likelihoods.iter().copied()), context.kinds.describe(whole)?);
    let one = |(crops, likelihood): (&Crops, f32)| {
        let (mut views, mut sights) = (Views::new(context, candidates, kind, crops), HashMap::new());
        for cue in &target.cues {
            if let Test::Sight(sight, words) = &cue.test {
                let is_isolated = *sight == Sight::Looks && likelihood >= least;
                let sight = if is_isolated || *sight != Sight::Looks { *sight } else { Sight::Where };
                sights.insert(words.as_str(), views.sighting(sight, words, cue.is_timed())?);
            }
        }
        let sort = if likelihood >= least {
            views.sort(&target.subject)?
        } else {
            context.kinds.looks.of_subject(&target.subject).map(|_| 0.0)
        };
        let (path, gist) = (&candidates[crops.candidate].path, crops.mean(|crop| crop.logit(&whole)));
        Ok(CandidateFacts { path, kind: likelihood, sort, gist, sights, named: HashMap::new(), sounds: None })
    };
    crops.iter().zip(likelihoods).map(one).collect()
}

/// For each of the `crops`, the probability that it is what `name` stands for.
fn is_named(
    context: &Context,
    candidates: &Candidates,
    scope: &Scope,
    name: &str,
    own: &Kind,
    crops: &[Crops],
) -> Result<Vec<f32>> {
    let target = read(context, name)?;
    let kind = context.kinds.kind(&target.subject)?;
    // In "louder than the other dog", all answer to the name, so it rules out none.
    if kind.name == own.name && target.cues.is_empty() {
        return Ok(vec![0.0; crops.len()]);
    }
    let mut facts = facts(context, candidates, &target, &kind, crops, name)?;
    if let Some(heard) = scope.heard.as_ref().filter(|_| target.cues.iter().any(|cue| cue.test.is_heard())) {
        let sounds = sound_sources::attribute(context, candidates, heard, crops, &target.cues)?.0;
        facts.iter_mut().zip(sounds).for_each(|(one, sounds)| one.sounds = Some(sounds));
    }
    let mut named = Vec::from_iter(facts.iter().map(|one| one.kind * one.sort.unwrap_or(1.0)));
    // The sentence takes for granted that the thing is there, so the likeliest is likelier still.
    let best = highest(named.iter().copied()).max(GRANTED);
    named.iter_mut().for_each(|probability| *probability /= best);
    if !target.cues.is_empty() {
        for one in choose(&target, &facts, &Landmarks::new()).standings {
            named[one.position] = named[one.position].sqrt() * one.probability;
        }
    }
    Ok(named)
}

/// The candidates that a relation's `name` stands for. `depth` counts the relations that it lies within.
fn landmarks(
    context: &Context,
    candidates: &mut Candidates,
    scope: &Scope,
    name: &str,
    depth: usize,
) -> Result<Vec<CandidateId>> {
    let mut target = read(context, name)?;
    if depth >= MOST_DEPTH || context.kinds.kind(&target.subject)?.is_scenery() {
        return Ok(Vec::new());
    }
    // "Next to a tree" is next to any; only a ranking singles one out.
    let singles_out =
        target.cues.iter().any(|cue| !matches!(cue.test, Test::Sight(..)) && !cue.test.is_heard());
    target.count = if singles_out { target.count } else { Count::All };
    let Measured { crops, likelihoods, choice, .. } =
        measure(context, candidates, scope, (&target, name), &[], depth + 1)?;
    let picks = choice.standings.iter().filter(|one| one.picked && likelihoods[one.position] >= LANDMARK);
    Ok(picks.map(|one| crops[one.position].candidate).collect())
}

/// Applies a target, whose `words` are also matched as a whole, to all of its kind but the `excluded`.
pub fn measure(
    context: &Context,
    candidates: &mut Candidates,
    scope: &Scope,
    (target, words): (&Target, &str),
    excluded: &[CandidateId],
    depth: usize,
) -> Result<Measured> {
    let kind = match target.whole() {
        Some(whole) => context.kinds.kind_within(&target.subject, &read(context, whole)?.subject)?,
        None => sound_sources::kind(context, target)?,
    };
    let mut found = candidates.gather(&scope.windows, &kind)?;
    sound_sources::gather(context, candidates, scope, &kind, &mut found)?;
    found.retain(|candidate| !excluded.contains(candidate));
    let count = target.cues.iter().fold(if depth > 0 { 1 } else { CROPS }, |count, cue| match cue.test {
        Test::Sight(..) if cue.is_timed() => TIMED_CROPS,
        Test::Sight(Sight::Doing, _) => count.max(ACTION_CROPS),
        _ => count,
    });
    let crops = found.iter().map(|&one| Crops::of(candidates, one, count)).collect::<Result<Vec<_>>>()?;

    let (mut named, mut others, mut camera) = (Vec::new(), Vec::new(), None::<Trajectory>);
    for cue in &target.cues {
        match &cue.test {
            Test::Relation(Relation::OtherThan, name) => {
                others.push((name.as_str(), is_named(context, candidates, scope, name, &kind, &crops)?))
            }
            Test::Relation(_, name) if name == CAMERA => {
                let mut spans = context.clip.windows();
                spans.retain(|span| {
                    scope.windows.iter().any(|&window| candidates.windows[window].frames[0] == span.start)
                });
                let paths =
                    spans.into_iter().map(|span| candidates.camera(span)).collect::<Result<Vec<_>>>()?;
                let times_s = paths.iter().flat_map(|path| path.times_s.clone()).collect();
                camera = paths
                    .first()
                    .map(|first| Trajectory::joined(first.picture, times_s, &Vec::from_iter(&paths)));
            }
            // With a single candidate there is nothing for a relation to decide.
            Test::Relation(_, name) if crops.len() > 1 => {
                named.push((name.as_str(), landmarks(context, candidates, scope, name, depth)?))
            }
            _ => {}
        }
    }
    let mut landmarks: Landmarks = named
        .into_iter()
        .map(|(name, found)| (name, found.iter().map(|&one| &candidates[one].path).collect()))
        .collect();
    landmarks.extend(camera.iter().map(|camera| (CAMERA, vec![camera])));

    let mut facts = facts(context, candidates, target, &kind, &crops, words)?;
    for (name, probabilities) in others {
        facts
            .iter_mut()
            .zip(probabilities)
            .for_each(|(one, probability)| one.named.extend([(name, probability)]));
    }
    let mut unheard = Vec::new();
    if let Some(heard) = &scope.heard {
        let sounds: Vec<Vec<Heard>>;
        (sounds, unheard) = sound_sources::attribute(context, candidates, heard, &crops, &target.cues)?;
        facts.iter_mut().zip(sounds).for_each(|(one, sounds)| one.sounds = Some(sounds));
    }
    let (likelihoods, mut choice) =
        (facts.iter().map(|one| one.kind).collect(), choose(target, &facts, &landmarks));
    // A scrap that happens to move as described must not win, and then make the target absent for being a scrap.
    let is_one = crops
        .iter()
        .map(|crops| Ok(crops.presence_log_odds(candidates, &kind)? > 0.0))
        .collect::<Result<Vec<_>>>()?;
    if choice.standings.first().is_some_and(|best| !is_one[best.position]) && is_one.contains(&true) {
        facts.iter_mut().zip(is_one).filter(|(_, is_one)| !is_one).for_each(|(scrap, _)| scrap.kind = 0.0);
        choice = choose(target, &facts, &landmarks);
    }
    let can_miss = unheard.is_empty()
        && scope.heard.as_ref().is_some_and(|heard| sound_sources::can_miss(heard, target));
    let audible = choice
        .standings
        .first()
        .and_then(|best| audibility(target, &facts[best.position]))
        .filter(|_| can_miss);
    choice.unchecked.extend(unheard);
    Ok(Measured { kind, crops, likelihoods, choice, audible })
}
