//! Applies a target's cues to the objects that might be it.
//!
//! No cue is a hard filter, since every measure is noisy. Each adds a penalty, on the scale of a log
//! probability, so a clear cue outweighs a doubtful one and the largest penalty says why an object lost.

use std::collections::HashMap;

use super::facts::CandidateFacts;
use super::language::{Count, Cue, Order, Rank, Relation, Sight, Target, Test};
use super::measure::{self, Series};
use super::sound;
use crate::calibration::choose::*;
use crate::geometry::{Trajectory, highest, mean, sigmoid};

#[derive(Clone, Debug, PartialEq)]
pub struct Standing {
    /// The contender's position in the list given.
    pub contender: usize,
    pub picked: bool,
    /// From 0 to 1: how well the kind and the cues fit, whatever its rivals do.
    pub fit: f32,
    /// Each reason with its penalty; their sum decides.
    pub terms: Vec<(String, f32)>,
    /// What cost it most against the last pick: a cue as written, `kind` or `prominence`.
    pub lost_on: Option<String>,
}

/// One reason's penalty for each contender.
struct Term {
    name: String,
    penalties: Vec<f32>,
    /// It tells whether an object fits, not merely which of the fitting ones is meant.
    decides_fit: bool,
}

/// Standings, best first, and the cues that nothing could check. `others` holds the things that relations name.
pub fn choose<'t>(
    target: &'t Target,
    contenders: &[CandidateFacts],
    others: &HashMap<&str, Vec<&Trajectory>>,
) -> (Vec<Standing>, Vec<&'t Cue>) {
    let each = |name: &str, decides_fit, penalty: &dyn Fn(&CandidateFacts) -> f32| Term {
        name: name.to_owned(),
        penalties: contenders.iter().map(penalty).collect(),
        decides_fit,
    };
    let mut terms = vec![each("kind", true, &|contender| (contender.kind + 0.003).ln())];
    let is_side = |cue: &Cue| cue.order.is_none() && side(cue, others).is_some();
    // In "the nearest van on the left", the side only says among which vans to rank.
    let sides_filter = target.cues.iter().any(|cue| {
        !is_side(cue)
            && (cue.order.is_some()
                || matches!(cue.test, Test::Rank(_) | Test::Relation(..) | Test::Sounds(Some(_))))
    });
    for cue in &target.cues {
        terms.extend(filter(cue, contenders, &belonging(&terms)));
        if let Test::Relation(Relation::OtherThan, name) = &cue.test {
            let named = others.get(name.as_str()).map_or(&[][..], Vec::as_slice);
            let is_named =
                |contender: &CandidateFacts| named.iter().any(|other| std::ptr::eq(*other, contender.path));
            // Where all answer to the name, as in "louder than the other dog", it rules out none.
            if !contenders.iter().all(is_named) {
                terms.push(each(&cue.to_string(), true, &|contender| {
                    -2.0 * A_PLACE * f32::from(is_named(contender))
                }));
            }
        }
        if let Some(side) = side(cue, others).filter(|_| is_side(cue)) {
            let offset = |contender: &CandidateFacts| {
                measure::rank(side, contender.path, cue.period, &[]).mean().unwrap_or(0.0)
            };
            let least = if sides_filter || matches!(cue.test, Test::Relation(..)) { 0.05 } else { 0.15 };
            terms.push(each(&cue.to_string(), true, &|contender| {
                (least + (1.0 - least) * sigmoid(offset(contender) / 3.0 + 1.0)).ln()
            }));
        }
    }

    // Rankings compare only the objects that passed the filters: "the leftmost red car".
    let (belongs, mut unchecked, mut ranked) = (belonging(&terms), Vec::new(), false);
    for cue in
        target.cues.iter().filter(|cue| !(sides_filter && is_side(cue) && matches!(cue.test, Test::Rank(_))))
    {
        match series(cue, contenders, &belongs, others) {
            Judged::Ranked(series) => {
                terms.push(ranking(cue, target.count, contenders, &belongs, &series));
                ranked = true;
            }
            Judged::Filtered => {}
            Judged::Unchecked => unchecked.push(cue),
        }
    }
    let weight = if ranked { 0.5 } else { 1.0 };
    terms.push(each("prominence", false, &|contender| weight * contender.path.prominence()));
    terms.push(each("the sentence as a whole", false, &|contender| 0.12 * weight * contender.gist));
    (standings(target.count, contenders, &terms), unchecked)
}

/// The side of the picture that a cue names. "Left of" something that was not found still hints at the left.
fn side(cue: &Cue, others: &HashMap<&str, Vec<&Trajectory>>) -> Option<Rank> {
    let is_missing = |name: &String| others.get(name.as_str()).is_none_or(Vec::is_empty);
    match &cue.test {
        _ if cue.negated => None,
        Test::Rank(side @ (Rank::Left | Rank::Right)) => Some(*side),
        Test::Relation(Relation::LeftOf, name) if is_missing(name) => Some(Rank::Left),
        Test::Relation(Relation::RightOf, name) if is_missing(name) => Some(Rank::Right),
        _ => None,
    }
}

fn total(terms: &[Term], contender: usize, counts: impl Fn(&Term) -> bool) -> f32 {
    terms.iter().filter(|term| counts(term)).map(|term| term.penalties[contender]).sum()
}

/// How surely each contender is one of those that the terms so far describe.
fn belonging(terms: &[Term]) -> Vec<f32> {
    let fits: Vec<f32> =
        (0..terms[0].penalties.len()).map(|at| total(terms, at, |term| term.decides_fit)).collect();
    let best = highest(fits.iter().copied());
    // What is probably of another kind takes no place in a ranking, however well it fits otherwise.
    let (kinds, likeliest) = (&terms[0].penalties, highest(terms[0].penalties.iter().copied()));
    let belongs = |(fit, kind): (&f32, &f32)| {
        sigmoid(2.5 * (fit - best + PLURAL_MARGIN)) * (3.0 * (kind - likeliest).exp()).min(1.0).powi(2)
    };
    fits.iter().zip(kinds).map(belongs).collect()
}

fn sightings<'a>(cue: &Cue, contender: &'a CandidateFacts) -> impl Iterator<Item = (f32, f32)> + 'a {
    let all = cue.test.quoted().and_then(|words| contender.sights.get(words)).map_or(&[][..], Vec::as_slice);
    let period = cue.period;
    all.iter().copied().filter(move |&(time_s, _)| contender.path.is_during(time_s, period))
}

/// The terms of a cue that holds or fails for each object by itself.
fn filter(cue: &Cue, contenders: &[CandidateFacts], belongs: &[f32]) -> Vec<Term> {
    let sign = if cue.negated { -1.0 } else { 1.0 };
    let term = |decides_fit, penalties| Term { name: cue.to_string(), penalties, decides_fit };
    let best_of_kind =
        |values: &[f32]| highest(values.iter().zip(belongs).filter(|(_, b)| **b > 0.4).map(|(v, _)| *v));
    match cue.test {
        Test::Sight(sight, _) => {
            let seen = |contender| {
                let logits = || sightings(cue, contender).map(|(_, logits)| logits);
                let usual = mean(logits())?;
                // An action need only happen once; looks last.
                Some(sign * if sight == Sight::Doing { (usual + highest(logits())) / 2.0 } else { usual })
            };
            let seen: Vec<f32> =
                contenders.iter().map(|contender| seen(contender).unwrap_or(-10.0)).collect();
            let trust = match sight {
                Sight::Looks => 0.9,
                Sight::Doing => 0.5,
                Sight::Where => 0.2,
            };
            let best = best_of_kind(&seen);
            vec![term(true, seen.iter().map(|logits| (trust * (logits - best)).clamp(-4.0, 0.0)).collect())]
        }
        Test::Event(event) => {
            // A glimpse says little about how a thing moves, or that it does not.
            let trust = |path: &Trajectory| (2.0 * path.coverage()).clamp(0.2, 1.0);
            let strength = |CandidateFacts { path, .. }: &CandidateFacts| {
                sign * trust(path) * measure::event(event, path, cue.period).log_strength()
            };
            let strengths: Vec<f32> = contenders.iter().map(strength).collect();
            let holds =
                strengths.iter().map(|strength| (0.08 + 0.92 * sigmoid(3.0 * strength)).ln()).collect();
            let (best, weight) = (best_of_kind(&strengths), if cue.order.is_some() { 0.1 } else { 0.8 });
            let most = strengths.iter().map(|strength| weight * (strength - best).clamp(-2.0, 0.0)).collect();
            vec![term(true, holds), term(false, most)]
        }
        _ if cue.test.is_heard() && contenders.iter().all(|contender| contender.sounds.is_some()) => {
            let holds = contenders.iter().map(|contender| (0.02 + 0.98 * sound::holds(cue, contender)).ln());
            // Of two that sound, the one heard more is meant; of two that should not, the one heard less.
            let weight = if sound::is_ranking(cue) {
                0.0
            } else if cue.needs_sound() {
                0.6
            } else {
                -0.6
            };
            let most = contenders.iter().map(|contender| weight * sound::seconds(cue, contender).ln_1p());
            vec![term(true, holds.collect()), term(false, most.collect())]
        }
        _ => Vec::new(),
    }
}

enum Judged {
    Ranked(Vec<Series>),
    Filtered,
    Unchecked,
}

fn series(
    cue: &Cue,
    contenders: &[CandidateFacts],
    belongs: &[f32],
    others: &HashMap<&str, Vec<&Trajectory>>,
) -> Judged {
    let each = |measure: &dyn Fn(&CandidateFacts) -> Series| {
        Judged::Ranked(contenders.iter().map(measure).collect())
    };
    let earliness = |contender: &CandidateFacts, time_s: Option<f32>| {
        Series(time_s.map(|time_s| (0.0, -2.0 * time_s / contender.path.interval_s())).into_iter().collect())
    };
    match &cue.test {
        Test::Rank(rank) => {
            let peers: Vec<_> =
                contenders.iter().map(|contender| contender.path).zip(belongs.iter().copied()).collect();
            each(&|contender| measure::rank(*rank, contender.path, cue.period, &peers))
        }
        Test::Relation(Relation::OtherThan, _) => Judged::Filtered,
        Test::Relation(relation, name) => match others.get(name.as_str()).filter(|others| !others.is_empty())
        {
            None => Judged::Unchecked,
            Some(others) => each(&|contender| {
                let others = others.iter().filter(|other| !std::ptr::eq(**other, contender.path));
                let measured =
                    others.map(|other| measure::relation(*relation, contender.path, other, cue.period));
                let strength = |series: &Series| series.mean().unwrap_or(f32::MIN);
                measured.max_by(|a, b| strength(a).total_cmp(&strength(b))).unwrap_or_default()
            }),
        },
        Test::Sound(_) | Test::Says(_) | Test::Sounds(_) | Test::Silent => {
            if contenders.iter().any(|contender| contender.sounds.is_none()) {
                Judged::Unchecked
            } else if sound::is_ranking(cue) {
                each(&|contender| sound::series(cue, contender))
            } else {
                Judged::Filtered
            }
        }
        _ if cue.order.is_none() || cue.negated => Judged::Filtered,
        Test::Event(event) => {
            each(&|contender| earliness(contender, measure::event(*event, contender.path, cue.period).time_s))
        }
        Test::Sight(..) => {
            let all = || {
                contenders.iter().flat_map(|contender| sightings(cue, contender)).map(|(_, logits)| logits)
            };
            let clear = (mean(all()).unwrap_or(0.0) + highest(all())) / 2.0;
            each(&|contender| {
                earliness(
                    contender,
                    sightings(cue, contender).find(|seen| seen.1 >= clear).map(|seen| seen.0),
                )
            })
        }
    }
}

fn ranking(
    cue: &Cue,
    count: Count,
    contenders: &[CandidateFacts],
    belongs: &[f32],
    series: &[Series],
) -> Term {
    let is_timed = matches!(cue.test, Test::Event(_) | Test::Sight(..)) || cue.test.is_heard();
    let reversed =
        (cue.order == Some(Order::Last) && (is_timed || cue.test == Test::Rank(Rank::Front))) != cue.negated;
    let skipped = if let Some(Order::Nth(nth)) = cue.order { nth - 1 } else { 0 } as f32;
    let presence = |at: usize| contenders[at].path.share_of_picture() * contenders[at].path.in_view();
    let penalty = |me: usize| {
        if series[me].mean().is_none() {
            return -1.5 * A_PLACE;
        }
        let (mut ahead, mut rivals) = (0.0, 0.0);
        for rival in (0..contenders.len()).filter(|&rival| rival != me && series[rival].mean().is_some()) {
            let size = presence(rival) / presence(me);
            let (matters, beats) =
                (belongs[rival] * (size / BACKGROUND).min(1.0), series[rival].beats(&series[me]));
            ahead += matters * if reversed { 1.0 - beats } else { beats };
            rivals += matters;
        }
        let places = match count {
            Count::Exactly(count) => (count - 1) as f32,
            // "The ones on the left" are the leftmost half; "the ones near it" may well be all of them.
            Count::All if matches!(cue.test, Test::Relation(..)) => rivals,
            Count::All => (rivals / 2.0).floor(),
        };
        let off = (skipped - ahead).max(ahead - skipped - places).max(0.0);
        -A_PLACE * (2.0 * off).ln_1p()
    };
    Term {
        name: cue.to_string(),
        penalties: (0..contenders.len()).map(penalty).collect(),
        decides_fit: count == Count::All,
    }
}

fn standings(count: Count, contenders: &[CandidateFacts], terms: &[Term]) -> Vec<Standing> {
    let fit = |at: usize| total(terms, at, |term| term.decides_fit);
    let score = |at: usize| total(terms, at, |_| true);
    let mut order: Vec<usize> = (0..contenders.len()).collect();
    order.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
    let Some(&best) = order.first() else { return Vec::new() };
    let size = |at: usize| contenders[at].path.share_of_picture();
    let is_picked = |place: usize, at: usize| match count {
        // Finding fewer than were asked for is better than making up the number with another kind of thing.
        Count::Exactly(count) => place < count && contenders[at].kind >= 0.05 * contenders[best].kind,
        Count::All => fit(at) >= fit(best) - PLURAL_MARGIN && size(at) >= BACKGROUND * size(best),
    };
    let last_pick =
        order.iter().enumerate().rfind(|&(place, &at)| is_picked(place, at)).map_or(best, |(_, &at)| at);
    let standing = |(place, &at): (usize, &usize)| {
        let cost = |term: &&Term| term.penalties[last_pick] - term.penalties[at];
        let picked = is_picked(place, at);
        let costliest = terms.iter().max_by(|a, b| cost(a).total_cmp(&cost(b))).filter(|_| !picked);
        Standing {
            contender: at,
            picked,
            fit: fit(at).exp().min(1.0),
            terms: terms.iter().map(|term| (term.name.clone(), term.penalties[at])).collect(),
            lost_on: costliest.map(|term| term.name.clone()),
        }
    };
    order.iter().enumerate().map(standing).collect()
}
