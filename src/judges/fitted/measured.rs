//! Gathers a target's candidates and the things that its relations name, and measures them against its cues.

use std::collections::HashMap;

use super::inputs::{Contest, Evidence, Words};
use super::looks::{sightings, sort};
use super::scorer::{Choice, Scorer};
use crate::Result;
use crate::context::{Context, Scope};
use crate::ids::CandidateId;
use crate::instances::Instances;
use crate::judges::{Crops, sound_sources};
use crate::kinds::{Kind, Wanted};
use crate::query::{CandidateFacts, Count, Cue, Landmarks, Relation, Sight, Target, Test, audibility};

const CAMERA: &str = "camera";
/// Relations are followed this far: "the cup near the man behind the sofa" has two.
const MOST_DEPTH: usize = 2;

/// A target applied to its candidates.
pub struct Measured {
    pub kind: Kind,
    pub crops: Vec<Crops>,
    pub choice: Choice,
    /// The probability that the best makes the sound that it must, where it must and that could be checked.
    pub audible: Option<f32>,
}

pub struct Measurer<'a> {
    pub scorer: &'a Scorer,
    pub context: &'a Context,
    pub scope: &'a Scope<'a>,
}

/// How many crops of each candidate a target needs.
fn crops_for(target: &Target) -> usize {
    let needed = |cue: &Cue| match cue.test {
        Test::Sight(..) if cue.is_timed() => 6,
        Test::Sight(Sight::Doing, _) => 3,
        Test::Sight(..) => 2,
        _ => 1,
    };
    target.cues.iter().map(needed).max().unwrap_or(1)
}

impl Measurer<'_> {
    /// The target that a relation's `name`, such as "tallest tree", stands for.
    fn read(&self, name: &str) -> Result<Target> {
        let bare = Target { count: Count::Exactly(1), subject: name.to_owned(), cues: Vec::new() };
        if !name.contains(' ') {
            return Ok(bare);
        }
        Ok(self.context.read(&format!("the {name}"))?.0.swap_remove(0))
    }

    /// What can be measured of each of the `crops` by itself, and the cues about sound that went unchecked.
    fn facts<'a>(
        &self,
        table: &'a Instances,
        target: &'a Target,
        kind: &Kind,
        crops: &[Crops],
    ) -> Result<(Vec<CandidateFacts<'a>>, Vec<String>)> {
        let bare = |crops: &Crops| {
            let (path, kind) = (&table[crops.candidate].path, crops.likelihood(table, kind));
            CandidateFacts { path, kind, sights: HashMap::new(), named: HashMap::new(), sounds: None }
        };
        let mut facts = Vec::from_iter(crops.iter().map(bare));
        for cue in &target.cues {
            if let Test::Sight(sight, words) = &cue.test {
                let seen = sightings(self.context, table, kind, crops, *sight, words)?;
                facts
                    .iter_mut()
                    .zip(seen)
                    .for_each(|(one, seen)| one.sights.extend([(words.as_str(), seen)]));
            }
        }
        let Some(heard) = &self.scope.heard else { return Ok((facts, Vec::new())) };
        let (sounds, unheard) = sound_sources::attribute(self.context, table, heard, crops, &target.cues)?;
        facts.iter_mut().zip(sounds).for_each(|(one, sounds)| one.sounds = Some(sounds));
        Ok((facts, unheard))
    }

    /// What the model is told of some `words` and of each of the `crops`, beside the cues.
    fn evidence(
        &self,
        table: &Instances,
        kind: &Kind,
        crops: &[Crops],
        words: &str,
    ) -> Result<(Words, Vec<Evidence>)> {
        let sentence = self.context.kinds.describe(words)?;
        let one = |crops: &Crops| {
            let instance = &table[crops.candidate];
            Ok(Evidence {
                kind_log_odds: crops.mean(|crop| kind.log_odds(crop)),
                detected: kind.detected(&instance.labels),
                person: instance.labels.probability("person"),
                certainty: instance.labels.certainty(),
                confidence: instance.confidence,
                steadiness: instance.steadiness,
                is_located: instance.is_located,
                sentence: crops.mean(|crop| crop.logit(&sentence)),
                subject: crops.mean(|crop| crop.logit(&kind.embedding)),
                best_noun: crops.mean(|crop| kind.best_logit(crop)),
                sort: sort(self.context, kind, crops)?,
            })
        };
        let words = Words {
            embedding: self.context.sentences.embedding(words)?,
            is_listed: kind.is_listed(),
            has_label: kind.has_label(),
            is_person: kind.is_person(),
            is_anything: kind.is_anything(),
        };
        Ok((words, crops.iter().map(one).collect::<Result<_>>()?))
    }

    /// For each of the `crops`, the probability that it is what `name` stands for.
    fn is_named(&self, table: &Instances, name: &str, own: &Kind, crops: &[Crops]) -> Result<Vec<f32>> {
        let (target, mut named) = (self.read(name)?, vec![0.0; crops.len()]);
        let kind = self.context.kinds.kind(&target.subject)?;
        // In "louder than the other dog", all answer to the name, so it rules out none.
        if kind.name == own.name && target.cues.is_empty() {
            return Ok(named);
        }
        let (facts, _) = self.facts(table, &target, &kind, crops)?;
        let (words, mut evidence) = self.evidence(table, &kind, crops, name)?;
        evidence.iter_mut().for_each(|one| one.is_located = false);
        let landmarks = &Landmarks::new();
        let choice = self.scorer.choose(&Contest {
            target: &target,
            words: &words,
            facts: &facts,
            evidence: &evidence,
            landmarks,
        })?;
        choice.standings.iter().for_each(|one| named[one.position] = choice.presence * one.probability);
        Ok(named)
    }

    /// The candidates that a relation's `name` stands for. `depth` counts the relations that it lies within.
    fn landmarks(&self, table: &mut Instances, name: &str, depth: usize) -> Result<Vec<CandidateId>> {
        let mut target = self.read(name)?;
        if depth >= MOST_DEPTH || self.context.kinds.kind(&target.subject)?.is_scenery() {
            return Ok(Vec::new());
        }
        // "Next to a tree" is next to any; only a ranking singles one out.
        let singles_out =
            target.cues.iter().any(|cue| !matches!(cue.test, Test::Sight(..)) && !cue.test.is_heard());
        target.count = if singles_out { target.count } else { Count::All };
        let Measured { kind, crops, choice, .. } = self.measure(table, &target, name, &[], depth + 1)?;
        let picks = choice.standings.iter().filter(|one| one.picked).map(|one| &crops[one.position]);
        Ok(picks.filter(|one| one.likelihood(table, &kind) >= 0.2).map(|one| one.candidate).collect())
    }

    /// A target's kind, and the target without a cue that only names the whole which that kind is sought in.
    fn kind_of(&self, target: &Target) -> Result<(Kind, Target)> {
        let Some(whole) = target.whole() else {
            return Ok((sound_sources::kind(self.context, target)?, target.clone()));
        };
        let (whole, mut target) = (self.read(whole)?, target.clone());
        let kind = self.context.kinds.kind_within(&target.subject, &whole.subject)?;
        let names_no_sort = self.context.kinds.looks.of_subject(&whole.subject).is_none();
        if kind.is_part() && whole.cues.is_empty() && names_no_sort {
            target.cues.retain(|cue| !matches!(cue.test, Test::Relation(Relation::PartOf, _)));
        }
        Ok((kind, target))
    }

    /// Applies a target, whose `words` are also matched as a whole, to all of its kind but the `excluded`.
    pub fn measure(
        &self,
        table: &mut Instances,
        target: &Target,
        words: &str,
        excluded: &[CandidateId],
        depth: usize,
    ) -> Result<Measured> {
        let (Self { context, scope, .. }, (kind, target)) = (self, self.kind_of(target)?);
        let wanted = if depth > 0 { Wanted::Landmark } else { Wanted::of(target.count) };
        let mut found = if depth == 0 { scope.among.clone() } else { Vec::new() };
        if found.is_empty() {
            found = context.kinds.gather(table, &scope.windows, &kind, wanted)?;
            sound_sources::gather(context, table, scope, &kind, &mut found)?;
        }
        found.retain(|candidate| !excluded.contains(candidate));
        let crops = Crops::all(table, &found, if depth > 0 { 1 } else { crops_for(&target) })?;

        let (mut named, mut camera) = (Vec::new(), None);
        for cue in &target.cues {
            match &cue.test {
                Test::Relation(Relation::OtherThan, _) => {}
                Test::Relation(_, name) if name == CAMERA => camera = Some(table.camera(&scope.windows)?),
                // With a single candidate there is nothing for a relation to decide, unless it may rule that out.
                Test::Relation(_, name) if crops.len() > usize::from(!scope.is_literal) => {
                    named.push((name.as_str(), self.landmarks(table, name, depth)?))
                }
                _ => {}
            }
        }
        let paths = |found: Vec<CandidateId>| found.into_iter().map(|one| &table[one].path).collect();
        let mut landmarks: Landmarks = named.into_iter().map(|(name, found)| (name, paths(found))).collect();
        landmarks.extend(camera.iter().map(|camera| (CAMERA, vec![camera])));

        let (mut facts, unheard) = self.facts(table, &target, &kind, &crops)?;
        for cue in &target.cues {
            if let Test::Relation(Relation::OtherThan, name) = &cue.test {
                let named = self.is_named(table, name, &kind, &crops)?;
                facts
                    .iter_mut()
                    .zip(named)
                    .for_each(|(one, probability)| one.named.extend([(name.as_str(), probability)]));
            }
        }
        let (words, evidence) = self.evidence(table, &kind, &crops, words)?;
        let is_settled = |cue: &Cue| {
            let is_measured = facts.iter().all(|one| cue.agreement(one.path, &landmarks).is_some());
            scope.is_literal && depth == 0 && cue.order.is_none() && is_measured
        };
        let (settled, cues): (Vec<Cue>, Vec<Cue>) = target.cues.iter().cloned().partition(is_settled);
        let contest = Contest {
            target: &Target { cues, ..target.clone() },
            words: &words,
            facts: &facts,
            evidence: &evidence,
            landmarks: &landmarks,
        };
        let mut choice = self.scorer.choose(&contest)?;
        for standing in choice.standings.iter_mut().filter(|one| one.picked) {
            let fails = |cue: &&Cue| cue.agreement(facts[standing.position].path, &landmarks) < Some(0.0);
            standing.lost_on = settled.iter().find(fails).map(Cue::to_string);
            standing.picked = standing.lost_on.is_none();
        }
        let can_miss = unheard.is_empty()
            && scope.heard.as_ref().is_some_and(|heard| sound_sources::can_miss(heard, &target));
        let audible = choice
            .standings
            .first()
            .and_then(|best| audibility(&target, &facts[best.position]))
            .filter(|_| can_miss);
        choice.unchecked.extend(unheard);
        Ok(Measured { kind, crops, choice, audible })
    }
}
