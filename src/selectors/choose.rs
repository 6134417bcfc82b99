//! Adds up a target's terms, picks the candidates that it means, and says how clear that choice is.

use std::collections::BTreeMap;

use serde::Serialize;

use super::facts::{CandidateFacts, Landmarks};
use super::failures::tenable;
use super::language::{Count, Target};
use super::terms::{Terms, WHOLE_SENTENCE};
use crate::calibration::choose::*;
use crate::calibration::terms::BACKGROUND;
use crate::geometry::{highest, log_sum_exp, sigmoid};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Standing {
    /// The candidate's position in the list given.
    #[serde(skip)]
    pub position: usize,
    pub picked: bool,
    /// That it is meant, if any of them is.
    pub probability: f32,
    /// The sum of its `terms`, which decides.
    pub total: f32,
    pub terms: Vec<(String, f32)>,
    /// Its penalties before they are weighed, by the name of their weight.
    pub penalties: BTreeMap<&'static str, f32>,
    /// What cost it most against the last pick: a cue as written, `kind` or `prominence`.
    #[serde(skip)]
    pub lost_on: Option<String>,
}

pub struct Choice {
    /// The picks, and then the nearest misses.
    pub standings: Vec<Standing>,
    /// The probability that just these picks are meant, if any are.
    pub certainty: f32,
    /// The cue that the likely candidates' tracks fail most plainly, and the probability that it holds all the same.
    pub weakest: Option<(String, f32)>,
    /// The cues that nothing could check.
    pub unchecked: Vec<String>,
}

impl Choice {
    /// The probability that whichever is meant, a single pick or its runner-up, passes a check that each `passes` so.
    pub fn passing(&self, passes: [f32; 2]) -> f32 {
        let [pick, rival] = [0, 1].map(|place| self.standings[place].probability);
        (pick * passes[0] + rival * passes[1]) / (pick + rival)
    }

    /// Chooses between those two again, in the light of that check of a `cue`, or else of the whole sentence.
    pub fn revise(&mut self, cue: Option<&str>, passes: [f32; 2]) {
        let (name, usual) = (cue.unwrap_or(WHOLE_SENTENCE), self.passing(passes));
        for (one, passes) in self.standings.iter_mut().zip(passes) {
            let gain = (passes / usual).max(f32::MIN_POSITIVE);
            (one.probability, one.total) = (one.probability * gain, one.total + gain.ln());
            one.terms.iter_mut().filter(|(own, _)| own == name).for_each(|(_, term)| *term += gain.ln());
        }
        if self.standings[1].probability > self.standings[0].probability {
            self.standings.swap(0, 1);
            (self.standings[0].picked, self.standings[0].lost_on) = (true, None);
            (self.standings[1].picked, self.standings[1].lost_on) = (false, Some(name.to_owned()));
        }
        self.certainty = self.standings[0].probability;
    }
}

fn standing(terms: &Terms, position: usize) -> Standing {
    let (mut named, mut penalties) = (Vec::<(String, f32)>::new(), BTreeMap::new());
    for term in &terms.all {
        *penalties.entry(term.weight.0).or_default() += term.penalties[position];
        if named.iter().all(|(name, _)| *name != term.name) {
            named.push((term.name.clone(), terms.total(position, |other| other.name == term.name)));
        }
    }
    let total = terms.total(position, |_| true);
    Standing { position, picked: false, probability: 0.0, total, terms: named, penalties, lost_on: None }
}

pub fn choose(target: &Target, candidates: &[CandidateFacts], landmarks: &Landmarks) -> Choice {
    let terms = Terms::of(target, candidates, landmarks);
    let mut all = Vec::from_iter((0..candidates.len()).map(|position| standing(&terms, position)));
    all.sort_by(|a, b| b.total.total_cmp(&a.total));
    let Some(best) = all.first().map(|best| &candidates[best.position]) else {
        return Choice { standings: all, certainty: 1.0, weakest: None, unchecked: terms.unchecked };
    };
    let (totals, belongs) =
        (Vec::from_iter(all.iter().map(|one| one.total - all[0].total)), terms.belonging());
    // However well a man fits the rest, he is none of "the women".
    let likeliest = highest(candidates.iter().filter_map(|one| one.sort));
    let of_the_sort = |one: &CandidateFacts| {
        one.sort.map_or(1.0, |sort| (sort / (OF_THE_SORT * likeliest).max(1e-6)).min(1.0))
    };
    for (place, one) in all.iter_mut().enumerate() {
        let candidate = &candidates[one.position];
        (one.probability, one.picked) = match target.count {
            Count::Exactly(count) => {
                // A pick stands against all that are not picked; another against the last pick as well.
                let rivals = totals
                    .iter()
                    .enumerate()
                    .filter(|(other, _)| *other != place && other + usize::from(place >= count) >= count);
                let lead = totals[place] - log_sum_exp(rivals.map(|(_, total)| *total));
                // Finding fewer than were asked for is better than making up the number with another kind of thing.
                (sigmoid(lead), place < count && candidate.kind >= LEAST_KIND * best.kind)
            }
            Count::All => {
                let size = candidate.path.share_of_picture() / best.path.share_of_picture();
                let probability = if place == 0 {
                    belongs[one.position].max(0.9)
                } else {
                    belongs[one.position] * (size / BACKGROUND / 2.0).min(1.0) * of_the_sort(candidate)
                };
                (probability, probability >= 0.5)
            }
        };
    }
    all.sort_by_key(|one| !one.picked);
    let picks = all.iter().filter(|one| one.picked).count();
    let last_pick = all[picks.max(1) - 1].terms.clone();
    for one in all.iter_mut().skip(picks) {
        let costs = one.terms.iter().zip(&last_pick).map(|((name, own), (_, theirs))| (name, theirs - own));
        one.lost_on = costs.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(name, _)| name.clone());
    }
    let certainty = match target.count {
        Count::Exactly(count) if picks < count => TOO_FEW * all[0].probability,
        Count::Exactly(_) => all[picks - 1].probability,
        // One doubtful member matters less the more there are.
        Count::All => (-all.iter().map(|one| one.probability.min(1.0 - one.probability)).sum::<f32>()
            / picks as f32)
            .exp(),
    };
    let peers = terms.belongs.iter().zip(candidates).map(|(belongs, one)| belongs.max(0.5 * one.kind)).sum();
    // A cue fails only if it fails for whichever of them is meant.
    let contenders = if target.count == Count::All { &all[..1] } else { &all[..] };
    let holds = |cue| {
        let own =
            contenders.iter().map(|one| one.probability * tenable(cue, &candidates[one.position], peers));
        own.sum::<f32>() / contenders.iter().map(|one| one.probability).sum::<f32>()
    };
    let each = target.cues.iter().map(|cue| (cue.to_string(), holds(cue)));
    Choice {
        weakest: each.min_by(|a, b| a.1.total_cmp(&b.1)),
        standings: all,
        certainty,
        unchecked: terms.unchecked,
    }
}
