//! What surrounds a point, and finding that again in another frame.

use image::RgbImage;

use crate::geometry::{Affine, Point, Rect, Size};
use crate::media::{Filter, resize};

/// Points are followed on a copy with at most this many pixels.
const WORKING_PIXELS: usize = 640 * 360;
const LEVELS: usize = 4;
/// The coarsest level of a template, which leaves one for its surroundings.
const WIDEST: usize = LEVELS - 2;
const ENOUGH_DETAIL: f32 = 0.05;
const RADIUS: f32 = 7.0;
/// Of the square that holds a template and the neighbours that give its slopes.
const SIDE: usize = 2 * RADIUS as usize + 3;
const SOUGHT_RADIUS: usize = 5;
const SOUGHT_SIDE: usize = 2 * SOUGHT_RADIUS + 1;
/// A fit's unknowns: shift, the four terms of turning and stretching, and gain.
const UNKNOWNS: usize = 7;

type Colour = [f32; 3];

/// A frame at the working size and at halves of that. All places here are in working pixels.
pub struct Canvas([RgbImage; LEVELS]);

impl Canvas {
    pub fn size_for(picture: Size) -> Size {
        picture.within(WORKING_PIXELS)
    }

    pub fn new(picture: &RgbImage) -> Self {
        let size = Size::new(picture.width(), picture.height());
        let mut next = resize(picture, size.rect(), Self::size_for(size), Filter::Bilinear);
        Self(std::array::from_fn(|_| {
            let half = Size::new((next.width() / 2).max(1), (next.height() / 2).max(1));
            let even = Size::new(2 * half.width, 2 * half.height).rect();
            let halved = resize(&next, even, half, Filter::Bilinear);
            std::mem::replace(&mut next, halved)
        }))
    }

    pub fn picture(&self) -> &RgbImage {
        &self.0[0]
    }

    pub fn rect(&self) -> Rect {
        Size::new(self.0[0].width(), self.0[0].height()).rect()
    }

    /// `None` outside the picture.
    fn colour(&self, level: usize, (x, y): Point) -> Option<Colour> {
        let (image, scale) = (&self.0[level], 1.0 / (1 << level) as f32);
        let taps = |at: f32, length: u32| {
            let centred = (0.0..=length as f32).contains(&at).then(|| (at - 0.5).max(0.0))?;
            let first = centred as u32;
            Some((first, (first + 1).min(length - 1), centred - first as f32))
        };
        let ((left, right, across), (top, bottom, down)) =
            (taps(x * scale, image.width())?, taps(y * scale, image.height())?);
        let mix = |a: Colour, b: Colour, share: f32| std::array::from_fn(|c| a[c] + (b[c] - a[c]) * share);
        let row = |y| mix(image[(left, y)].0.map(f32::from), image[(right, y)].0.map(f32::from), across);
        Some(mix(row(top), row(bottom), down))
    }
}

#[derive(Clone)]
struct Sample {
    /// From the point, in pixels of the template's level.
    offset: Point,
    colour: Colour,
    slopes: [Colour; 2],
    /// Falls with the distance from the point.
    weight: f32,
    /// The squared difference at which it counts as half matched.
    tolerance: f32,
}

/// Where a template lies on a frame, and how much brighter it is there.
#[derive(Clone, Copy)]
pub struct Pose {
    pub map: Affine,
    gain: f32,
}

impl Pose {
    pub fn place(self) -> Point {
        self.map.apply((0.0, 0.0))
    }

    fn at(mut self, (x, y): Point) -> Self {
        (self.map.0[0][2], self.map.0[1][2]) = (x, y);
        self
    }
}

#[derive(Clone, Copy)]
pub struct Fit {
    pub pose: Pose,
    /// From 0 to 1: how much of the template is matched, near the point above all.
    pub likeness: f32,
}

/// The pixels around a point on one frame.
#[derive(Clone)]
pub struct Template {
    samples: Vec<Sample>,
    level: usize,
    /// Where it was last matched, moved with the camera since.
    pub pose: Pose,
}

impl Template {
    /// The closest template that has detail in every direction, which a plain area has only from afar.
    pub fn closest(canvas: &Canvas, place: Point) -> Self {
        let mut closer = (0..WIDEST).map(|level| Self::new(canvas, place, level));
        closer
            .find(|template| template.detail() >= ENOUGH_DETAIL)
            .unwrap_or_else(|| Self::new(canvas, place, WIDEST))
    }

    /// The same point from twice as far.
    pub fn wider(&self, canvas: &Canvas) -> Self {
        Self::new(canvas, self.pose.place(), self.level + 1)
    }

    fn new(canvas: &Canvas, (x, y): Point, level: usize) -> Self {
        let step = (1 << level) as f32;
        let map = Affine([[step, 0.0, x], [0.0, step, y]]);
        let at = |index: usize| ((index % SIDE) as f32 - RADIUS - 1.0, (index / SIDE) as f32 - RADIUS - 1.0);
        let colours: Vec<_> =
            (0..SIDE * SIDE).map(|index| canvas.colour(level, map.apply(at(index)))).collect();
        let sample = |index: usize| {
            let offset @ (u, v) =
                Some(at(index)).filter(|(u, v)| u * u + v * v <= RADIUS * (RADIUS + 1.0))?;
            let slope = |stride: usize| {
                let (before, after) = (colours[index - stride]?, colours[index + stride]?);
                Some(std::array::from_fn(|c| (after[c] - before[c]) / 2.0))
            };
            let (slopes, weight) = ([slope(1)?, slope(SIDE)?], (-(u * u + v * v) / 50.0).exp());
            Some(Sample { offset, colour: colours[index]?, slopes, weight, tolerance: 0.0 })
        };
        let mut template = Self {
            samples: (0..SIDE * SIDE).filter_map(sample).collect(),
            level,
            pose: Pose { map, gain: 1.0 },
        };
        let usual: Colour = std::array::from_fn(|c| template.mean(|sample| sample.colour[c]));
        let contrast = template.mean(|sample| square(std::array::from_fn(|c| sample.colour[c] - usual[c])));
        for sample in &mut template.samples {
            // Noise, a change of template in proportion to the contrast, and a slight misplacement.
            let steepness = square(sample.slopes[0]) + square(sample.slopes[1]);
            sample.tolerance = 30.0 + 0.15 * contrast + 0.25 * steepness;
        }
        template
    }

    fn mean(&self, value: impl Fn(&Sample) -> f32) -> f32 {
        let sum =
            |value: &dyn Fn(&Sample) -> f32| self.samples.iter().map(|s| s.weight * value(s)).sum::<f32>();
        sum(&value) / sum(&|_| 1.0).max(f32::MIN_POSITIVE)
    }

    /// The mean squared slope, against the tolerance, in the direction where that is least.
    fn detail(&self) -> f32 {
        let [xx, xy, yy] =
            [(0, 0), (0, 1), (1, 1)].map(|(a, b)| self.mean(|s| dot(s.slopes[a], s.slopes[b]) / s.tolerance));
        (xx + yy - (xx - yy).hypot(2.0 * xy)) / 2.0
    }

    /// Slides, turns and stretches the template from `guess` to where it matches best. Pixels that do not match
    /// lose their say, so that something in front of a part of it does not drag it along.
    /// `doubt` is how far off the guess may be. `None` if it ends outside the picture.
    pub fn fit(&self, canvas: &Canvas, guess: Point, doubt: f32) -> Option<Fit> {
        let level = (self.pose.map.log_scale() / 2_f32.ln()).round().clamp(0.0, LEVELS as f32 - 1.0) as usize;
        // How firmly each unknown keeps to the guess where the pixels do not decide it.
        let (shift, start) = (0.1 * ((1 << level) as f32 / doubt).powi(2), self.pose.at(guess));
        let stiffness: [f32; UNKNOWNS] =
            std::array::from_fn(|unknown| if unknown < 2 { shift } else { 1000.0 });
        let (mut change, mut fit) = ([0.0; UNKNOWNS], Fit { pose: start, likeness: 0.0 });
        for round in 0..10 {
            let [x, y, a, b, c, d, gain] = change;
            let map = Affine([[1.0 + a, b, x], [c, 1.0 + d, y]]).then(start.map);
            let pose = Pose { map, gain: start.gain * (1.0 + gain.clamp(-0.25, 0.25)) };
            let mut system = [[0.0; UNKNOWNS + 1]; UNKNOWNS];
            for (unknown, row) in system.iter_mut().enumerate() {
                (row[unknown], row[UNKNOWNS]) = (stiffness[unknown], -stiffness[unknown] * change[unknown]);
            }
            let (mut matched, mut total) = (0.0, f32::MIN_POSITIVE);
            for Sample { offset: (u, v), colour, slopes: [across, down], weight, tolerance } in &self.samples
            {
                let Some(seen) = canvas.colour(level, map.apply((*u, *v))) else { continue };
                let error: Colour = std::array::from_fn(|c| colour[c] - seen[c] / pose.gain);
                let agreement = tolerance / (tolerance + square(error));
                let nearness = weight + 2.0 * weight.powi(8);
                (matched, total) = (matched + nearness * agreement, total + nearness);
                let say = weight * agreement * agreement.sqrt() / (3.0 * tolerance);
                for c in 0..3 {
                    let (dx, dy) = (across[c], down[c]);
                    let terms = [dx, dy, dx * u, dx * v, dy * u, dy * v, -colour[c], error[c]];
                    for unknown in 0..UNKNOWNS {
                        let scaled = say * terms[unknown];
                        (0..=UNKNOWNS).for_each(|column| system[unknown][column] += scaled * terms[column]);
                    }
                }
            }
            fit = Fit { pose, likeness: matched / total };
            let step = solve(system);
            let is_settled = step[0].hypot(step[1]) < 0.03 && step[UNKNOWNS - 1].abs() < 0.005;
            if is_settled || round >= 2 && fit.likeness < 0.35 {
                break;
            }
            change = std::array::from_fn(|unknown| change[unknown] + step[unknown]);
        }
        canvas.rect().contains(fit.pose.place()).then_some(fit)
    }

    /// Up to `count` separate places in `region` whose pixels differ least from these, unturned.
    pub fn seek(&self, canvas: &Canvas, region: Rect, count: usize) -> Vec<Point> {
        let (image, step) = (&canvas.0[self.level], (1 << self.level) as f32);
        let is_central =
            |sample: &&Sample| sample.offset.0.abs().max(sample.offset.1.abs()) <= SOUGHT_RADIUS as f32;
        let sought: Vec<u8> =
            self.samples.iter().filter(is_central).flat_map(|s| s.colour.map(|c| c as u8)).collect();
        if sought.len() < 3 * SOUGHT_SIDE * SOUGHT_SIDE {
            return Vec::new();
        }
        let span = |from: f32, to: f32, length: u32| {
            ((from / step) as usize).max(SOUGHT_RADIUS)
                ..((to / step) as usize).min((length as usize).saturating_sub(SOUGHT_RADIUS))
        };
        let mut best = Vec::<(u32, usize, usize)>::new();
        for y in span(region.y1, region.y2, image.height()) {
            for x in span(region.x1, region.x2, image.width()) {
                let worst = best.get(count - 1).map_or(u32::MAX, |found| found.0);
                let mut rows = sought.as_chunks::<{ 3 * SOUGHT_SIDE }>().0.iter().zip(y - SOUGHT_RADIUS..);
                let difference = rows.try_fold(0, |sum, (row, y)| {
                    let seen =
                        &image.as_raw()[3 * (y * image.width() as usize + x - SOUGHT_RADIUS)..][..row.len()];
                    Some(sum + row.iter().zip(seen).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>())
                        .filter(|&sum| sum < worst)
                });
                let is_near = |found: &(u32, usize, usize)| found.1.abs_diff(x).max(found.2.abs_diff(y)) <= 2;
                if let Some(difference) = difference
                    && !best.iter().any(|found| is_near(found) && found.0 <= difference)
                {
                    best.retain(|found| !is_near(found));
                    best.push((difference, x, y));
                    best.sort_unstable();
                    best.truncate(count);
                }
            }
        }
        best.into_iter().map(|(_, x, y)| ((x as f32 + 0.5) * step, (y as f32 + 0.5) * step)).collect()
    }
}

/// Averaged over the channels, as is `square`.
fn dot(a: Colour, b: Colour) -> f32 {
    (a[0] * b[0] + a[1] * b[1] + a[2] * b[2]) / 3.0
}

fn square(colour: Colour) -> f32 {
    dot(colour, colour)
}

/// Gauss–Jordan elimination. The matrix is positive definite, so no pivot is zero.
fn solve(mut system: [[f32; UNKNOWNS + 1]; UNKNOWNS]) -> [f32; UNKNOWNS] {
    for unknown in 0..UNKNOWNS {
        let pivot = system[unknown].map(|term| term / system[unknown][unknown]);
        system = system.map(|row| std::array::from_fn(|column| row[column] - row[unknown] * pivot[column]));
        system[unknown] = pivot;
    }
    system.map(|row| row[UNKNOWNS])
}
