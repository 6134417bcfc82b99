//! Cues that a track plainly fails. A cue that is merely not seen to hold is none of them.

use super::facts::CandidateFacts;
use super::language::{Cue, Event, Order, Relation, Test};
use super::measure;
use crate::calibration::failures::*;
use crate::geometry::{Heading, Period, Trajectory, sigmoid};

/// How many times over a movement is contradicted; under 1, it is not.
fn contradiction(event: Event, negated: bool, path: &Trajectory, period: Period) -> f32 {
    let strength = |event| measure::event(event, path, period).strength;
    let stays = || strength(Event::Still) / STAYS;
    match (event, negated) {
        (Event::Still, false) | (Event::Moving, true) => strength(Event::Moving) / MOVES,
        (Event::Goes(Heading::Left | Heading::Right), true) => strength(event) / MOVES,
        (Event::Still, true) => stays(),
        (_, true) | (Event::Enters | Event::Leaves | Event::Followed | Event::Stops, _) => 0.0,
        (Event::Goes(way @ (Heading::Left | Heading::Right)), _) => {
            let opposite =
                strength(Event::Goes(if way == Heading::Left { Heading::Right } else { Heading::Left }));
            stays().max(opposite / MOVES).min(1.0 / (STAYS * strength(event)).max(1e-3))
        }
        _ => stays().min(1.0 / strength(event).max(1e-3)),
    }
}

/// The probability that a cue is not plainly false of a `candidate`, of whose sort there are `peers`.
pub(super) fn tenable(cue: &Cue, candidate: &CandidateFacts, peers: f32) -> f32 {
    let enough = match cue.order {
        Some(Order::Nth(nth)) if nth > 1 && !cue.negated => {
            sigmoid(2.0 * SHARPNESS * (peers - nth as f32 + 0.8))
        }
        _ => 1.0,
    };
    let holds = match &cue.test {
        Test::Event(event) if candidate.path.coverage() >= LEAST_COVERAGE => sigmoid(
            -SHARPNESS * contradiction(*event, cue.negated, candidate.path, cue.period).max(1e-3).ln(),
        ),
        Test::Relation(Relation::OtherThan, name) => {
            1.0 - candidate.named.get(name.as_str()).map_or(0.0, |is| is.powi(4))
        }
        _ => 1.0,
    };
    enough.min(holds)
}
