//! What an object did, measured on its trajectory in units of its own size.
//!
//! Nothing here is a speed a second: a folder of frames often comes without its true rate.

use super::{Period, Point, TrackPoint, Trajectory, distance};
use crate::calibration::motion::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heading {
    Left,
    Right,
    Up,
    Down,
    Closer,
    Away,
}

/// How clearly something happened, and when it began.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occurrence {
    /// 1 is just enough to say that it did.
    pub strength: f32,
    pub time_s: Option<f32>,
}

impl Occurrence {
    pub const NEVER: Self = Self { strength: 0.0, time_s: None };

    /// From its strength at each sample. It begins where it first is clear, or nearest to it.
    pub fn over(samples: impl Iterator<Item = (f32, f32)> + Clone) -> Self {
        let strength = samples.clone().map(|(_, strength)| strength).fold(0.0, f32::max);
        let begins = |&(_, now): &(f32, f32)| now > 0.0 && now >= strength.min(1.0);
        Self { strength, time_s: samples.into_iter().find(begins).map(|(time_s, _)| time_s) }
    }

    pub fn happened(self) -> bool {
        self.strength >= 1.0
    }

    /// Above 0 when it happened.
    pub fn log_strength(self) -> f32 {
        self.strength.clamp(0.05, 20.0).ln()
    }

    pub fn opposite(self) -> Self {
        Self { strength: 1.0 / self.strength.max(0.05), time_s: None }
    }
}

impl Trajectory {
    /// Across, down and towards the camera.
    fn place(&self, point: &TrackPoint) -> [f32; 3] {
        let unit = self.unit();
        [point.travelled.0 / unit, point.travelled.1 / unit, DEPTH * point.grown]
    }

    pub fn along(&self, heading: Heading, point: &TrackPoint) -> f32 {
        let [right, down, closer] = self.place(point);
        [-right, right, -down, down, closer, -closer][heading as usize]
    }

    pub fn apart(&self, a: &TrackPoint, b: &TrackPoint) -> f32 {
        // Size is the less sure measure.
        (distance(a.travelled, b.travelled) / self.unit()).hypot(0.4 * DEPTH * (a.approached - b.approached))
    }

    /// How much further along `heading` it ends a period than it began.
    pub fn net(&self, heading: Heading, period: Period) -> f32 {
        let points = self.through(period);
        points
            .first()
            .zip(points.last())
            .map_or(0.0, |(first, last)| self.along(heading, last) - self.along(heading, first))
    }

    /// How far it would go over the whole shot at the pace that it keeps in a period.
    pub fn pace(&self, period: Period) -> f32 {
        let points = self.through(period);
        let stride = (points.len() / 8).max(1);
        let legs = || points.iter().zip(&points[stride.min(points.len())..]);
        let seconds: f32 = legs().map(|(from, to)| to.time_s - from.time_s).sum();
        let whole_s = self.times_s.last().zip(self.times_s.first()).map_or(0.0, |(last, first)| last - first);
        legs().map(|(from, to)| self.apart(from, to)).sum::<f32>() / seconds.max(1e-3)
            * (whole_s + self.interval_s())
    }

    /// How much ground it covers in a period, in shares of the picture: a large thing need not go further.
    pub fn distance(&self, period: Period) -> f32 {
        let points = self.through(period);
        let stride = (points.len() / 6).max(1);
        let corners = Vec::from_iter(points.iter().step_by(stride).chain(points.last()));
        let units: f32 = corners.windows(2).map(|leg| self.apart(leg[0], leg[1])).sum();
        units * self.unit() / (self.picture.pixels() as f32).sqrt()
    }

    /// Its movement over the ground around a time: across, down and towards the camera.
    pub fn course(&self, time_s: f32) -> [f32; 3] {
        let (at, reach) = (
            self.points.partition_point(|point| point.time_s < time_s),
            (self.times_s.len().min(A_SCENE) / 5).max(2),
        );
        let around = &self.points[at.saturating_sub(reach)..(at + reach + 1).min(self.points.len())];
        let (Some(from), Some(to), unit) = (around.first(), around.last(), self.unit()) else {
            return [0.0; 3];
        };
        let (across, down) = (to.travelled.0 - from.travelled.0, to.travelled.1 - from.travelled.1);
        [across / unit, down / unit, DEPTH * (to.approached - from.approached)]
    }

    fn reliable(&self) -> Vec<TrackPoint> {
        self.points.iter().copied().filter(|point| point.reliable).collect()
    }

    /// A track that was lost did not show that its object stayed where it was.
    pub fn still(&self, period: Period) -> Occurrence {
        let most = if self.coverage() >= LEAST_COVERAGE { f32::INFINITY } else { 0.9 };
        Occurrence { strength: self.moving(period).opposite().strength.min(most), time_s: None }
    }

    pub fn moving(&self, period: Period) -> Occurrence {
        let points = self.through(period);
        let Some(first) = points.first() else { return Occurrence::NEVER };
        let least = if period == Period::Whole { A_MOVE } else { 0.6 * A_MOVE };
        Occurrence::over(points.iter().map(|point| (point.time_s, self.apart(first, point) / least)))
    }

    /// Its longest stretch along `heading`, tempered by where it ends up.
    pub fn going(&self, heading: Heading, period: Period) -> Occurrence {
        let run = self.through(period).iter().scan(f32::INFINITY, |rearmost, point| {
            *rearmost = rearmost.min(self.along(heading, point));
            Some((point.time_s, (self.along(heading, point) - *rearmost) / A_MOVE))
        });
        let longest = Occurrence::over(run);
        Occurrence {
            strength: 0.6 * longest.strength + 0.4 * (self.net(heading, period) / A_MOVE).max(0.0),
            ..longest
        }
    }

    /// How much each time is like the top of a jump, which lifts its middle with its feet or, as when an animal
    /// rears, with its head. They come down soon.
    pub fn lifts(&self) -> Vec<(f32, f32)> {
        let points = &self.reliable();
        let reach = (points.len().min(A_SCENE) / 4).max(2);
        let is_near_an_end = |at: usize| at < reach || points.len() - at <= reach;
        let lift = |top: &TrackPoint, lows: &[TrackPoint]| {
            let above = |low: &TrackPoint| {
                let middle = low.travelled.1 - top.travelled.1;
                let edge =
                    |of: fn(&TrackPoint) -> f32| middle + (of(low) - low.centre.1) - (of(top) - top.centre.1);
                // Where it has come nearer, its middle stands higher without having left the ground.
                let swelling = (low.rect.y2 - low.centre.1) * (1.0 - top.length() / low.length()).max(0.0);
                let reared = (middle + swelling).min(edge(|point| point.rect.y1));
                middle.min(edge(|point| point.rect.y2)).max(0.7 * reared)
            };
            let lows = lows.iter().filter(|low| (low.time_s - top.time_s).abs() <= JUMP_S);
            lows.map(above).reduce(f32::max).map(|lift| lift.max(0.0) / (top.length() + self.jitter()))
        };
        let samples = points.iter().enumerate().map(|(at, top)| {
            let rise = lift(top, &points[at.saturating_sub(reach)..at]);
            let fall = lift(top, &points[at + 1..(at + 1 + reach).min(points.len())]);
            let (rise, fall) = (rise.unwrap_or(0.0), fall.unwrap_or(0.0));
            // It may land nearer than it took off, and one half of a jump may lie outside the shot.
            let both = (rise * fall).sqrt().min(1.5 * rise.min(fall));
            let half = HALF_A_JUMP * rise.max(fall).min(A_JUMP * 3.0) * f32::from(is_near_an_end(at));
            (top.time_s, both.max(half) / A_JUMP)
        });
        samples.collect()
    }

    /// A turn, to a `side` if one is given. People mean either the object's own side or the picture's.
    pub fn turning(&self, side: Option<Heading>) -> Occurrence {
        let points = self.reliable();
        let (Some(first), Some(last)) = (points.first(), points.last()) else {
            return Occurrence::NEVER;
        };
        let leg = |from: &TrackPoint, to: &TrackPoint| -> Point {
            let ([ax, ay, az], [bx, by, bz]) = (self.place(from), self.place(to));
            // Over level ground, coming closer and moving down the picture are one direction.
            (bx - ax, 0.5 * (by - ay) + 0.5 * (bz - az))
        };
        Occurrence::over(points.iter().map(|corner| {
            let (out, back) = (leg(first, corner), leg(corner, last));
            let (length_out, length_back) = (out.0.hypot(out.1), back.0.hypot(back.1));
            let cosine = (out.0 * back.0 + out.1 * back.1) / (length_out * length_back).max(1e-6);
            let sine = (out.0 * back.1 - out.1 * back.0) / (length_out * length_back).max(1e-6);
            let suits = side.map_or(1.0, |side| {
                let sign = if side == Heading::Left { -1.0 } else { 1.0 };
                (0.2 + 2.0 * (sign * sine).max(sign * back.0 / length_back.max(1e-6))).clamp(0.2, 1.0)
            });
            (corner.time_s, suits * length_out.min(length_back) * (1.0 - cosine) / 2.0 / A_LEG)
        }))
    }

    /// It crosses the ground while it keeps its place in the picture.
    pub fn followed(&self) -> Occurrence {
        let (Some(first), Some(last)) = (self.points.first(), self.points.last()) else {
            return Occurrence::NEVER;
        };
        let drift = distance(first.centre, last.centre) / self.unit();
        let travel = distance(first.travelled, last.travelled) / self.unit();
        Occurrence {
            strength: self.in_view() * (travel - drift).max(0.0) / (A_MOVE + drift),
            time_s: Some(first.time_s),
        }
    }
}
