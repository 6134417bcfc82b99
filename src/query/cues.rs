//! What a cue measures of each candidate. The judge says what that counts for.

use super::events::occurrence;
use super::facts::{CandidateFacts, Landmarks};
use super::measure::{self, Series};
use super::selector::{Cue, Event, Order, Rank, Relation, Sight, Test};
use super::sound;
use crate::geometry::{Period, Trajectory, highest, mean};

/// Cues whose measures are alike. In the order of `FAMILIES` in `tools/fit/judge_model.py`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Looks,
    Doing,
    Where,
    Side,
    Depth,
    Size,
    Pace,
    Moving,
    Heading,
    Event,
    Relation,
    OtherThan,
    Sound,
}

/// One cue's measures of one candidate. Each is neutral where the cue has none.
#[derive(Clone, Copy)]
pub struct Measures {
    /// Larger where the cue holds better, and around 0 where that is open.
    pub score: f32,
    /// The probability of a word such as a colour, against the others of its group.
    pub contrast: f32,
    /// The probability that the cue holds, where the measure is one.
    pub holds: f32,
    /// For a cue about the start or the end: the share of the video between that and the candidate's time in view.
    pub gap: f32,
}

pub struct MeasuredCue {
    pub family: Family,
    pub each: Vec<Measures>,
    /// Of a cue that ranks: for each candidate, how surely each other is ahead of it. `None` for one that has no rank.
    pub ranking: Option<Vec<Option<Vec<f32>>>>,
    /// How many should be ahead of the one that is meant.
    pub skipped: usize,
}

fn family(test: &Test) -> Family {
    match test {
        Test::Sight(Sight::Looks, _) => Family::Looks,
        Test::Sight(Sight::Doing, _) => Family::Doing,
        Test::Sight(Sight::Where, _) => Family::Where,
        Test::Rank(Rank::Left | Rank::Right | Rank::Top | Rank::Bottom) => Family::Side,
        Test::Rank(Rank::Middle | Rank::Front | Rank::Back) => Family::Depth,
        Test::Rank(Rank::Large | Rank::Small | Rank::Tall) => Family::Size,
        Test::Rank(_) => Family::Pace,
        Test::Event(Event::Moving | Event::Still) => Family::Moving,
        Test::Event(Event::Goes(_)) => Family::Heading,
        Test::Event(_) | Test::Relation(Relation::Passes, _) => Family::Event,
        Test::Relation(Relation::OtherThan, _) => Family::OtherThan,
        Test::Relation(..) => Family::Relation,
        Test::Sound(_) | Test::Says(_) | Test::Sounds(_) | Test::Silent => Family::Sound,
    }
}

/// What a cue's words add at each time of its period that the candidate was looked at, or else at the nearest.
fn sightings<'a>(cue: &Cue, candidate: &'a CandidateFacts) -> impl Iterator<Item = (f32, f32)> + 'a {
    let seen = cue.test.quoted().and_then(|words| candidate.sights.get(words));
    let (all, period) = (seen.map_or(&[][..], |seen| &seen.added), cue.period);
    let nearest = if period == Period::End { all.last() } else { all.first() };
    all.iter().filter(move |one| candidate.path.is_during(one.0, period) || Some(*one) == nearest).copied()
}

/// A `path` over its own time in view, and the share of the video by which that misses a `period`.
fn in_own_time(path: &Trajectory, period: Period) -> Option<(Trajectory, f32)> {
    let (from_s, to_s) = (path.points.first()?.time_s, path.points.last()?.time_s);
    let (start_s, end_s) = (path.times_s.first()?, path.times_s.last()?);
    let missed_s = match period {
        Period::Whole => return None,
        Period::Start => from_s - start_s,
        Period::End => end_s - to_s,
    };
    Some((path.between(from_s, to_s), missed_s / (end_s - start_s).max(1e-3)))
}

/// A relation to whichever of the `others` it holds best for.
fn relate(relation: Relation, path: &Trajectory, others: &[&Trajectory], period: Period) -> Series {
    let is_itself = |other: &Trajectory| {
        path.points.iter().all(|own| other.at(own.time_s).is_some_and(|theirs| theirs.rect == own.rect))
    };
    let measured = others
        .iter()
        .filter(|other| !is_itself(other))
        .map(|other| measure::relation(relation, path, other, period));
    let strength = |series: &Series| series.mean().unwrap_or(f32::MIN);
    measured.max_by(|a, b| strength(a).total_cmp(&strength(b))).unwrap_or_default()
}

/// What a cue ranks the candidates by, if it does.
fn series(cue: &Cue, candidates: &[CandidateFacts], landmarks: &Landmarks) -> Option<Vec<Series>> {
    let each = |measure: &dyn Fn(&CandidateFacts) -> Series| Some(candidates.iter().map(measure).collect());
    let earliness = |candidate: &CandidateFacts, time_s: Option<f32>| {
        Series(time_s.map(|time_s| (0.0, -2.0 * time_s / candidate.path.interval_s())).into_iter().collect())
    };
    match &cue.test {
        Test::Rank(rank) => {
            let peers = Vec::from_iter(candidates.iter().map(|candidate| (candidate.path, candidate.kind)));
            each(&|candidate| measure::rank(*rank, candidate.path, cue.period, &peers))
        }
        Test::Relation(Relation::OtherThan | Relation::Passes, _) => None,
        Test::Relation(relation, name) => {
            let others = landmarks.get(name.as_str())?;
            each(&|candidate| relate(*relation, candidate.path, others, cue.period))
        }
        test if test.is_heard() && sound::is_ranking(cue) => each(&|candidate| sound::series(cue, candidate)),
        _ if cue.order.is_none() || cue.negated => None,
        Test::Event(event) => {
            each(&|candidate| earliness(candidate, occurrence(*event, candidate.path, cue.period).time_s))
        }
        Test::Sight(..) => {
            let all = || {
                candidates.iter().flat_map(|candidate| sightings(cue, candidate)).map(|(_, logits)| logits)
            };
            let clear = (mean(all()).unwrap_or(0.0) + highest(all())) / 2.0;
            each(&|candidate| {
                earliness(
                    candidate,
                    sightings(cue, candidate).find(|seen| seen.1 >= clear).map(|seen| seen.0),
                )
            })
        }
        _ => None,
    }
}

fn measures(
    cue: &Cue,
    candidate: &CandidateFacts,
    landmarks: &Landmarks,
    series: Option<&Series>,
) -> Measures {
    let (sign, neutral) =
        (if cue.negated { -1.0 } else { 1.0 }, Measures { score: 0.0, contrast: 1.0, holds: 1.0, gap: 0.0 });
    match &cue.test {
        Test::Sight(sight, words) => {
            let logits = || sightings(cue, candidate).map(|(_, logits)| logits);
            // An action need only happen once; looks last.
            let seen =
                |usual: f32| if *sight == Sight::Doing { (usual + highest(logits())) / 2.0 } else { usual };
            let contrast = candidate.sights.get(words.as_str()).and_then(|seen| seen.contrast);
            Measures {
                score: mean(logits()).map_or(f32::MIN, |usual| sign * seen(usual)),
                contrast: contrast.map_or(1.0, |holds| if cue.negated { 1.0 - holds } else { holds }),
                ..neutral
            }
        }
        Test::Event(_) | Test::Relation(Relation::Passes, _) => {
            // A glimpse says little about how a thing moves, or that it does not.
            let seen = (2.0 * candidate.path.coverage()).min(1.0);
            Measures { score: seen * cue.agreement(candidate.path, landmarks).unwrap_or(0.0), ..neutral }
        }
        Test::Relation(Relation::OtherThan, name) => {
            Measures { holds: 1.0 - candidate.named.get(name.as_str()).unwrap_or(&0.0), ..neutral }
        }
        // A series counts in steps that can just be told apart.
        Test::Rank(_) | Test::Relation(..) => Measures {
            score: series.and_then(Series::mean).map_or(f32::MIN, |mean| sign * mean / 10.0),
            ..neutral
        },
        _ => {
            // Of two that sound, the one heard more is meant; of two that should not, the one heard less.
            let more = if cue.needs_sound() { 1.0 } else { -1.0 } * f32::from(!sound::is_ranking(cue));
            Measures {
                score: more * sound::seconds(cue, candidate).ln_1p(),
                holds: sound::holds(cue, candidate),
                ..neutral
            }
        }
    }
}

impl Cue {
    /// The name of the other thing that it needs to be measured.
    fn landmark(&self) -> Option<&str> {
        match &self.test {
            Test::Relation(relation, name) if *relation != Relation::OtherThan => Some(name),
            _ => None,
        }
    }

    /// Above 0 where it holds of an object, whatever its rivals do. `None` if tracks do not settle it.
    pub fn agreement(&self, path: &Trajectory, landmarks: &Landmarks) -> Option<f32> {
        let agreement = match &self.test {
            // Only what moves can be said not to stop.
            Test::Event(Event::Stops) if self.negated => {
                let [stops, still] =
                    [Event::Stops, Event::Still].map(|event| occurrence(event, path, self.period));
                stops.log_strength().max(still.log_strength())
            }
            Test::Event(event) => occurrence(*event, path, self.period).log_strength(),
            Test::Relation(Relation::Passes, name) => {
                let each = landmarks.get(name.as_str())?.iter().map(|other| measure::passing(path, other));
                each.reduce(f32::max)?.clamp(-3.0, 3.0)
            }
            _ => return None,
        };
        Some(if self.negated { -agreement } else { agreement })
    }

    /// `None` where nothing can check it: its sound was not listened for, or the thing that it names was not found.
    ///
    /// In "comes in from the right", the start is the object's own. So a period is taken from each candidate's time in
    /// view, and the judge is told how far that lies from the video's.
    pub fn measure(&self, candidates: &[CandidateFacts], landmarks: &Landmarks) -> Option<MeasuredCue> {
        let is_own = !self.test.is_heard()
            && !matches!(self.test, Test::Event(Event::Enters | Event::Leaves))
            && family(&self.test) != Family::Pace;
        let own = Vec::from_iter(
            candidates.iter().map(|one| in_own_time(one.path, self.period).filter(|_| is_own)),
        );
        let candidates = Vec::from_iter(candidates.iter().zip(&own).map(|(one, own)| CandidateFacts {
            path: own.as_ref().map_or(one.path, |(path, _)| path),
            ..one.clone()
        }));
        let mut measured = self.measure_as_given(&candidates, landmarks)?;
        for (measures, own) in measured.each.iter_mut().zip(&own) {
            measures.gap = own.as_ref().map_or(0.0, |(_, gap)| *gap);
        }
        Some(measured)
    }

    fn measure_as_given(&self, candidates: &[CandidateFacts], landmarks: &Landmarks) -> Option<MeasuredCue> {
        let family = family(&self.test);
        let is_found = |name: &str| landmarks.get(name).is_some_and(|others| !others.is_empty());
        let is_unheard =
            family == Family::Sound && candidates.iter().any(|candidate| candidate.sounds.is_none());
        if is_unheard || self.landmark().is_some_and(|name| !is_found(name)) {
            return None;
        }
        let series = series(self, candidates, landmarks);
        let is_timed = matches!(self.test, Test::Event(_) | Test::Sight(..)) || self.test.is_heard();
        let is_a_line = matches!(self.test, Test::Rank(Rank::Front | Rank::Leads));
        let is_reversed = (self.order == Some(Order::Last) && (is_timed || is_a_line)) != self.negated;
        let ahead_of = |own: &Series, all: &[Series]| {
            let ahead = |rival: &Series| match rival.mean() {
                Some(_) if !std::ptr::eq(rival, own) => {
                    if is_reversed {
                        own.beats(rival)
                    } else {
                        rival.beats(own)
                    }
                }
                _ => 0.0,
            };
            own.mean().map(|_| all.iter().map(ahead).collect())
        };
        let each = candidates.iter().enumerate();
        Some(MeasuredCue {
            family,
            each: each
                .map(|(at, candidate)| {
                    measures(self, candidate, landmarks, series.as_ref().map(|all| &all[at]))
                })
                .collect(),
            ranking: series.as_ref().map(|all| all.iter().map(|own| ahead_of(own, all)).collect()),
            skipped: if let Some(Order::Nth(nth)) = self.order { nth - 1 } else { 0 },
        })
    }
}
