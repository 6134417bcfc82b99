//! The one detector of events on a track: each time that something happens to an object, and how clearly.

use super::selector::{Event, TESTS, Test};
use crate::calibration::motion::A_MOVE;
use crate::geometry::{Occurrence, Period, TrackPoint, Trajectory, edges_touched, median};

/// The strength of what is beyond doubt, of an arrival or departure in mid-picture, and of the faintest that is kept.
const PLAIN: f32 = 4.0;
const MID_PICTURE: f32 = 1.2;
const FAINTEST: f32 = 0.3;
/// Of episodes that overlap, the briefest with this share of the strongest one's strength gives the times.
const AS_STRONG: f32 = 0.85;
/// In seconds: the longest that it takes to come in, and to sit, rise or fall.
const CROSSING_S: f32 = 2.0;
const POSTURE_S: f32 = 2.5;
/// A jump or a turn reaches so far to either side of its middle.
const AROUND_S: f32 = 0.8;
/// A thing rests if it keeps within this share of its size, for so many seconds or that share of its stay.
const AT_REST: f32 = 0.1;
const REST_S: f32 = 1.0;
const REST_SHARE: f32 = 0.25;
/// It waits if it goes nowhere for so many seconds.
const WAIT_S: f32 = 2.0;
/// It stops only if it moved within so many seconds before.
const APPROACH_S: f32 = 2.5;
/// The shares of its height that it loses in sitting or bending, and in falling over.
const A_BEND: f32 = 0.22;
const A_FALL: f32 = 0.45;
/// With less than this share of its usual area it is partly hidden, and its posture cannot be told.
const WHOLE: f32 = 0.45;
/// What such a loss counts for where its feet are out of the picture.
const CUT_OFF: f32 = 0.7;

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

    /// Each time that it comes to rest, or with `sets_off` the reverse.
    fn halts(&self, sets_off: bool) -> Vec<Episode> {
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
            let before = points[..at].iter().rev().enumerate();
            let before = before.take_while(|(back, from)| *back == 0 || since_s(from) <= APPROACH_S);
            let moved = before.map(|(_, from)| path.apart(from, here) / A_MOVE).fold(0.0, f32::max);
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

    /// A `measure` of every two points that are at most a change of posture apart, or next to each other.
    fn pairs(&self, measure: impl Fn(&TrackPoint, &TrackPoint) -> f32) -> Vec<Episode> {
        let (points, mut all) = (&self.path.points, Vec::new());
        for (at, from) in points.iter().enumerate() {
            let later = points[at + 1..].iter().enumerate();
            for (_, to) in later.take_while(|(steps, to)| *steps == 0 || to.time_s - from.time_s <= POSTURE_S)
            {
                all.push(Episode { from_s: from.time_s, to_s: to.time_s, strength: measure(from, to) });
            }
        }
        all
    }

    fn episodes(&self, event: Event) -> Vec<Episode> {
        let path = &self.path;
        // It reaches equally far each way, so that its middle keeps its time near the end of a stay too.
        let around = |time_s: f32, strength: f32| {
            let reach_s = AROUND_S.min(time_s - self.from_s).min(self.to_s - time_s).max(path.interval_s());
            Episode {
                from_s: (time_s - reach_s).max(self.from_s),
                to_s: (time_s + reach_s).min(self.to_s),
                strength,
            }
        };
        let turn = |turn: Occurrence| turn.time_s.map(|time_s| around(time_s, turn.strength));
        match event {
            // However faint these are, they tell the order in which things come and go.
            Event::Enters => vec![self.crossing(0)],
            Event::Leaves => vec![self.crossing(1)],
            Event::Starts => merged(self.halts(true)),
            Event::Stops => merged(self.halts(false)),
            Event::GetsDown => merged(self.pairs(|from, to| self.sinking(from, to) / A_BEND)),
            Event::GetsUp => merged(self.pairs(|from, to| self.sinking(to, from) / A_BEND)),
            Event::Falls => merged(self.pairs(|from, to| self.sinking(from, to) / A_FALL)),
            Event::Jumps => {
                merged(path.lifts().into_iter().map(|(time_s, lift)| around(time_s, lift)).collect())
            }
            Event::Turns => Vec::from_iter(turn(path.turning(None))),
            Event::TurnsTo(side) => Vec::from_iter(turn(path.turning(Some(side)))),
            Event::Still => self.rests(),
            Event::Moving | Event::Goes(_) | Event::Followed => {
                vec![self.whole(occurrence(event, path, Period::Whole).strength)]
            }
        }
    }
}

fn stays_of(path: &Trajectory) -> Vec<Stay> {
    let sample = |point: &TrackPoint| path.times_s.partition_point(|time_s| *time_s < point.time_s);
    let shot = |point: &TrackPoint| path.shots_s.partition_point(|shot| shot.end <= point.time_s);
    // In mid-picture it was only hidden, and one sample may be missed anywhere.
    let is_unbroken = |a: &TrackPoint, b: &TrackPoint| {
        shot(a) == shot(b) && (sample(b) - sample(a) <= 2 || !(a.clipped || b.clipped))
    };
    let stay = |points: &[TrackPoint]| {
        let (first, last) = (&points[0], &points[points.len() - 1]);
        let within = path.shots_s.get(shot(first))?;
        let beside = |at: Option<usize>| path.times_s.get(at?).filter(|time_s| within.contains(time_s));
        let (before, after) = (beside(sample(first).checked_sub(1)), beside(Some(sample(last) + 1)));
        Some(Stay {
            path: path.between(first.time_s, last.time_s),
            from_s: before.map_or(within.start, |time_s| time_s.midpoint(first.time_s)),
            to_s: after.map_or(within.end, |time_s| time_s.midpoint(last.time_s)),
            is_cut: [before.is_none(), after.is_none()],
            usual_area: median(points.iter().map(|point| point.area)),
        })
    };
    path.points.chunk_by(is_unbroken).filter_map(stay).collect()
}

/// Each time that an object is in the picture, in order.
pub fn stays(path: &Trajectory) -> Vec<Episode> {
    stays_of(path).iter().map(|stay| stay.whole(PLAIN)).collect()
}

/// Each time that an `event` may have happened to an object, in order.
pub fn episodes(event: Event, path: &Trajectory) -> Vec<Episode> {
    let mut all = Vec::from_iter(stays_of(path).iter().flat_map(|stay| stay.episodes(event)));
    all.sort_by(|a, b| a.from_s.total_cmp(&b.from_s));
    all
}

/// How clearly an `event` happened in a period, and when it first did. A departure's time is its last.
pub(super) fn occurrence(event: Event, path: &Trajectory, period: Period) -> Occurrence {
    let all = match event {
        Event::Moving => return path.moving(period),
        Event::Still => return path.still(period),
        Event::Goes(heading) => return path.going(heading, period),
        Event::Followed => return path.followed(),
        _ => episodes(event, path),
    };
    let is_during = |one: &&Episode| path.is_during(one.from_s, period) || path.is_during(one.to_s, period);
    let found = Occurrence::over(
        all.iter().filter(is_during).map(|one| (one.from_s.midpoint(one.to_s), one.strength)),
    );
    match event {
        Event::Enters => Occurrence { time_s: all.first().map(|one| one.from_s), ..found },
        Event::Leaves => Occurrence { time_s: all.last().map(|one| one.to_s), ..found },
        _ => found,
    }
}

/// The keyword for the way that an object mostly goes, or for its keeping still.
pub fn direction(path: &Trajectory) -> &'static str {
    let strength = |(keyword, test): &(&'static str, Test)| match *test {
        Test::Event(event @ (Event::Goes(_) | Event::Still)) => {
            Some((*keyword, occurrence(event, path, Period::Whole).strength))
        }
        _ => None,
    };
    TESTS.iter().filter_map(strength).max_by(|a, b| a.1.total_cmp(&b.1)).map_or("", |(keyword, _)| keyword)
}

/// Everything that clearly happened to an object: the test's keyword and when it began, earliest first.
pub fn events(path: &Trajectory) -> Vec<(&'static str, Option<f32>)> {
    let happened = |(keyword, test): &(&'static str, Test)| match *test {
        Test::Event(Event::TurnsTo(_)) => None,
        Test::Event(event) => {
            let occurrence = occurrence(event, path, Period::Whole);
            occurrence.happened().then_some((*keyword, occurrence.time_s))
        }
        _ => None,
    };
    let mut events: Vec<_> = TESTS.iter().filter_map(happened).collect();
    events.sort_by(|a, b| a.1.unwrap_or(0.0).total_cmp(&b.1.unwrap_or(0.0)));
    events
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Event::*;
    use super::*;
    use crate::geometry::tests::seeded;
    use crate::geometry::{Affine, Mask, Rect, Size};

    const ALL: [Event; 11] =
        [Still, Enters, Leaves, Moving, Starts, Stops, Falls, GetsDown, GetsUp, Jumps, Turns];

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
    fn times(path: &Trajectory, event: Event) -> Vec<i32> {
        let all = episodes(event, path).into_iter();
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
        let found = |event| times(&visit, event);
        assert_eq!([Enters, Stops, Still, Starts, Leaves].map(found), [[4], [5], [9], [12], [15]]);
        assert!([Falls, GetsDown, GetsUp, Jumps].iter().all(|event| found(*event).is_empty()));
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
            [GetsDown, GetsUp, Falls].map(|event| times(&day, event)),
            [vec![3, 14], vec![8], vec![14]]
        );
        let away = track(&[
            at(0.0, standing),
            at(5.0, standing),
            [7.0, 300.0, 220.0, 30.0, 90.0],
            [20.0, 300.0, 220.0, 30.0, 90.0],
        ]);
        assert!([GetsDown, Falls, Enters, Leaves].iter().all(|event| times(&away, *event).is_empty()));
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
        assert!([GetsDown, Falls].iter().all(|event| times(&path, *event).is_empty()));
    }

    #[test]
    fn a_cut_is_no_arrival() {
        let path = track(&[[10.0, 300.0, 300.0, 60.0, 180.0], [20.0, 300.0, 300.0, 60.0, 180.0]]);
        let mut edited = path.clone();
        edited.shots_s = vec![0.0..10.0, 10.0..20.0];
        assert!(times(&edited, Enters).is_empty());
        assert_eq!(times(&path, Enters), [10]);
    }

    proptest! {
        #![proptest_config(seeded(24))]
        #[test]
        fn episodes_lie_in_the_shot_in_order(corners in prop::collection::vec(prop::array::uniform4(1.0_f32..400.0), 2..8)) {
            let pose = |(at, [x, y, width, height]): (usize, [f32; 4])| [3.0 * at as f32, 2.0 * x - 80.0, y, width, height];
            let path = track(&Vec::from_iter(corners.into_iter().enumerate().map(pose)));
            for event in ALL {
                let all = episodes(event, &path);
                prop_assert!(all.is_sorted_by(|a, b| a.from_s <= b.from_s));
                prop_assert!(all.iter().all(|one| 0.0 <= one.from_s && one.from_s <= one.to_s && one.to_s <= 20.0 && one.strength.is_finite()));
            }
        }
    }
}
