//! Affine maps of the picture plane, and fitting one to points that mostly agree.

use serde::{Deserialize, Serialize};

use super::median;

pub type Point = (f32, f32);

/// Each row gives one output coordinate from `[x, y, 1]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Affine(pub [[f32; 3]; 2]);

pub fn distance(a: Point, b: Point) -> f32 {
    (a.0 - b.0).hypot(a.1 - b.1)
}

impl Affine {
    pub const IDENTITY: Self = Self::shift((0.0, 0.0));

    pub const fn shift((x, y): Point) -> Self {
        Self([[1.0, 0.0, x], [0.0, 1.0, y]])
    }

    pub fn apply(self, (x, y): Point) -> Point {
        let [across, down] = self.0.map(|[a, b, c]| a * x + b * y + c);
        (across, down)
    }

    /// This map, followed by `next`.
    pub fn then(self, next: Self) -> Self {
        let [[a, b, x], [c, d, y]] = self.0;
        Self(next.0.map(|[p, q, r]| [p * a + q * c, p * b + q * d, p * x + q * y + r]))
    }

    /// The logarithm of how much it enlarges lengths.
    pub fn log_scale(self) -> f32 {
        let [[a, b, _], [c, d, _]] = self.0;
        (a * d - b * c).max(1e-3).ln() / 2.0
    }

    /// `None` for a map that flattens or mirrors the plane.
    pub fn inverse(self) -> Option<Self> {
        let [[a, b, x], [c, d, y]] = self.0;
        let area = a * d - b * c;
        let rows = [[d, -b, b * y - d * x], [-c, a, c * x - a * y]];
        (area > 1e-3).then(|| Self(rows.map(|row| row.map(|value| value / area))))
    }

    /// The map that takes most first points to their second; the rest are ignored. `None` of too few pairs.
    pub fn fit(pairs: &[(Point, Point)]) -> Option<Self> {
        if pairs.len() < 3 {
            return None;
        }
        let shift = |pick: fn(Point) -> f32| median(pairs.iter().map(|&(from, to)| pick(to) - pick(from)));
        let mut map = Self::shift((shift(|point| point.0), shift(|point| point.1)));
        for _ in 0..8 {
            let miss = |&(from, to): &(Point, Point)| distance(map.apply(from), to);
            let tolerated = 1.5 * median(pairs.iter().map(miss)) + 0.1;
            let agreeing: Vec<_> = pairs.iter().copied().filter(|pair| miss(pair) <= tolerated).collect();
            map = Self::least_squares(&agreeing);
        }
        Some(map)
    }

    fn least_squares(pairs: &[(Point, Point)]) -> Self {
        let mean = |value: &dyn Fn(&(Point, Point)) -> f32| {
            pairs.iter().map(value).sum::<f32>() / pairs.len() as f32
        };
        let (x, y) = (mean(&|pair| pair.0.0), mean(&|pair| pair.0.1));
        // The added square pixel keeps points along one line from deciding the direction across it.
        let (xx, yy) =
            (mean(&|pair| (pair.0.0 - x).powi(2)) + 1.0, mean(&|pair| (pair.0.1 - y).powi(2)) + 1.0);
        let xy = mean(&|pair| (pair.0.0 - x) * (pair.0.1 - y));
        let solve = |moved: &dyn Fn(&(Point, Point)) -> f32| {
            let (with_x, with_y) =
                (mean(&|pair| moved(pair) * (pair.0.0 - x)), mean(&|pair| moved(pair) * (pair.0.1 - y)));
            let determinant = xx * yy - xy * xy;
            let (a, b) =
                ((with_x * yy - with_y * xy) / determinant, (with_y * xx - with_x * xy) / determinant);
            [a, b, mean(moved) - a * x - b * y]
        };
        let (mut across, mut down) = (solve(&|pair| pair.1.0 - pair.0.0), solve(&|pair| pair.1.1 - pair.0.1));
        across[0] += 1.0;
        down[1] += 1.0;
        Self([across, down])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fit_ignores_a_third_of_points_that_move_by_themselves() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..50 {
            let mut small = || 0.1 * random.f32() - 0.05;
            let truth = Affine([
                [1.0 + small(), small(), 300.0 * small()],
                [small(), 1.0 + small(), 300.0 * small()],
            ]);
            let pairs: Vec<_> = (0..90)
                .map(|index| {
                    let from = (400.0 * random.f32(), 300.0 * random.f32());
                    let to = truth.apply(from);
                    (from, if index % 3 == 0 { (to.0 + 45.0, to.1 - 30.0) } else { to })
                })
                .collect();
            let fitted = Affine::fit(&pairs).unwrap();
            assert!(distance(fitted.apply((380.0, 20.0)), truth.apply((380.0, 20.0))) < 0.5);
            assert!(distance(truth.inverse().unwrap().apply(truth.apply((9.0, 70.0))), (9.0, 70.0)) < 0.01);
        }
    }
}
