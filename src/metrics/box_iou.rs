//! Intersection over union of boxes given as shares of the picture.

use super::share;
use crate::geometry::Size;

/// `[x1, y1, x2, y2]`, where the picture spans 0 to 1.
pub type UnitBox = [f64; 4];

pub fn continuous(a: UnitBox, b: UnitBox) -> f64 {
    let area = |[x1, y1, x2, y2]: UnitBox| (x2 - x1).max(0.0) * (y2 - y1).max(0.0);
    let both = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]);
    share(both, area(a) + area(b) - both)
}

/// IoU in whole pixels, with the quirks of the VOT toolkit, on which published scores rest.
pub fn in_pixels(a: UnitBox, b: UnitBox, size: Size) -> f64 {
    let across = lengths([a[0], a[2]], [b[0], b[2]], size.width);
    let down = lengths([a[1], a[3]], [b[1], b[3]], size.height);
    let (Some(across), Some(down)) = (across, down) else { return 1.0 };
    let [a, b, both] = [0, 1, 2].map(|which| across[which] * down[which]);
    share(both, a + b - both)
}

/// Along one axis, the pixels in `a`, in `b` and in both; `None` if together they span one at most.
fn lengths(a: [f64; 2], b: [f64; 2], side: u32) -> Option<[f64; 3]> {
    let pixels = |length: f64| i64::from(((length * f64::from(side)) as f32).round_ties_even() as i32);
    let [a, b] = [a, b].map(|[from, to]| (pixels(from), pixels(from) + pixels(to - from) - 1));
    let (first, last) = (a.0.min(b.0), a.1.max(b.1));
    // The toolkit loses at the far end as much as the span reaches below 0.
    let limit = last + first.min(0);
    let length = |(from, to): (i64, i64)| (to.min(limit) - from + 1).max(0) as f64;
    (first < last).then(|| [a, b, (a.0.max(b.0), a.1.min(b.1))].map(length))
}
