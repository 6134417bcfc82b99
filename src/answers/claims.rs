//! How well what an answer says of a thing's way or place agrees with its track.

use crate::geometry::{Heading, Period, Trajectory, mean};
use crate::query::{Cue, Event, Landmarks, Rank, Selector, Test};

/// How near a `place`, in shares of the picture's width and height, is to the side that a `claim` names.
pub(super) fn nearness(claim: &Selector, place: [f32; 2]) -> Option<f32> {
    let off = |cue: &Cue| match cue.test {
        Test::Rank(Rank::Left) => Some((place[0] - 0.2).max(0.0)),
        Test::Rank(Rank::Right) => Some((0.8 - place[0]).max(0.0)),
        Test::Rank(Rank::Top) => Some((place[1] - 0.15).max(0.05)),
        Test::Rank(Rank::Bottom) => Some((0.85 - place[1]).max(0.05)),
        Test::Rank(Rank::Middle) => Some((place[0] - 0.5).abs()),
        _ => None,
    };
    mean(claim.cues().filter_map(off)).map(|off| 1.5 - 6.0 * off)
}

/// Above 0 where a `claim` holds of a `path` in a `period`. `None` where a track cannot tell.
pub(super) fn agreement(claim: &Selector, path: &Trajectory, period: Period) -> Option<f32> {
    let of_event = |cue: &Cue| Cue { period, ..cue.clone() }.agreement(path, &Landmarks::new());
    let points = path.during(period);
    let across = mean(points.iter().map(|point| point.centre.0))? / path.picture.width as f32;
    let down = mean(points.iter().map(|point| point.centre.1))? / path.picture.height as f32;
    mean(claim.cues().filter_map(of_event)).or_else(|| nearness(claim, [across, down]))
}

/// On level ground, what comes closer also goes down the picture.
pub(super) fn on_the_ground(claim: &Selector) -> Selector {
    let mut claim = claim.clone();
    for cue in claim.0.iter_mut().flat_map(|target| &mut target.cues) {
        match &mut cue.test {
            Test::Event(Event::Goes(heading @ Heading::Closer)) => *heading = Heading::Down,
            Test::Event(Event::Goes(heading @ Heading::Away)) => *heading = Heading::Up,
            _ => {}
        }
    }
    claim
}
