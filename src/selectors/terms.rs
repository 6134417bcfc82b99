//! What each cue counts for and against each candidate.
//!
//! No cue is a hard filter, since every measure is noisy. Each gives a penalty, on the scale of a log
//! probability, which a weight multiplies.

use super::facts::{CandidateFacts, Landmarks};
use super::language::{Count, Cue, Order, Rank, Relation, Sight, Target, Test};
use super::measure::{self, Series};
use super::sound;
use crate::calibration::terms::*;
use crate::calibration::weights;
use crate::geometry::{Period, Trajectory, highest, mean, sigmoid};

/// A weight of `calibration::weights`, with its name there.
type Weight = (&'static str, f32);

macro_rules! weight {
    ($name:ident) => {
        (stringify!($name), weights::$name)
    };
}

/// The name of the term for all the words together.
pub(super) const WHOLE_SENTENCE: &str = "the sentence as a whole";

/// Sound has no set to be fitted on.
const SOUND: Weight = ("sound", 1.0);

/// One reason's penalty for each candidate.
pub(super) struct Term {
    pub name: String,
    pub weight: Weight,
    pub penalties: Vec<f32>,
    /// It tells whether an object fits, not merely which of the fitting ones is meant.
    pub decides_fit: bool,
}

/// The terms of one target. The first is the kind's.
pub(super) struct Terms<'a> {
    candidates: &'a [CandidateFacts<'a>],
    landmarks: &'a Landmarks<'a>,
    pub all: Vec<Term>,
    /// How surely each candidate is one of those that the rankings compare.
    pub belongs: Vec<f32>,
    /// The cues that nothing could check.
    pub unchecked: Vec<String>,
}

fn sightings<'a>(cue: &Cue, candidate: &'a CandidateFacts) -> impl Iterator<Item = (f32, f32)> + 'a {
    let seen = cue.test.quoted().and_then(|words| candidate.sights.get(words));
    let (all, period) = (seen.map_or(&[][..], |seen| &seen.added), cue.period);
    all.iter().copied().filter(move |&(time_s, _)| candidate.path.is_during(time_s, period))
}

impl<'a> Terms<'a> {
    pub fn of(target: &Target, candidates: &'a [CandidateFacts], landmarks: &'a Landmarks) -> Self {
        let mut terms =
            Self { candidates, landmarks, all: Vec::new(), belongs: Vec::new(), unchecked: Vec::new() };
        terms.add("kind", weight!(KIND), true, |candidate| (candidate.kind + 0.003).ln());
        terms.add("kind", weight!(SORT), true, |candidate| {
            candidate.sort.map_or(0.0, |sort| (sort + DOUBT).ln())
        });
        let is_side = |cue: &Cue| cue.order.is_none() && side(cue, landmarks).is_some();
        // In "the nearest van on the left", the side only says among which vans to rank.
        let sides_filter = target.cues.iter().any(|cue| {
            !is_side(cue)
                && (cue.order.is_some()
                    || matches!(cue.test, Test::Rank(_) | Test::Relation(..) | Test::Sounds(Some(_))))
        });
        for cue in &target.cues {
            terms.filter(cue);
            if let Some(side) = side(cue, landmarks).filter(|_| is_side(cue)) {
                let least = if sides_filter || matches!(cue.test, Test::Relation(..)) { 0.05 } else { 0.15 };
                terms.add(cue, weight!(SIDE), true, |candidate| {
                    let offset = measure::rank(side, candidate.path, cue.period, &[]).mean().unwrap_or(0.0);
                    (least + (1.0 - least) * sigmoid(offset / 3.0 + 1.0)).ln()
                });
            }
        }
        // Rankings compare only the objects that passed the filters: "the leftmost red car".
        let (belongs, filters) = (terms.belonging(), terms.all.len());
        terms.belongs = belongs;
        for cue in target
            .cues
            .iter()
            .filter(|cue| !(sides_filter && is_side(cue) && matches!(cue.test, Test::Rank(_))))
        {
            terms.rank(cue, target.count);
        }
        let share = if terms.all.len() > filters { BESIDE_A_RANKING } else { 1.0 };
        terms.add("prominence", weight!(PROMINENCE), false, |candidate| share * candidate.path.prominence());
        terms.add(WHOLE_SENTENCE, weight!(GIST), false, |candidate| share * candidate.gist);
        terms
    }

    fn add(
        &mut self,
        name: impl ToString,
        weight: Weight,
        decides_fit: bool,
        penalty: impl Fn(&CandidateFacts) -> f32,
    ) {
        let penalties = self.candidates.iter().map(penalty).collect();
        self.all.push(Term { name: name.to_string(), weight, penalties, decides_fit });
    }

    /// Adds how far each candidate's `measure` is behind the best of those that belong, down to `-most`.
    fn add_lag(
        &mut self,
        cue: &Cue,
        weight: Weight,
        decides_fit: bool,
        most: f32,
        measure: impl Fn(&CandidateFacts) -> f32,
    ) {
        let belonging = self.candidates.iter().zip(self.belonging()).filter(|(_, belongs)| *belongs > 0.4);
        let best = highest(belonging.map(|(candidate, _)| measure(candidate)));
        self.add(cue, weight, decides_fit, |candidate| (measure(candidate) - best).clamp(-most, 0.0));
    }

    pub fn total(&self, candidate: usize, counts: impl Fn(&Term) -> bool) -> f32 {
        self.all
            .iter()
            .filter(|term| counts(term))
            .map(|term| term.weight.1 * term.penalties[candidate])
            .sum()
    }

    /// How surely each candidate is one of those that the terms so far describe.
    pub fn belonging(&self) -> Vec<f32> {
        let fits =
            Vec::from_iter((0..self.candidates.len()).map(|at| self.total(at, |term| term.decides_fit)));
        let (best, likeliest) =
            (highest(fits.iter().copied()), highest(self.candidates.iter().map(|candidate| candidate.kind)));
        // What is probably of another kind takes no place in a ranking, however well it fits otherwise.
        let belongs = |(fit, candidate): (&f32, &CandidateFacts)| {
            let is_one =
                sigmoid(SHARPNESS * ((candidate.kind + 0.003) / (likeliest + 0.003) / LEAST_KIND).ln());
            sigmoid(SHARPNESS * (fit - best + MARGIN)) * is_one
        };
        fits.iter().zip(self.candidates).map(belongs).collect()
    }

    /// The terms of a cue that holds or fails for each object by itself.
    fn filter(&mut self, cue: &Cue) {
        let (sign, either) = if cue.negated { (-1.0, 1.0) } else { (1.0, 0.0) };
        let holds = |probability: f32| (either + sign * probability + DOUBT).ln();
        match &cue.test {
            Test::Sight(sight, words) => {
                let weight = [weight!(LOOKS), weight!(DOING), weight!(WHERE)][*sight as usize];
                self.add_lag(cue, weight, true, MOST_LAG, |candidate| {
                    let logits = || sightings(cue, candidate).map(|(_, logits)| logits);
                    // An action need only happen once; looks last.
                    let seen = |usual: f32| {
                        if *sight == Sight::Doing { (usual + highest(logits())) / 2.0 } else { usual }
                    };
                    mean(logits()).map_or(-10.0, |usual| sign * seen(usual))
                });
                let of = |candidate: &CandidateFacts| {
                    candidate.sights.get(words.as_str()).cloned().unwrap_or_default()
                };
                self.add(cue, weight!(CONTRAST), true, |candidate| of(candidate).contrast.map_or(0.0, holds));
                if *sight == Sight::Doing {
                    self.add_lag(cue, weight!(ACTIVITY), false, 2.0, |candidate| {
                        let activity = (candidate.path.pace(cue.period) + 0.3).ln();
                        sign * if of(candidate).is_rest { -activity } else { activity }
                    });
                }
            }
            Test::Event(event) => {
                // A glimpse says little about how a thing moves, or that it does not.
                let strength = |CandidateFacts { path, .. }: &CandidateFacts| {
                    sign * (2.0 * path.coverage()).clamp(0.2, 1.0)
                        * measure::event(*event, path, cue.period).log_strength()
                };
                if cue.order.is_none() {
                    self.add_lag(cue, weight!(MOST), false, 2.0, strength);
                }
                self.add(cue, weight!(HAPPENS), true, |candidate| {
                    (0.08 + 0.92 * sigmoid(3.0 * strength(candidate))).ln()
                });
            }
            Test::Relation(Relation::OtherThan, name) => {
                self.add(cue, ("other than", 1.0), true, |candidate| {
                    (1.0 - candidate.named.get(name.as_str()).unwrap_or(&0.0) + 0.003).ln()
                })
            }
            test if test.is_heard() && self.candidates.iter().all(|candidate| candidate.sounds.is_some()) => {
                self.add(cue, SOUND, true, |candidate| (0.02 + 0.98 * sound::holds(cue, candidate)).ln());
                // Of two that sound, the one heard more is meant; of two that should not, the one heard less.
                let more = if cue.needs_sound() { 0.6 } else { -0.6 } * f32::from(!sound::is_ranking(cue));
                self.add(cue, SOUND, false, |candidate| more * sound::seconds(cue, candidate).ln_1p());
            }
            _ => {}
        }
    }

    /// The term of a cue that compares the candidates, if it is one.
    fn rank(&mut self, cue: &Cue, count: Count) {
        let candidates = self.candidates;
        let each =
            |measure: &dyn Fn(&CandidateFacts) -> Series| Vec::from_iter(candidates.iter().map(measure));
        let earliness = |candidate: &CandidateFacts, time_s: Option<f32>| {
            Series(
                time_s.map(|time_s| (0.0, -2.0 * time_s / candidate.path.interval_s())).into_iter().collect(),
            )
        };
        let (weight, series) = match &cue.test {
            Test::Rank(rank) => {
                let peers = Vec::from_iter(
                    candidates.iter().map(|candidate| candidate.path).zip(self.belongs.iter().copied()),
                );
                let weight = match rank {
                    Rank::Large | Rank::Small | Rank::Tall => weight!(SIZE),
                    Rank::Fast | Rank::Slow | Rank::Travels | Rank::Leads | Rank::Trails => weight!(PACE),
                    _ => weight!(PLACE),
                };
                (weight, each(&|candidate| measure::rank(*rank, candidate.path, cue.period, &peers)))
            }
            Test::Relation(Relation::OtherThan, _) => return,
            Test::Relation(relation, name) => {
                let Some(others) = self.landmarks.get(name.as_str()).filter(|others| !others.is_empty())
                else {
                    return self.unchecked.push(cue.to_string());
                };
                let measure =
                    |candidate: &CandidateFacts| relate(*relation, candidate.path, others, cue.period);
                if count == Count::All && cue.order.is_none() && !cue.negated {
                    // "The ones near it" may well be all of them, so they are not ranked.
                    return self.add_lag(cue, weight!(RELATION), true, MOST_LAG, |candidate| {
                        measure(candidate).mean().map_or(-1e3, |mean| mean / RELATION_STEPS)
                    });
                }
                (weight!(RELATION), each(&measure))
            }
            test if test.is_heard() && candidates.iter().any(|candidate| candidate.sounds.is_none()) => {
                return self.unchecked.push(cue.to_string());
            }
            test if test.is_heard() && sound::is_ranking(cue) => {
                (SOUND, each(&|candidate| sound::series(cue, candidate)))
            }
            _ if cue.order.is_none() || cue.negated => return,
            Test::Event(event) => {
                let begins =
                    |candidate: &CandidateFacts| measure::event(*event, candidate.path, cue.period).time_s;
                (weight!(ORDER), each(&|candidate| earliness(candidate, begins(candidate))))
            }
            Test::Sight(..) => {
                let all = || {
                    candidates
                        .iter()
                        .flat_map(|candidate| sightings(cue, candidate))
                        .map(|(_, logits)| logits)
                };
                let clear = (mean(all()).unwrap_or(0.0) + highest(all())) / 2.0;
                let begins =
                    |candidate| sightings(cue, candidate).find(|seen| seen.1 >= clear).map(|seen| seen.0);
                (
                    weight!(SEEN_ORDER),
                    Vec::from_iter(
                        candidates.iter().map(|candidate| earliness(candidate, begins(candidate))),
                    ),
                )
            }
            _ => return,
        };
        let penalties =
            (0..candidates.len()).map(|at| -A_PLACE * self.places_off(cue, count, &series, at)).collect();
        self.all.push(Term { name: cue.to_string(), weight, penalties, decides_fit: count == Count::All });
    }

    /// How far a candidate is from the place that a cue asks for, on a scale that flattens.
    fn places_off(&self, cue: &Cue, count: Count, series: &[Series], me: usize) -> f32 {
        if series[me].mean().is_none() {
            return 1.5;
        }
        let is_timed = matches!(cue.test, Test::Event(_) | Test::Sight(..)) || cue.test.is_heard();
        let is_a_line = matches!(cue.test, Test::Rank(Rank::Front | Rank::Leads));
        let reversed = (cue.order == Some(Order::Last) && (is_timed || is_a_line)) != cue.negated;
        let skipped = if let Some(Order::Nth(nth)) = cue.order { nth - 1 } else { 0 } as f32;
        let presence =
            |at: usize| self.candidates[at].path.share_of_picture() * self.candidates[at].path.in_view();
        let (mut ahead, mut rivals) = (0.0, 0.0);
        for rival in (0..series.len()).filter(|&rival| rival != me && series[rival].mean().is_some()) {
            let matters = self.belongs[rival] * (presence(rival) / presence(me) / BACKGROUND).min(1.0);
            let beats = series[rival].beats(&series[me]);
            ahead += matters * if reversed { 1.0 - beats } else { beats };
            rivals += matters;
        }
        let places = match count {
            Count::Exactly(count) => (count - 1) as f32,
            // "All but the leftmost" leaves out one; "the ones on the left" are the leftmost half.
            Count::All if cue.negated => (rivals - 1.0).max(0.0),
            Count::All => (rivals / 2.0).floor(),
        };
        (2.0 * (skipped - ahead).max(ahead - skipped - places).max(0.0)).ln_1p()
    }
}

/// A relation to whichever of the `others` it holds best for.
fn relate(relation: Relation, path: &Trajectory, others: &[&Trajectory], period: Period) -> Series {
    let measured = others
        .iter()
        .filter(|other| !std::ptr::eq(**other, path))
        .map(|other| measure::relation(relation, path, other, period));
    let strength = |series: &Series| series.mean().unwrap_or(f32::MIN);
    measured.max_by(|a, b| strength(a).total_cmp(&strength(b))).unwrap_or_default()
}

/// The side of the picture that a cue names. "Left of" something that was not found still hints at the left.
fn side(cue: &Cue, others: &Landmarks) -> Option<Rank> {
    let is_missing = |name: &String| others.get(name.as_str()).is_none_or(Vec::is_empty);
    match &cue.test {
        _ if cue.negated => None,
        Test::Rank(side @ (Rank::Left | Rank::Right | Rank::Top | Rank::Bottom)) => Some(*side),
        Test::Relation(Relation::LeftOf, name) if is_missing(name) => Some(Rank::Left),
        Test::Relation(Relation::RightOf, name) if is_missing(name) => Some(Rank::Right),
        _ => None,
    }
}
