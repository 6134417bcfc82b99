//! What each ranking and relation measures on a trajectory. Larger is always more so.

use super::selector::{Rank, Relation};
use crate::calibration::measure::*;
use crate::geometry::{Heading, Period, TrackPoint, Trajectory, distance, highest, mean, sigmoid};

/// A measure at each moment of a period when it could be taken, in units of a just noticeable difference.
#[derive(Default)]
pub struct Series(pub Vec<(f32, f32)>);

impl Series {
    fn of(path: &Trajectory, period: Period, measure: impl Fn(&TrackPoint) -> Option<f32>) -> Self {
        Self(path.during(period).iter().filter_map(|point| Some((point.time_s, measure(point)?))).collect())
    }

    pub fn mean(&self) -> Option<f32> {
        mean(self.0.iter().map(|&(_, value)| value))
    }

    /// How surely this is above `other`, from 0 to 1: moment by moment where both were measured.
    pub fn beats(&self, other: &Self) -> f32 {
        let at = |time_s: f32| {
            other.0.binary_search_by(|(when, _)| when.total_cmp(&time_s)).ok().map(|at| other.0[at])
        };
        let lead =
            mean(self.0.iter().filter_map(|&(time_s, value)| Some((value - at(time_s)?.1).clamp(-6.0, 6.0))));
        match (self.mean(), other.mean()) {
            (Some(mine), Some(theirs)) => sigmoid(lead.unwrap_or(mine - theirs)),
            (mine, _) => f32::from(mine.is_some()),
        }
    }
}

/// Nearer things look larger and, on level ground, stand lower in the picture.
fn nearness(path: &Trajectory, point: &TrackPoint) -> f32 {
    point.length().ln() + 3.0 * point.rect.y2 / path.picture.height as f32
}

/// Across, down and towards the camera, as [`Trajectory::course`] measures movement.
fn position(path: &Trajectory, point: &TrackPoint, unit: f32) -> [f32; 3] {
    [point.centre.0 / unit, point.centre.1 / unit, 2.0 * nearness(path, point)]
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn length(vector: [f32; 3]) -> f32 {
    dot(vector, vector).sqrt()
}

/// The cosine of two movements, which counts for less where either is slight.
fn alignment(a: [f32; 3], b: [f32; 3]) -> f32 {
    dot(a, b) / ((length(a) + SLIGHT) * (length(b) + SLIGHT))
}

/// `peers` are the trajectories being ranked, each with how surely it belongs among them.
pub fn rank(rank: Rank, path: &Trajectory, period: Period, peers: &[(&Trajectory, f32)]) -> Series {
    let (width, height) = (path.picture.width as f32, path.picture.height as f32);
    let series = |step: f32, measure: &dyn Fn(&TrackPoint) -> f32| {
        Series::of(path, period, |point| Some(measure(point) / step))
    };
    let sign =
        if matches!(rank, Rank::Left | Rank::Top | Rank::Back | Rank::Small | Rank::Slow | Rank::Trails) {
            -1.0
        } else {
            1.0
        };
    match rank {
        Rank::Left | Rank::Right => series(0.01 * sign, &|point| point.centre.0 / width - 0.5),
        Rank::Top | Rank::Bottom => series(0.015 * sign, &|point| point.centre.1 / height - 0.5),
        Rank::Front | Rank::Back => series(0.08 * sign, &|point| nearness(path, point)),
        Rank::Large | Rank::Small => series(0.05 * sign, &|point| point.length().ln()),
        Rank::Tall => series(0.04, &|point| point.rect.height().ln()),
        Rank::Fast | Rank::Slow => series(0.1 * sign, &|_| (path.pace(period) + 0.2).ln()),
        Rank::Travels => series(0.1, &|_| (path.distance(period) + 0.02).ln()),
        Rank::Middle => series(-0.02, &|point| {
            // Between the others if it is among them; the picture's own middle settles the rest.
            let sides =
                peers.iter().filter(|(peer, _)| !std::ptr::eq(*peer, path)).filter_map(|(peer, belongs)| {
                    Some((belongs * (peer.at(point.time_s)?.centre.0 - point.centre.0).signum(), belongs))
                });
            let (balance, all) =
                sides.fold((0.0, 0.0), |(balance, all), (side, belongs)| (balance + side, all + belongs));
            let off_centre = (point.centre.0 / width - 0.5).hypot(0.5 * (point.centre.1 / height - 0.5));
            off_centre + if (1.5..4.5).contains(&all) { 0.3 * (balance / all).abs() } else { 0.0 }
        }),
        Rank::Leads | Rank::Trails => {
            let unit = mean(peers.iter().map(|(peer, _)| peer.unit())).unwrap_or(1.0);
            series(0.1 * sign, &|point| {
                let seen = peers.iter().filter(|(peer, _)| peer.at(point.time_s).is_some());
                let mut course = [0.0, 0.0, STANDING_LINE];
                for (theirs, belongs) in seen.map(|(peer, belongs)| (peer.course(point.time_s), belongs)) {
                    course = std::array::from_fn(|axis| course[axis] + belongs * theirs[axis]);
                }
                dot(course, position(path, point, unit)) / length(course).max(1e-3)
            })
        }
    }
}

pub fn relation(relation: Relation, path: &Trajectory, other: &Trajectory, period: Period) -> Series {
    let unit = (path.unit() + other.unit()) / 2.0;
    // Side by side in the picture is not near when one stands far behind the other.
    let apart = |point: &TrackPoint, theirs: &TrackPoint| {
        (distance(point.centre, theirs.centre) + (point.rect.y2 - theirs.rect.y2).abs() / 2.0) / unit
    };
    let first = path.during(period).iter().find_map(|point| Some(apart(point, other.at(point.time_s)?)));
    Series::of(path, period, |point| {
        let theirs = other.at(point.time_s)?;
        let apart = apart(point, theirs);
        // Of those on the named side, the nearest is meant.
        let beside = |offset: f32| 3.0 * (3.0 * offset / unit).tanh() - 0.5 * apart;
        let inside = |own: &TrackPoint, other: &TrackPoint| {
            own.rect.intersection(other.rect.grown(0.1 * other.length())).area() / own.rect.area()
        };
        let contact = inside(point, theirs).max(inside(theirs, point));
        let (course, their_course) = (path.course(point.time_s), other.course(point.time_s));
        let to_them = {
            let (ours, theirs) = (position(path, point, unit), position(other, theirs, unit));
            std::array::from_fn(|axis| theirs[axis] - ours[axis])
        };
        let astride = |height: f32| {
            4.0 * contact.sqrt() + 2.0 * (4.0 * height / unit).tanh() + alignment(course, their_course)
                - apart
        };
        let measure = match relation {
            Relation::Follows => {
                3.0 * alignment(course, to_them) + alignment(course, their_course) - 0.3 * apart
            }
            Relation::FollowedBy => {
                alignment(course, their_course) - 3.0 * alignment(their_course, to_them) - 0.3 * apart
            }
            Relation::Rides => astride(theirs.centre.1 - point.centre.1),
            Relation::RiddenBy => astride(point.centre.1 - theirs.centre.1),
            // What lies behind someone is within their box too, but it does not move.
            Relation::CarriedBy => {
                let is_smaller = (theirs.length() / point.length()).ln().min(0.0);
                inside(point, theirs) * (3.0 + 2.0 * length(course).tanh()) + 3.0 * is_smaller - 0.5 * apart
            }
            Relation::GoesWith => 4.0 * alignment(course, their_course),
            Relation::GoesAgainst => -4.0 * alignment(course, their_course),
            Relation::PartOf => 5.0 * inside(point, theirs) - 0.2 * apart,
            Relation::Near => -apart,
            Relation::FarFrom => apart,
            Relation::LeftOf => beside(theirs.centre.0 - point.centre.0),
            Relation::RightOf => beside(point.centre.0 - theirs.centre.0),
            Relation::Above => beside(theirs.centre.1 - point.centre.1),
            Relation::Below => beside(point.centre.1 - theirs.centre.1),
            Relation::Before | Relation::Behind => {
                let speed = other.net(Heading::Right, period);
                let ahead = speed.clamp(-1.0, 1.0) * (point.centre.0 - theirs.centre.0)
                    + 2.0 * (point.rect.y2 - theirs.rect.y2);
                beside(if relation == Relation::Before { ahead } else { -ahead })
            }
            Relation::Toward => first? - apart,
            Relation::AwayFrom => apart - first?,
            Relation::OtherThan | Relation::Passes => 0.0,
        };
        Some(measure / 0.1)
    })
}

/// How far it gets clear of the `other` on both sides, in its own widths. Below 0 if it does not.
/// A landmark may have been found on a few samples alone.
pub fn passing(path: &Trajectory, other: &Trajectory) -> f32 {
    let offset = |point: &TrackPoint| {
        Some((point.centre.0 - other.nearest(point.time_s)?.centre.0) / point.rect.width())
    };
    let offsets = || path.points.iter().filter_map(offset);
    highest(offsets()).min(highest(offsets().map(|offset| -offset))) - 0.5
}
