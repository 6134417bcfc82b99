//! Where an object was over a shot, both in the picture and with the camera's own movement removed.

use std::ops::Range;

use super::{Affine, Mask, Point, Rect, Size, median};
use crate::calibration::trajectory::*;

/// A part of a shot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Whole,
    Start,
    End,
}

/// An object at one sample.
#[derive(Clone, Copy, Debug)]
pub struct TrackPoint {
    pub time_s: f32,
    pub centre: Point,
    pub rect: Rect,
    pub area: f32,
    /// It touches the picture's edge, so its size and centre may be untrue.
    pub clipped: bool,
    /// The tracker was sure of it, and it has about the size that it has just before and after.
    pub reliable: bool,
    /// How far it has come over the ground since it was first seen, in pixels.
    pub travelled: Point,
    /// The logarithm of how much larger it looks than when it was first seen.
    pub grown: f32,
    /// The part of that which the camera's own advance does not explain.
    pub approached: f32,
}

impl TrackPoint {
    /// One number for its size, which follows neither a raised limb nor a thin outline alone.
    pub fn length(&self) -> f32 {
        (self.area * self.rect.area()).powf(0.25)
    }
}

#[derive(Clone, Debug)]
pub struct Trajectory {
    pub picture: Size,
    /// Every sample that was looked at, whether or not the object was there.
    pub times_s: Vec<f32>,
    /// The samples when it was.
    pub points: Vec<TrackPoint>,
    /// At how many samples it was hidden or lost, without having left the picture.
    lost: usize,
    /// The shots that those samples are in.
    pub shots_s: Vec<Range<f32>>,
}

impl Trajectory {
    /// `camera[i]` takes the background of sample `i` to sample `i + 1`.
    pub fn new(picture: Size, times_s: &[f32], masks: &[Mask], reliable: &[bool], camera: &[Affine]) -> Self {
        let mut points: Vec<TrackPoint> = Vec::new();
        let mut last_sample = 0;
        let advances =
            (median(camera.iter().map(|step| step.log_scale())) * camera.len() as f32).abs() > ADVANCE;
        let areas: Vec<usize> = masks.iter().map(Mask::area).collect();
        for (sample, mask) in masks.iter().enumerate().filter(|(sample, _)| !is_eclipsed(&areas, *sample)) {
            let (Some(rect), Some(centre)) = (mask.bounds(), mask.centroid()) else { continue };
            let clipped = edges_touched(rect, picture).contains(&true);
            let (time_s, area) = (times_s[sample], mask.area() as f32);
            let mut point = TrackPoint {
                time_s,
                centre,
                rect,
                area,
                clipped,
                reliable: reliable[sample],
                travelled: (0.0, 0.0),
                grown: 0.0,
                approached: 0.0,
            };
            if let Some(last) = points.last() {
                let steps = &camera[last_sample..sample];
                let carried = steps.iter().fold(last.centre, |point, step| step.apply(point));
                let ground = (carried.0 - last.centre.0, carried.1 - last.centre.1);
                let swelled = steps.iter().map(|step| step.log_scale()).sum::<f32>();
                let (seen, grew) = if last.reliable && point.reliable {
                    (shift(last, &point, picture), growth(last, &point, picture))
                } else {
                    (undoubted_shift(last, &point, picture, ground), swelled)
                };
                let along =
                    (seen.0 * ground.0 + seen.1 * ground.1) / (ground.0.powi(2) + ground.1.powi(2)).max(1e-3);
                let [times, swells] = [along, grew / swelled].map(|times| {
                    if advances && times.is_finite() { times.clamp(1.0, PARALLAX) } else { 1.0 }
                });
                point.travelled = (
                    last.travelled.0 + seen.0 - times * ground.0,
                    last.travelled.1 + seen.1 - times * ground.1,
                );
                (point.grown, point.approached) = (
                    last.grown + grew,
                    last.approached + grew - if advances { swells * swelled } else { 0.0 },
                );
            }
            points.push(point);
            last_sample = sample;
        }
        let is_lost = |sample: &usize| {
            let nearest = (0..masks.len()).filter(|&at| areas[at] > 0).min_by_key(|at| at.abs_diff(*sample));
            areas[*sample] == 0 && nearest.is_some_and(|at| !masks[at].is_clipped())
        };
        let lost = (0..masks.len()).filter(is_lost).count();
        let shot_s = times_s.first().zip(times_s.last()).map(|(&first, last)| first..last.next_up());
        Self { picture, times_s: times_s.to_vec(), points, lost, shots_s: Vec::from_iter(shot_s) }
    }

    /// One object's `pieces` as one, over the samples `times_s`. Nothing is known of its way between them.
    pub fn joined(picture: Size, mut times_s: Vec<f32>, shots_s: Vec<Range<f32>>, pieces: &[&Self]) -> Self {
        times_s.dedup();
        let mut all: Vec<(usize, TrackPoint)> = (0..)
            .zip(pieces)
            .flat_map(|(at, piece)| piece.points.iter().map(move |point| (at, *point)))
            .collect();
        all.sort_by(|a, b| a.1.time_s.total_cmp(&b.1.time_s));
        let mut points: Vec<TrackPoint> = all.first().map(|(_, point)| *point).into_iter().collect();
        for pair in all.windows(2).filter(|pair| pair[0].1.time_s < pair[1].1.time_s) {
            let ((piece, from), (next, to), last) = (pair[0], pair[1], points[points.len() - 1]);
            let on = |of: fn(&TrackPoint) -> f32| {
                of(&last) + if piece == next { of(&to) - of(&from) } else { 0.0 }
            };
            let travelled = (on(|point| point.travelled.0), on(|point| point.travelled.1));
            points.push(TrackPoint {
                travelled,
                grown: on(|point| point.grown),
                approached: on(|point| point.approached),
                ..to
            });
        }
        let lost = pieces
            .iter()
            .map(|piece| piece.lost)
            .sum::<usize>()
            .min(times_s.len().saturating_sub(points.len()));
        Self { picture, times_s, points, lost, shots_s }
    }

    /// The part of it from one time to another.
    pub fn between(&self, from_s: f32, to_s: f32) -> Self {
        let (mut part, times) = (self.clone(), from_s..=to_s);
        part.points.retain(|point| times.contains(&point.time_s));
        part.times_s.retain(|time_s| times.contains(time_s));
        part
    }

    /// From 0 to 1: how much of its time in the picture it was reliably seen. A glimpse counts for little.
    pub fn coverage(&self) -> f32 {
        let reliable = self.points.iter().filter(|point| point.reliable).count();
        reliable as f32 / (self.points.len() + self.lost).max(GLIMPSE.min(self.times_s.len())).max(1) as f32
    }

    pub fn at(&self, time_s: f32) -> Option<&TrackPoint> {
        self.points.binary_search_by(|point| point.time_s.total_cmp(&time_s)).ok().map(|at| &self.points[at])
    }

    /// The point that is nearest in time.
    pub fn nearest(&self, time_s: f32) -> Option<&TrackPoint> {
        self.points.iter().min_by(|a, b| (a.time_s - time_s).abs().total_cmp(&(b.time_s - time_s).abs()))
    }

    /// The time between two samples.
    pub fn interval_s(&self) -> f32 {
        median(self.times_s.windows(2).map(|pair| pair[1] - pair[0])).max(1e-3)
    }

    fn holds(&self, time_s: f32, period: Period, share: f32) -> bool {
        let (Some(start), Some(end)) = (self.times_s.first(), self.times_s.last()) else { return false };
        match period {
            Period::Whole => true,
            Period::Start => time_s <= start + share * (end - start),
            Period::End => time_s >= end - share * (end - start),
        }
    }

    fn part(&self, period: Period, share: f32) -> &[TrackPoint] {
        let inside = |point: &TrackPoint| self.holds(point.time_s, period, share);
        let first = self.points.iter().position(inside).unwrap_or(0);
        &self.points[first..self.points.iter().rposition(inside).map_or(0, |last| last + 1)]
    }

    pub fn is_during(&self, time_s: f32, period: Period) -> bool {
        self.holds(time_s, period, STRETCH)
    }

    /// The points that say where it is in a period.
    pub fn during(&self, period: Period) -> &[TrackPoint] {
        self.part(period, MOMENT)
    }

    /// The points that say how it moves in a period.
    pub fn through(&self, period: Period) -> &[TrackPoint] {
        self.part(period, STRETCH)
    }

    /// The length that its movements are measured in: its own, but never so small that jitter counts.
    pub fn unit(&self) -> f32 {
        median(self.points.iter().map(TrackPoint::length)) + self.jitter()
    }

    pub(super) fn jitter(&self) -> f32 {
        0.04 * (self.picture.pixels() as f32).sqrt()
    }

    /// The share of the picture that it covers while it is seen.
    pub fn share_of_picture(&self) -> f32 {
        median(self.points.iter().map(|point| point.area)).max(1.0) / self.picture.pixels() as f32
    }

    /// The share of the samples at which it is seen.
    pub fn in_view(&self) -> f32 {
        self.points.len().max(1) as f32 / self.times_s.len().max(1) as f32
    }

    /// How likely a person is to mean it, other things equal, as a log weight: large, central and long in view.
    pub fn prominence(&self) -> f32 {
        let (width, height) = (self.picture.width as f32, self.picture.height as f32);
        let off_centre = median(
            self.points
                .iter()
                .map(|point| (point.centre.0 / width - 0.5).hypot(point.centre.1 / height - 0.5)),
        );
        0.5 * self.share_of_picture().ln() + 0.7 * self.in_view().ln() - 1.5 * off_centre
    }
}

/// Whether most of an object is hidden for a moment. The rest of it would seem to dart about.
fn is_eclipsed(areas: &[usize], sample: usize) -> bool {
    let reach = (areas.len() / 6).max(1);
    let largest = |areas: &mut dyn Iterator<Item = &usize>| areas.take(reach).max().copied().unwrap_or(0);
    let around = largest(&mut areas[..sample].iter().rev()).min(largest(&mut areas[sample + 1..].iter()));
    areas[sample] * 10 < around * 6
}

/// Left, right, top and bottom.
pub fn edges_touched(rect: Rect, picture: Size) -> [bool; 4] {
    let inner = picture.rect().grown(-0.004 * (picture.width + picture.height) as f32 / 2.0);
    [rect.x1 <= inner.x1, rect.x2 >= inner.x2, rect.y1 <= inner.y1, rect.y2 >= inner.y2]
}

fn clipping(from: &TrackPoint, to: &TrackPoint, picture: Size) -> [bool; 4] {
    let (before, after) = (edges_touched(from.rect, picture), edges_touched(to.rect, picture));
    std::array::from_fn(|edge| before[edge] || after[edge])
}

/// The movement in the picture. An object that slides out of it is followed by its free edge.
fn shift(from: &TrackPoint, to: &TrackPoint, picture: Size) -> Point {
    let [left, right, top, bottom] = clipping(from, to, picture);
    let along = |clipped: (bool, bool), low: f32, centre: f32, high: f32| match clipped {
        (true, false) => high,
        (false, true) => low,
        _ => centre,
    };
    (
        along(
            (left, right),
            to.rect.x1 - from.rect.x1,
            to.centre.0 - from.centre.0,
            to.rect.x2 - from.rect.x2,
        ),
        along(
            (top, bottom),
            to.rect.y1 - from.rect.y1,
            to.centre.1 - from.centre.1,
            to.rect.y2 - from.rect.y2,
        ),
    )
}

/// The shift that opposite edges agree on, beyond that of the `ground`. Being hidden moves only one edge.
fn undoubted_shift(from: &TrackPoint, to: &TrackPoint, picture: Size, ground: Point) -> Point {
    let ([left, right, top, bottom], (a, b)) = (clipping(from, to, picture), (from.rect, to.rect));
    let along = |clipped: (bool, bool), usual: f32, low: f32, high: f32| match clipped {
        (true, false) => high,
        (false, true) => low,
        _ => usual.clamp(low.min(high), low.max(high)),
    };
    (
        along((left, right), ground.0, b.x1 - a.x1, b.x2 - a.x2),
        along((top, bottom), ground.1, b.y1 - a.y1, b.y2 - a.y2),
    )
}

/// Turning changes an object's width, and hiding either side; only distance changes both.
fn growth(from: &TrackPoint, to: &TrackPoint, picture: Size) -> f32 {
    let [left, right, top, bottom] = clipping(from, to, picture);
    let (wider, taller) =
        ((to.rect.width() / from.rect.width()).ln(), (to.rect.height() / from.rect.height()).ln());
    if left || right || top || bottom { 0.0 } else { 0.25 * wider + 0.75 * taller }
}
