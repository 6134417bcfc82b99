//! Which cells of a frame's features memory attention looks at: all near the object, a sample elsewhere.

use crate::geometry::{Rect, SoftMask};
use crate::vision::Effort;

/// The margin kept whole around the object and the stride of the sample, both in cells.
const KEYS: (usize, usize) = (1, 4);
const QUERIES: (usize, usize) = (4, 3);
/// With high effort, the memory also holds what the object is not: its neighbours.
const CLOSE_KEYS: (usize, usize) = (4, 3);
const CLOSE_QUERIES: (usize, usize) = (6, 2);

/// The cells of a square grid that an object touches.
pub struct Cells {
    side: usize,
    touched: Vec<bool>,
}

/// Some cells that stand for all of them.
pub struct Sample {
    pub places: Vec<i64>,
    /// The logarithm of how many cells each stands for, which attention adds to its score.
    pub bias: Vec<f32>,
    /// For every cell, the position in `places` of the one that stands for it.
    pub nearest: Vec<i64>,
}

impl Cells {
    pub fn under(mask: &SoftMask, view: Rect, side: usize) -> Self {
        let mut touched = vec![false; side * side];
        let cell = |along: f32, length: f32| ((along / length * side as f32) as usize).min(side - 1);
        for (x, y) in mask.inside().filter(|&point| view.contains(point)) {
            touched[cell(y - view.y1, view.height()) * side + cell(x - view.x1, view.width())] = true;
        }
        Self { side, touched }
    }

    pub fn all(&self) -> Sample {
        self.sample((0, 1))
    }

    pub fn keys(&self, effort: Effort) -> Sample {
        self.sample(if effort == Effort::Usual { KEYS } else { CLOSE_KEYS })
    }

    /// A lost object may come back anywhere.
    pub fn queries(&self, effort: Effort) -> Sample {
        if self.touched.contains(&true) {
            self.sample(if effort == Effort::Usual { QUERIES } else { CLOSE_QUERIES })
        } else {
            self.all()
        }
    }

    /// Whether none of them shares its place in a `sample` with another cell.
    pub fn are_whole_in(&self, sample: &Sample) -> bool {
        let mut own = sample.nearest.iter().zip(&self.touched).filter(|(_, touched)| **touched);
        own.all(|(&place, _)| sample.bias[place as usize] == 0.0)
    }

    pub fn union(mut self, other: &Self) -> Self {
        self.touched.iter_mut().zip(&other.touched).for_each(|(own, other)| *own |= other);
        self
    }

    /// The cell of the view `to` that is nearest to a `cell` of the view `from`.
    pub fn moved(&self, cell: i64, from: Rect, to: Rect) -> i64 {
        let side = self.side as i64;
        let along = |at: i64, offset: f32, old: f32, new: f32| {
            (((offset * side as f32 + (at as f32 + 0.5) * old) / new) as i64).clamp(0, side - 1)
        };
        along(cell / side, from.y1 - to.y1, from.height(), to.height()) * side
            + along(cell % side, from.x1 - to.x1, from.width(), to.width())
    }

    fn sample(&self, (margin, stride): (usize, usize)) -> Sample {
        let side = self.side;
        let around = |at: usize| at.saturating_sub(margin)..(at + margin + 1).min(side);
        let is_near = |cell: usize| {
            around(cell / side).any(|y| around(cell % side).any(|x| self.touched[y * side + x]))
        };
        let near: Vec<bool> = (0..side * side).map(is_near).collect();
        // Within each square of the stride, the far cell closest to the middle stands for the far ones.
        let delegate = |cell: usize| {
            let (top, left) = (cell / side / stride * stride, cell % side / stride * stride);
            let square = (top..(top + stride).min(side))
                .flat_map(|y| (left..(left + stride).min(side)).map(move |x| (y, x)));
            let far = square.filter(|(y, x)| !near[y * side + x]);
            let closest =
                far.min_by_key(|(y, x)| y.abs_diff(top + stride / 2) + x.abs_diff(left + stride / 2));
            closest.map_or(cell, |(y, x)| y * side + x)
        };
        let delegates: Vec<usize> =
            (0..side * side).map(|cell| if near[cell] { cell } else { delegate(cell) }).collect();
        let places: Vec<i64> =
            (0..side * side).filter(|&cell| delegates[cell] == cell).map(|cell| cell as i64).collect();
        let position = |cell: usize| places.partition_point(|&place| place < cell as i64);
        let mut counts = vec![0.0_f32; places.len()];
        for &cell in &delegates {
            counts[position(cell)] += 1.0;
        }
        let nearest = delegates.iter().map(|&cell| position(cell) as i64).collect();
        Sample { bias: counts.into_iter().map(f32::ln).collect(), nearest, places }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_stands_for_every_cell_once_and_keeps_the_object_whole() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20 {
            let cells = Cells { side: 32, touched: (0..1024).map(|_| random.u8(..) < 2).collect() };
            for sample in [cells.keys(Effort::Usual), cells.queries(Effort::High), cells.all()] {
                assert!((sample.bias.iter().map(|bias| bias.exp()).sum::<f32>() - 1024.0).abs() < 0.1);
                for cell in (0..1024).filter(|&cell| cells.touched[cell]) {
                    assert_eq!(sample.places[sample.nearest[cell] as usize], cell as i64);
                }
            }
            assert!(cells.keys(Effort::Usual).places.len() < 300);
        }
    }

    #[test]
    fn an_object_that_outruns_the_margin_is_whole_only_among_queries_around_both_places() {
        let at = |left: usize| Cells {
            side: 32,
            touched: (0..1024).map(|cell| (left..left + 3).contains(&(cell % 32))).collect(),
        };
        let queries = at(2).queries(Effort::High);
        assert!(at(8).are_whole_in(&queries) && !at(10).are_whole_in(&queries));
        assert!(at(10).are_whole_in(&at(10).union(&at(2)).queries(Effort::High)));
    }
}
