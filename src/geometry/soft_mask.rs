//! A mask as a network gives it: a square grid of logits laid over part of a picture.

use std::sync::Arc;

use super::{Mask, Rect, Size};

/// The logit of every place that the grid does not cover.
const OUTSIDE: f32 = -32.0;
/// The logit of a place that belongs to another object.
const TAKEN: f32 = -6.0;
/// The logit of a place that a given mask covers wholly.
const SUREST: f32 = 10.0;
/// The logit of every place when the object is hidden.
const HIDDEN: f32 = -1024.0;

#[derive(Clone, Debug)]
pub struct SoftMask {
    /// The part of the picture that the grid covers.
    pub view: Rect,
    pub side: usize,
    /// In reading order; above 0 is inside the object.
    pub logits: Arc<[f32]>,
}

impl SoftMask {
    /// Each grid point is set by how much of its square `mask` covers.
    pub fn of(mask: &Mask, view: Rect, side: usize) -> Self {
        // Each square is probed at three by three points.
        let probes = |from: f32, length: f32| {
            let along = |probe: usize| ((probe / 3) as f32 + ((probe % 3) as f32 + 0.5) / 3.0) / side as f32;
            Vec::from_iter((0..3 * side).map(|probe| from + along(probe) * length))
        };
        let (columns, rows) = (probes(view.x1, view.width()), probes(view.y1, view.height()));
        let within = |probes: &[f32], from: u32, to: u32| {
            probes.partition_point(|&at| at < from as f32)..probes.partition_point(|&at| at < to as f32)
        };
        let mut covered = vec![0_u8; side * side];
        for run in mask.runs() {
            for row in within(&rows, run.y, run.y + 1) {
                within(&columns, run.start, run.end)
                    .for_each(|column| covered[row / 3 * side + column / 3] += 1);
            }
        }
        Self {
            view,
            side,
            logits: covered.into_iter().map(|count| SUREST * (f32::from(count) / 4.5 - 1.0)).collect(),
        }
    }

    /// The same grid, for an object that is hidden.
    pub fn emptied(&self) -> Self {
        Self { logits: vec![HIDDEN; self.logits.len()].into(), ..*self }
    }

    pub fn is_emptied(&self) -> bool {
        self.logits.first() == Some(&HIDDEN)
    }

    /// The two grid lines around a place `along` the view's `length`, and the share of the second.
    fn taps(&self, along: f32, length: f32) -> (usize, usize, f32) {
        let place = (along / length * self.side as f32 - 0.5).max(0.0);
        let first = (place as usize).min(self.side - 1);
        (first, (first + 1).min(self.side - 1), place - first as f32)
    }

    /// The logit at a point of the picture, interpolated bilinearly.
    pub fn at(&self, x: f32, y: f32) -> f32 {
        if !self.view.contains((x, y)) {
            return OUTSIDE;
        }
        let (left, right, across) = self.taps(x - self.view.x1, self.view.width());
        let (top, bottom, down) = self.taps(y - self.view.y1, self.view.height());
        let row = |y: usize| {
            self.logits[y * self.side + left] * (1.0 - across) + self.logits[y * self.side + right] * across
        };
        row(top) * (1.0 - down) + row(bottom) * down
    }

    /// The centre, in the picture, of each grid point inside the object.
    pub fn inside(&self) -> impl Iterator<Item = (f32, f32)> + '_ {
        self.logits.iter().enumerate().filter(|(_, logit)| **logit > 0.0).map(|(index, _)| self.point(index))
    }

    fn point(&self, index: usize) -> (f32, f32) {
        let ((width, height), row, column) =
            (self.step(), (index / self.side) as f32, (index % self.side) as f32);
        (self.view.x1 + (column + 0.5) * width, self.view.y1 + (row + 0.5) * height)
    }

    /// A box that holds every point whose logit is above 0.
    pub fn bounds(&self) -> Option<Rect> {
        let (width, height) = self.step();
        let ends = self.logits.chunks(self.side).enumerate().filter_map(|(y, row)| {
            let is_inside = |logit: &f32| *logit > 0.0;
            Some(
                [row.iter().position(is_inside)?, row.iter().rposition(is_inside)?]
                    .map(|x| y * self.side + x),
            )
        });
        ends.flatten().map(|end| Rect::around(self.point(end), 2.0 * width, 2.0 * height)).reduce(Rect::hull)
    }

    /// How little the area changes when the threshold moves by `margin` either way; 1 is not at all.
    pub fn stability(&self, margin: f32) -> f32 {
        let above = |threshold: f32| self.logits.iter().filter(|&&logit| logit > threshold).count();
        match above(-margin) {
            0 => 1.0,
            loose => above(margin) as f32 / loose as f32,
        }
    }

    /// The same, less the pixels of `taken`.
    pub fn without(&self, taken: &Mask) -> Self {
        let keep = |(index, &logit): (usize, &f32)| {
            let (x, y) = self.point(index);
            if logit > 0.0 && taken.contains(x as u32, y as u32) { TAKEN } else { logit }
        };
        Self { logits: self.logits.iter().enumerate().map(keep).collect(), ..*self }
    }

    pub fn to_mask(&self, size: Size) -> Mask {
        let Some(bounds) = self.bounds() else { return Mask::empty(size) };
        // What `at` gives, with each column's and each row's share of the work done once.
        let taps = |count: u32, from: f32, to: f32| {
            let centres = (0..count).map(|at| at as f32 + 0.5);
            Vec::from_iter(
                centres.map(|at| (from..to).contains(&at).then(|| self.taps(at - from, to - from))),
            )
        };
        let Rect { x1, y1, x2, y2 } = self.view;
        let (columns, rows, logits) = (taps(size.width, x1, x2), taps(size.height, y1, y2), &*self.logits);
        Mask::from_fn_within(size, bounds, |x, y| {
            columns[x as usize].zip(rows[y as usize]).is_some_and(
                |((left, right, across), (top, bottom, down))| {
                    let row = |y: usize| {
                        logits[y * self.side + left] * (1.0 - across) + logits[y * self.side + right] * across
                    };
                    row(top) * (1.0 - down) + row(bottom) * down > 0.0
                },
            )
        })
    }

    fn step(&self) -> (f32, f32) {
        (self.view.width() / self.side as f32, self.view.height() / self.side as f32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_over_part_of_a_picture_lands_in_that_part() {
        let logits = (0..16).map(|index| if index == 5 || index == 6 { 1.0 } else { -1.0 }).collect();
        let soft = SoftMask { view: Rect::new(100.0, 20.0, 140.0, 60.0), side: 4, logits };
        assert_eq!(soft.to_mask(Size::new(200, 100)).bounds(), Some(Rect::new(110.0, 30.0, 130.0, 40.0)));
        assert!(soft.at(99.0, 35.0) < -1.0);
    }

    #[test]
    fn the_mask_is_where_the_logit_is_above_zero() {
        let (mut random, size) = (fastrand::Rng::with_seed(5), Size::new(60, 40));
        for _ in 0..50 {
            let mut place = |most: f32| most * random.f32();
            let view = Rect::around((place(60.0), place(40.0)), 1.0 + place(70.0), 1.0 + place(70.0));
            let soft = SoftMask { view, side: 6, logits: (0..36).map(|_| place(2.0) - 1.5).collect() };
            assert_eq!(
                soft.to_mask(size),
                Mask::from_fn(size, |x, y| soft.at(x as f32 + 0.5, y as f32 + 0.5) > 0.0)
            );
        }
    }
}
