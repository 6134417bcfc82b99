//! What an object did, measured on its trajectory in units of its own size.
//!
//! Nothing here is a speed a second: a folder of frames often comes without its true rate.

use super::{Period, Point, Spot, Trajectory, distance};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heading {
    Left,
    Right,
    Up,
    Down,
    Closer,
    Away,
}

/// The least that counts as going somewhere, as a jump, and as each leg of a turn.
const A_MOVE: f32 = 0.35;
const A_JUMP: f32 = 0.15;
const A_LEG: f32 = 0.25;
/// Looking twice as large counts as this many units of travel, over ln 2.
const DEPTH: f32 = 2.5;
/// An object must be reliably seen for this share of its time to be called still.
const LEAST_COVERAGE: f32 = 0.4;
/// Of many moments, as in a long video, a movement is judged against so many.
const A_SCENE: usize = 48;

/// How clearly something happened, and when it began.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Occurrence {
    /// 1 is just enough to say that it did.
    pub strength: f32,
    pub time_s: Option<f32>,
}

impl Occurrence {
    const NEVER: Self = Self { strength: 0.0, time_s: None };

    /// From its strength at each moment. It begins where it first is clear, or nearest to it.
    fn over(moments: impl Iterator<Item = (f32, f32)> + Clone) -> Self {
        let strength = moments.clone().map(|(_, strength)| strength).fold(0.0, f32::max);
        let begins = |&(_, now): &(f32, f32)| now > 0.0 && now >= strength.min(1.0);
        Self { strength, time_s: moments.into_iter().find(begins).map(|(time_s, _)| time_s) }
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
    fn place(&self, spot: &Spot) -> [f32; 3] {
        let unit = self.unit();
        [spot.travelled.0 / unit, spot.travelled.1 / unit, DEPTH * spot.grown]
    }

    fn along(&self, heading: Heading, spot: &Spot) -> f32 {
        let [right, down, closer] = self.place(spot);
        [-right, right, -down, down, closer, -closer][heading as usize]
    }

    fn apart(&self, a: &Spot, b: &Spot) -> f32 {
        // Size is the less sure measure.
        (distance(a.travelled, b.travelled) / self.unit()).hypot(0.4 * DEPTH * (a.approached - b.approached))
    }

    /// How much further along `heading` it ends a period than it began.
    pub fn net(&self, heading: Heading, period: Period) -> f32 {
        let spots = self.through(period);
        spots
            .first()
            .zip(spots.last())
            .map_or(0.0, |(first, last)| self.along(heading, last) - self.along(heading, first))
    }

    /// How far it would go over the whole shot at the pace that it keeps in a period.
    pub fn pace(&self, period: Period) -> f32 {
        let spots = self.through(period);
        let stride = (spots.len() / 8).max(1);
        let legs = || spots.iter().zip(&spots[stride.min(spots.len())..]);
        let seconds: f32 = legs().map(|(from, to)| to.time_s - from.time_s).sum();
        let whole_s = self.times_s.last().zip(self.times_s.first()).map_or(0.0, |(last, first)| last - first);
        legs().map(|(from, to)| self.apart(from, to)).sum::<f32>() / seconds.max(1e-3)
            * (whole_s + self.interval_s())
    }

    fn reliable(&self) -> Vec<Spot> {
        self.spots.iter().copied().filter(|spot| spot.reliable).collect()
    }

    /// A track that was lost did not show that its object stayed where it was.
    pub fn still(&self, period: Period) -> Occurrence {
        let most = if self.coverage() >= LEAST_COVERAGE { f32::INFINITY } else { 0.9 };
        Occurrence { strength: self.moving(period).opposite().strength.min(most), time_s: None }
    }

    pub fn moving(&self, period: Period) -> Occurrence {
        let spots = self.through(period);
        let Some(first) = spots.first() else { return Occurrence::NEVER };
        let least = if period == Period::Whole { A_MOVE } else { 0.6 * A_MOVE };
        Occurrence::over(spots.iter().map(|spot| (spot.time_s, self.apart(first, spot) / least)))
    }

    /// Its longest stretch along `heading`, tempered by where it ends up.
    pub fn going(&self, heading: Heading, period: Period) -> Occurrence {
        let run = self.through(period).iter().scan(f32::INFINITY, |rearmost, spot| {
            *rearmost = rearmost.min(self.along(heading, spot));
            Some((spot.time_s, (self.along(heading, spot) - *rearmost) / A_MOVE))
        });
        let longest = Occurrence::over(run);
        Occurrence {
            strength: 0.6 * longest.strength + 0.4 * (self.net(heading, period) / A_MOVE).max(0.0),
            ..longest
        }
    }

    /// A jump lifts its middle with its feet or, as when an animal rears, with its head; and they soon come down.
    pub fn jumping(&self, period: Period) -> Occurrence {
        let spots = &self.reliable();
        let reach = (spots.len().min(A_SCENE) / 4).max(2);
        let lift = |top: &Spot, lows: &[Spot]| {
            let above = |low: &Spot| {
                let middle = low.travelled.1 - top.travelled.1;
                let edge =
                    |of: fn(&Spot) -> f32| middle + (of(low) - low.centre.1) - (of(top) - top.centre.1);
                // Where it has come nearer, its middle stands higher without having left the ground.
                let swelling = (low.rect.y2 - low.centre.1) * (1.0 - top.length() / low.length()).max(0.0);
                let reared = (middle + swelling).min(edge(|spot| spot.rect.y1));
                middle.min(edge(|spot| spot.rect.y2)).max(0.7 * reared)
            };
            lows.iter().map(above).reduce(f32::max).map(|lift| lift.max(0.0) / (top.length() + self.jitter()))
        };
        let moments = spots.iter().enumerate().filter(|(_, spot)| self.is_during(spot.time_s, period)).map(
            |(at, top)| {
                let rise = lift(top, &spots[at.saturating_sub(reach)..at]);
                let fall = lift(top, &spots[at + 1..(at + 1 + reach).min(spots.len())]);
                let (rise, fall) = (rise.unwrap_or(0.0), fall.unwrap_or(0.0));
                // It may land nearer than it took off, and one half of a jump may lie outside the shot.
                let both = (rise * fall).sqrt().min(1.5 * rise.min(fall));
                (top.time_s, both.max(0.3 * rise.max(fall).min(A_JUMP * 3.0)) / A_JUMP)
            },
        );
        Occurrence::over(moments)
    }

    pub fn turning(&self) -> Occurrence {
        let spots = self.reliable();
        let (Some(first), Some(last)) = (spots.first(), spots.last()) else {
            return Occurrence::NEVER;
        };
        let leg = |from: &Spot, to: &Spot| -> Point {
            let ([ax, ay, az], [bx, by, bz]) = (self.place(from), self.place(to));
            // Over level ground, coming closer and moving down the picture are one direction.
            (bx - ax, 0.5 * (by - ay) + 0.5 * (bz - az))
        };
        Occurrence::over(spots.iter().map(|corner| {
            let (out, back) = (leg(first, corner), leg(corner, last));
            let (length_out, length_back) = (out.0.hypot(out.1), back.0.hypot(back.1));
            let cosine = (out.0 * back.0 + out.1 * back.1) / (length_out * length_back).max(1e-6);
            (corner.time_s, length_out.min(length_back) * (1.0 - cosine) / 2.0 / A_LEG)
        }))
    }

    pub fn stopping(&self) -> Occurrence {
        let Some(last) = self.spots.last() else { return Occurrence::NEVER };
        let rest = self.spots.iter().rev().take_while(|spot| self.apart(spot, last) < 0.25 * A_MOVE).count();
        let rested = (rest - 1) as f32 / (0.15 * self.times_s.len().min(A_SCENE) as f32).max(1.0);
        let strength = rested.min(self.moving(Period::Whole).strength);
        Occurrence { strength, time_s: Some(self.spots[self.spots.len() - rest].time_s) }
    }

    pub fn entering(&self) -> Occurrence {
        self.crossing(self.spots.first(), self.times_s.first())
    }

    pub fn leaving(&self) -> Occurrence {
        self.crossing(self.spots.last(), self.times_s.last())
    }

    /// Whether its first or last `spot` is a true arrival or departure, given the shot's own first or last moment.
    fn crossing(&self, spot: Option<&Spot>, limit_s: Option<&f32>) -> Occurrence {
        let (Some(spot), Some(&limit_s)) = (spot, limit_s) else { return Occurrence::NEVER };
        let shown = spot.area / self.spots.iter().map(|spot| spot.area).fold(1.0, f32::max);
        let strength = match (spot.time_s != limit_s, spot.clipped) {
            // A cut brought it into the picture, or took it out.
            (true, _) if self.limits_s.contains(&Some(spot.time_s)) => 0.9,
            (true, true) => 4.0,
            // Hidden in mid-picture, or merely lost by the tracker.
            (true, false) => 1.2,
            (false, true) => 2.5 * (1.0 - shown),
            (false, false) => 0.0,
        };
        Occurrence { strength, time_s: Some(spot.time_s) }
    }

    /// It crosses the ground while it keeps its place in the picture.
    pub fn followed(&self) -> Occurrence {
        let (Some(first), Some(last)) = (self.spots.first(), self.spots.last()) else {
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
