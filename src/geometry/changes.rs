//! When an object comes, goes, stops or changes its posture: each time that it does, with how clearly.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::trajectory::edges_touched;
use super::{Heading, Period, TrackPoint, Trajectory, median};
use crate::calibration::changes::*;
use crate::calibration::motion::A_MOVE;

/// What a track can show of its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// It is in the picture.
    Shown,
    Enters,
    Leaves,
    /// It is in the picture, and gets somewhere.
    Passes,
    Starts,
    Stops,
    /// It keeps its place.
    Waits,
    /// It topples, or drops.
    Falls,
    /// It sits, kneels or lies down.
    Lowers,
    Rises,
    Jumps,
    Turns,
    Lifted,
    /// It is put down.
    Placed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Episode {
    pub from_s: f32,
    pub to_s: f32,
    /// 1 is just enough to say that it happened.
    pub strength: f32,
}

/// One unbroken stay in the picture.
struct Stay {
    path: Trajectory,
    from_s: f32,
    to_s: f32,
    /// Whether it begins, and ends, with its shot.
    is_cut: [bool; 2],
    usual_area: f32,
}

/// Those that overlap become one: as strong as the strongest, and as brief as any that is nearly so.
fn merged(mut all: Vec<Episode>) -> Vec<Episode> {
    all.retain(|one| one.strength >= FAINTEST);
    all.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    let mut kept: Vec<Episode> = Vec::new();
    for one in all {
        match kept.iter_mut().find(|other| other.from_s <= one.to_s && one.from_s <= other.to_s) {
            Some(other)
                if one.strength >= AS_STRONG * other.strength
                    && one.to_s - one.from_s < other.to_s - other.from_s =>
            {
                (other.from_s, other.to_s) = (one.from_s, one.to_s)
            }
            Some(_) => {}
            None => kept.push(one),
        }
    }
    kept
}

impl Stay {
    fn whole(&self, strength: f32) -> Episode {
        Episode { from_s: self.from_s, to_s: self.to_s, strength }
    }

    /// Its arrival, or with `end` 1 its departure.
    fn crossing(&self, end: usize) -> Episode {
        let mut points = Vec::from_iter(&self.path.points);
        if end == 1 {
            points.reverse();
        }
        let (edge, edge_s) = (points[0], [self.from_s, self.to_s][end]);
        let inside = points.iter().skip(1).find(|point| !point.clipped).unwrap_or(&points[points.len() - 1]);
        let inside_s = inside.time_s.clamp(edge_s - CROSSING_S, edge_s + CROSSING_S);
        let shown = edge.area / points.iter().map(|point| point.area).fold(1.0, f32::max);
        let strength = match (self.is_cut[end], edge.clipped) {
            (false, true) => PLAIN,
            // Through a door or behind something, or merely lost by the tracker.
            (false, false) => MID_PICTURE,
            (true, true) => 2.0 * (1.0 - shown).powi(2),
            (true, false) => 0.0,
        };
        Episode { from_s: edge_s.min(inside_s), to_s: edge_s.max(inside_s), strength }
    }

    /// Each time that it comes to rest, or with `sets_off` the reverse. With a `heading`, only along that.
    fn halts(&self, sets_off: bool, heading: Option<Heading>) -> Vec<Episode> {
        let (path, mut points) = (&self.path, Vec::from_iter(&self.path.points));
        if sets_off {
            points.reverse();
        }
        let least_s =
            REST_S.min(REST_SHARE * (self.to_s - self.from_s)).max(2.0 * path.interval_s().min(0.25));
        let (mut all, mut at) = (Vec::new(), 1);
        while at < points.len() {
            let (here, since_s) = (points[at], |other: &TrackPoint| (other.time_s - points[at].time_s).abs());
            let rest = points[at..].iter().take_while(|later| path.apart(here, later) < AT_REST).count();
            let rested = since_s(points[at + rest - 1]) / least_s;
            let came = |from: &TrackPoint| match heading {
                Some(heading) => {
                    (path.along(heading, here) - path.along(heading, from))
                        * if sets_off { -1.0 } else { 1.0 }
                }
                None => path.apart(from, here),
            };
            let before = points[..at].iter().rev().enumerate();
            let before = before.take_while(|(back, from)| *back == 0 || since_s(from) <= APPROACH_S);
            let moved = before.map(|(_, from)| came(from) / A_MOVE).fold(0.0, f32::max);
            let times = [points[at - 1].time_s, points[(at + 1).min(at + rest - 1)].time_s];
            let (from_s, to_s) = (times[0].min(times[1]), times[0].max(times[1]));
            all.push(Episode { from_s, to_s, strength: rested.min(moved).min(PLAIN) });
            at += if rested >= 1.0 { rest } else { 1 };
        }
        all
    }

    /// Each stretch in which it keeps its place.
    fn rests(&self) -> Vec<Episode> {
        let (points, mut all, mut at) = (&self.path.points, Vec::new(), 0);
        while let Some(here) = points.get(at) {
            let rest =
                points[at..].iter().take_while(|later| self.path.apart(here, later) < A_MOVE).count().max(1);
            let (from_s, to_s) = (here.time_s, points[at + rest - 1].time_s);
            all.push(Episode { from_s, to_s, strength: ((to_s - from_s) / WAIT_S).min(PLAIN) });
            at += if to_s - from_s >= WAIT_S { rest } else { 1 };
        }
        all.retain(|one| one.strength >= 1.0);
        all
    }

    /// The share of its height by which its top sinks from `high` to `low`, without its having gone further away.
    fn sinking(&self, high: &TrackPoint, low: &TrackPoint) -> f32 {
        let top = |point: &TrackPoint| point.travelled.1 + point.rect.y1 - point.centre.1;
        let ([.., high_feet], [.., low_head, low_feet]) =
            (edges_touched(high.rect, self.path.picture), edges_touched(low.rect, self.path.picture));
        let (sunk, narrowed) =
            ((top(low) - top(high)) / high.rect.height(), (low.rect.width() / high.rect.width()).min(1.0));
        // What slides over the picture's edge shrinks as well.
        let is_crossing = [0, 1].map(|end| self.crossing(end)).iter().any(|crossing| {
            crossing.strength >= 1.0 && (crossing.from_s..=crossing.to_s).contains(&low.time_s)
        });
        let shrunk = 1.0 - low.rect.height() / high.rect.height() / narrowed;
        // So does what goes behind something.
        let is_hidden = high.area < WHOLE * self.usual_area || low.area < WHOLE * self.usual_area;
        match low_head || is_hidden || (is_crossing && low.clipped) {
            true => 0.0,
            false => sunk.min(shrunk) * if high_feet || low_feet { CUT_OFF } else { 1.0 },
        }
    }

    /// A `measure` of every two points that are at most `within_s` apart, or next to each other.
    fn pairs(&self, within_s: f32, measure: impl Fn(&TrackPoint, &TrackPoint) -> f32) -> Vec<Episode> {
        let (points, mut all) = (&self.path.points, Vec::new());
        for (at, from) in points.iter().enumerate() {
            let later = points[at + 1..].iter().enumerate();
            for (_, to) in later.take_while(|(steps, to)| *steps == 0 || to.time_s - from.time_s <= within_s)
            {
                all.push(Episode { from_s: from.time_s, to_s: to.time_s, strength: measure(from, to) });
            }
        }
        all
    }

    fn episodes(&self, change: Change, is_person: bool) -> Vec<Episode> {
        let path = &self.path;
        let around = |time_s: f32, strength: f32| Episode {
            from_s: (time_s - AROUND_S).max(self.from_s),
            to_s: (time_s + AROUND_S).min(self.to_s),
            strength,
        };
        match change {
            Change::Shown => vec![self.whole(PLAIN)],
            Change::Enters => vec![self.crossing(0)],
            Change::Leaves => vec![self.crossing(1)],
            Change::Passes => vec![self.whole(path.moving(Period::Whole).strength)],
            Change::Starts => self.halts(true, None),
            Change::Stops => self.halts(false, None),
            Change::Waits => self.rests(),
            Change::Lifted => self.halts(true, Some(Heading::Up)),
            Change::Placed => self.halts(false, Some(Heading::Down)),
            Change::Lowers => self.pairs(POSTURE_S, |from, to| self.sinking(from, to) / A_BEND),
            Change::Rises => self.pairs(POSTURE_S, |from, to| self.sinking(to, from) / A_BEND),
            Change::Falls => self.pairs(FALL_S, |from, to| {
                // Someone who goes down the picture is walking.
                let across = (path.along(Heading::Right, to) - path.along(Heading::Right, from)).abs();
                let dropped = path.along(Heading::Down, to) - path.along(Heading::Down, from) - across;
                (self.sinking(from, to) / A_FALL).max(if is_person { 0.0 } else { dropped / A_DROP })
            }),
            Change::Jumps => path
                .lifts(JUMP_S, 0.0)
                .into_iter()
                .map(|(time_s, strength)| around(time_s, strength))
                .collect(),
            Change::Turns => {
                let turn = path.turning(None);
                turn.time_s.map(|time_s| around(time_s, turn.strength)).into_iter().collect()
            }
        }
    }
}

impl Trajectory {
    /// The part of it from one time to another.
    pub fn between(&self, from_s: f32, to_s: f32) -> Self {
        let (mut part, times) = (self.clone(), from_s..=to_s);
        part.points.retain(|point| times.contains(&point.time_s));
        part.times_s.retain(|time_s| times.contains(time_s));
        part
    }

    fn stays(&self, shots_s: &[Range<f32>]) -> Vec<Stay> {
        let sample = |point: &TrackPoint| self.times_s.partition_point(|time_s| *time_s < point.time_s);
        let shot = |point: &TrackPoint| shots_s.partition_point(|shot| shot.end <= point.time_s);
        // In mid-picture it was only hidden, and one sample may be missed anywhere.
        let is_unbroken = |a: &TrackPoint, b: &TrackPoint| {
            shot(a) == shot(b) && (sample(b) - sample(a) <= 2 || !(a.clipped || b.clipped))
        };
        let stay = |points: &[TrackPoint]| {
            let (first, last) = (&points[0], &points[points.len() - 1]);
            let within = shots_s.get(shot(first))?;
            let beside = |at: Option<usize>| self.times_s.get(at?).filter(|time_s| within.contains(time_s));
            let (before, after) = (beside(sample(first).checked_sub(1)), beside(Some(sample(last) + 1)));
            Some(Stay {
                path: self.between(first.time_s, last.time_s),
                from_s: before.map_or(within.start, |time_s| time_s.midpoint(first.time_s)),
                to_s: after.map_or(within.end, |time_s| time_s.midpoint(last.time_s)),
                is_cut: [before.is_none(), after.is_none()],
                usual_area: median(points.iter().map(|point| point.area)),
            })
        };
        self.points.chunk_by(is_unbroken).filter_map(stay).collect()
    }

    /// Each time that a `change` may have happened, in order. `shots_s` are the times of the video's shots.
    pub fn episodes(&self, change: Change, shots_s: &[Range<f32>], is_person: bool) -> Vec<Episode> {
        let stays = self.stays(shots_s);
        let mut all = Vec::from_iter(stays.iter().flat_map(|stay| merged(stay.episodes(change, is_person))));
        all.sort_by(|a, b| a.from_s.total_cmp(&b.from_s));
        all
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Change::*;
    use super::*;
    use crate::geometry::tests::seeded;
    use crate::geometry::{Affine, Mask, Rect, Size};

    const ALL: [Change; 13] =
        [Waits, Enters, Leaves, Passes, Starts, Stops, Falls, Lowers, Rises, Jumps, Turns, Lifted, Placed];

    /// A box that goes evenly from each of its poses to the next: a time, its middle, its feet, its width and height.
    fn track(poses: &[[f32; 5]]) -> Trajectory {
        let (size, times_s) = (Size::new(640, 360), Vec::from_iter((0..100).map(|at| at as f32 / 5.0)));
        let mask = |time_s: &f32| {
            let Some(leg) = poses.windows(2).find(|leg| (leg[0][0]..=leg[1][0]).contains(time_s)) else {
                return Mask::empty(size);
            };
            let share = (time_s - leg[0][0]) / (leg[1][0] - leg[0][0]);
            let [_, x, y2, width, height] =
                std::array::from_fn(|at| leg[0][at] + share * (leg[1][at] - leg[0][at]));
            let rect = Rect { x1: x - width / 2.0, y1: y2 - height, x2: x + width / 2.0, y2 };
            Mask::from_fn_within(size, rect, |_, _| true)
        };
        let masks = Vec::from_iter(times_s.iter().map(mask));
        Trajectory::new(size, &times_s, &masks, &[true; 100], &[Affine::IDENTITY; 99])
    }

    /// The middle of each episode that happened, to the nearest second.
    fn times(path: &Trajectory, change: Change, is_person: bool) -> Vec<i32> {
        let all = path.episodes(change, std::slice::from_ref(&(0.0..20.0)), is_person).into_iter();
        all.filter(|one| one.strength >= 1.0)
            .map(|one| one.from_s.midpoint(one.to_s).round() as i32)
            .collect()
    }

    #[test]
    fn one_who_walks_in_from_below_waits_and_goes_neither_rises_nor_falls_nor_jumps() {
        let visit = track(&[
            [2.6, 300.0, 590.0, 90.0, 240.0],
            [5.0, 300.0, 300.0, 60.0, 180.0],
            [12.0, 300.0, 300.0, 60.0, 180.0],
            [15.2, 690.0, 330.0, 70.0, 190.0],
        ]);
        let found = |change| times(&visit, change, true);
        assert_eq!([Enters, Stops, Waits, Starts, Leaves].map(found), [[4], [5], [9], [12], [15]]);
        assert!([Falls, Lowers, Rises, Jumps].iter().all(|change| found(*change).is_empty()));
    }

    #[test]
    fn sitting_is_no_fall_and_going_further_away_is_neither() {
        let (standing, seated, lying) = ([60.0, 180.0], [70.0, 120.0], [170.0, 50.0]);
        let at = |time_s, [width, height]: [f32; 2]| [time_s, 300.0, 300.0, width, height];
        let day = track(&[
            at(0.0, standing),
            at(2.5, standing),
            at(3.5, seated),
            at(7.5, seated),
            at(8.5, standing),
            at(13.6, standing),
            at(14.4, lying),
            at(20.0, lying),
        ]);
        assert_eq!(
            [Lowers, Rises, Falls].map(|change| times(&day, change, true)),
            [vec![3, 14], vec![8], vec![14]]
        );
        let away = track(&[
            at(0.0, standing),
            at(5.0, standing),
            [7.0, 300.0, 220.0, 30.0, 90.0],
            [20.0, 300.0, 220.0, 30.0, 90.0],
        ]);
        assert!([Lowers, Falls, Enters, Leaves].iter().all(|change| times(&away, *change, true).is_empty()));
    }

    #[test]
    fn the_scraps_of_one_who_is_hidden_have_no_posture() {
        let whole = |time_s| [time_s, 300.0, 300.0, 60.0, 180.0];
        let path = track(&[
            [0.0, 300.0, 300.0, 8.0, 170.0],
            [2.0, 300.0, 300.0, 30.0, 20.0],
            [2.2, 300.0, 300.0, 8.0, 170.0],
            whole(4.0),
            whole(20.0),
        ]);
        assert!([Lowers, Falls].iter().all(|change| times(&path, *change, true).is_empty()));
    }

    #[test]
    fn a_cup_is_lifted_and_put_down_and_one_that_slides_is_not() {
        let at = |time_s, x, y| [time_s, x, y, 30.0, 40.0];
        let poses = |y| {
            [
                (0.0, 200.0, 300.0),
                (4.0, 200.0, 300.0),
                (6.0, 300.0, y),
                (8.0, 400.0, 300.0),
                (20.0, 400.0, 300.0),
            ]
        };
        let [carried, slid] = [180.0, 300.0].map(|y| track(&poses(y).map(|(time_s, x, y)| at(time_s, x, y))));
        assert_eq!([Lifted, Placed].map(|change| times(&carried, change, false)), [[4], [8]]);
        assert_eq!([Lifted, Placed, Stops].map(|change| times(&slid, change, false).len()), [0, 0, 1]);
    }

    #[test]
    fn a_cut_is_no_arrival() {
        let path = track(&[[10.0, 300.0, 300.0, 60.0, 180.0], [20.0, 300.0, 300.0, 60.0, 180.0]]);
        assert!(path.episodes(Enters, &[0.0..10.0, 10.0..20.0], true).is_empty());
        assert_eq!(times(&path, Enters, true), [10]);
    }

    proptest! {
        #![proptest_config(seeded(24))]
        #[test]
        fn episodes_lie_in_the_shot_in_order(corners in prop::collection::vec(prop::array::uniform4(1.0_f32..400.0), 2..8)) {
            let pose = |(at, [x, y, width, height]): (usize, [f32; 4])| [3.0 * at as f32, 2.0 * x - 80.0, y, width, height];
            let path = track(&Vec::from_iter(corners.into_iter().enumerate().map(pose)));
            for change in ALL {
                let all = path.episodes(change, std::slice::from_ref(&(0.0..20.0)), false);
                prop_assert!(all.is_sorted_by(|a, b| a.from_s <= b.from_s));
                prop_assert!(all.iter().all(|one| 0.0 <= one.from_s && one.from_s <= one.to_s && one.to_s <= 20.0 && one.strength.is_finite()));
            }
        }
    }
}
