//! Optical flow at chosen points, by pyramidal Lucas–Kanade checked in both directions.

use image::RgbImage;

use crate::geometry::{Point, Rect, Size, distance};
use crate::media::{Filter, resize};

/// Flow is measured on a copy with at most this many pixels.
const WORKING_PIXELS: usize = 480 * 270;
const RADIUS: usize = 4;
const SIDE: usize = 2 * RADIUS + 1;
const WINDOW: usize = SIDE * SIDE;
const SMALLEST_SIDE: usize = 12;
/// How far, in working pixels, a point may end from its start after going there and back.
const ROUND_TRIP: f32 = 1.0;

fn dot(a: &[f32; WINDOW], b: &[f32; WINDOW]) -> f32 {
    ndarray::aview1(a).dot(&ndarray::aview1(b))
}

fn difference(mut a: [f32; WINDOW], b: &[f32; WINDOW], scale: f32) -> [f32; WINDOW] {
    a.iter_mut().zip(b).for_each(|(a, b)| *a = (*a - b) * scale);
    a
}

struct Plane {
    width: usize,
    height: usize,
    grey: Vec<f32>,
}

impl Plane {
    fn halved(&self) -> Self {
        let (width, height) = (self.width / 2, self.height / 2);
        let mut grey = Vec::with_capacity(width * height);
        for rows in self.grey.chunks_exact(2 * self.width) {
            let (upper, lower) = rows.split_at(self.width);
            let squares = upper.as_chunks::<2>().0.iter().zip(lower.as_chunks::<2>().0);
            grey.extend(squares.map(|([a, b], [c, d])| (a + b + c + d) / 4.0));
        }
        Self { width, height, grey }
    }

    /// The window around a point, less its mean so that a change of exposure does not count as motion.
    fn window(&self, (x, y): Point) -> [f32; WINDOW] {
        let (left, top) = ((x - 0.5).floor(), (y - 0.5).floor());
        let (across, down) = (x - 0.5 - left, y - 0.5 - top);
        let taps = |start: f32, length: usize| {
            let (mut taps, first) = ([0; SIDE + 1], start as i32 as i64 - RADIUS as i64);
            (first..).zip(&mut taps).for_each(|(at, tap)| *tap = at.clamp(0, length as i64 - 1) as usize);
            taps
        };
        let (columns, rows) = (taps(left, self.width), taps(top, self.height));
        // Plain loops, since this is where carrying masks spends its time.
        let (mut mixed, mut window) = ([0.0; WINDOW + SIDE], [0.0; WINDOW]);
        let is_inside = columns[SIDE] == columns[0] + SIDE;
        for (mixed, row) in mixed.as_chunks_mut::<SIDE>().0.iter_mut().zip(rows) {
            let (row, mut grey) = (&self.grey[row * self.width..], [0.0; SIDE + 1]);
            if is_inside {
                grey.copy_from_slice(&row[columns[0]..=columns[SIDE]]);
            } else {
                grey.iter_mut().zip(columns).for_each(|(grey, column)| *grey = row[column]);
            }
            for x in 0..SIDE {
                mixed[x] = grey[x] * (1.0 - across) + grey[x + 1] * across;
            }
        }
        for at in 0..WINDOW {
            window[at] = mixed[at] * (1.0 - down) + mixed[at + SIDE] * down;
        }
        let mean = dot(&window, &[1.0 / WINDOW as f32; WINDOW]);
        window.iter_mut().for_each(|grey| *grey -= mean);
        window
    }

    /// Where `point` went in `next`, starting from `guess`; `None` where there is no texture to tell by.
    fn refine(&self, next: &Self, (x, y): Point, mut guess: Point) -> Option<Point> {
        let slope = |before: Point, after: Point| difference(self.window(after), &self.window(before), 0.5);
        let (dx, dy) = (slope((x - 1.0, y), (x + 1.0, y)), slope((x, y - 1.0), (x, y + 1.0)));
        let (xx, xy, yy) = (dot(&dx, &dx), dot(&dx, &dy), dot(&dy, &dy));
        let determinant = xx * yy - xy * xy;
        if determinant <= 0.1 * WINDOW as f32 * (xx + yy) {
            return None;
        }
        let template = self.window((x, y));
        for _ in 0..8 {
            let error = difference(template, &next.window(guess), 1.0);
            let (ex, ey) = (dot(&error, &dx), dot(&error, &dy));
            let step = ((yy * ex - xy * ey) / determinant, (xx * ey - xy * ex) / determinant);
            guess = (guess.0 + step.0, guess.1 + step.1);
            if step.0.hypot(step.1) < 0.05 {
                break;
            }
        }
        Some(guess)
    }
}

/// A grey picture at several scales, finest first.
pub struct Pyramid {
    /// Working pixels to one of the picture's.
    scale: f32,
    planes: Vec<Plane>,
}

impl Pyramid {
    pub fn new(picture: &RgbImage) -> Self {
        let size = Size::new(picture.width(), picture.height());
        let working = size.within(WORKING_PIXELS);
        let small = resize(picture, size.rect(), working, Filter::Bilinear);
        let grey =
            small.as_chunks().0.iter().map(|&[r, g, b]| (f32::from(r) + f32::from(g) + f32::from(b)) / 3.0);
        let finest =
            Plane { width: working.width as usize, height: working.height as usize, grey: grey.collect() };
        let coarser =
            |plane: &Plane| (plane.width.min(plane.height) >= 2 * SMALLEST_SIDE).then(|| plane.halved());
        Self {
            scale: working.width as f32 / size.width as f32,
            planes: std::iter::successors(Some(finest), coarser).collect(),
        }
    }

    fn one_way(&self, next: &Self, (x, y): Point) -> Option<Point> {
        let mut moved = (0.0, 0.0);
        for (level, (here, there)) in self.planes.iter().zip(&next.planes).enumerate().rev() {
            let scale = self.scale / (1 << level) as f32;
            match here.refine(there, (x * scale, y * scale), ((x + moved.0) * scale, (y + moved.1) * scale)) {
                Some(found) => moved = (found.0 / scale - x, found.1 / scale - y),
                None if level == 0 => return None,
                None => {}
            }
        }
        Some((x + moved.0, y + moved.1))
    }

    /// Each of the points that could be followed, with its place in `next`.
    pub fn follow(&self, next: &Self, points: impl Iterator<Item = Point>) -> Vec<(Point, Point)> {
        let followed = points.filter_map(|from| {
            let to = self.one_way(next, from)?;
            (distance(next.one_way(self, to)?, from) * self.scale < ROUND_TRIP).then_some((from, to))
        });
        followed.collect()
    }
}

/// The centres of `side` by `side` equal parts of `region`.
pub fn grid(region: Rect, side: usize) -> impl Iterator<Item = Point> {
    let along = move |step: usize| (step as f32 + 0.5) / side as f32;
    (0..side * side).map(move |index| {
        (region.x1 + along(index % side) * region.width(), region.y1 + along(index / side) * region.height())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Affine;

    fn texture(shift: Point) -> RgbImage {
        RgbImage::from_fn(320, 200, |x, y| {
            let (x, y) = (x as f32 - shift.0, y as f32 - shift.1);
            let waves = (x / 31.0).sin() * (y / 23.0).cos()
                + (x / 11.0 + y / 17.0).sin()
                + (x / 4.3).cos() * (y / 3.7).sin();
            image::Rgb([(128.0 + 40.0 * waves) as u8; 3])
        })
    }

    #[test]
    fn a_pan_is_measured_to_a_fraction_of_a_pixel() {
        let (before, after) = (Pyramid::new(&texture((0.0, 0.0))), Pyramid::new(&texture((13.5, -6.25))));
        let motion = Affine::fit(&before.follow(&after, grid(Size::new(320, 200).rect(), 10))).unwrap();
        assert!(distance(motion.apply((160.0, 100.0)), (173.5, 93.75)) < 0.2);
    }

    #[test]
    fn a_blank_picture_has_no_measurable_motion() {
        let blank = Pyramid::new(&RgbImage::new(64, 48));
        assert_eq!(blank.follow(&blank, grid(Size::new(64, 48).rect(), 6)), []);
    }
}
