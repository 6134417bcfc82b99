//! Binary masks, held as the runs of set pixels in each row so that their cost follows their outline.

use serde::{Deserialize, Serialize};

use super::{Rect, Size};

/// Set pixels `start..end` of row `y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub y: u32,
    pub start: u32,
    pub end: u32,
}

/// The pixels of one object in one picture. Runs are in reading order and never touch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mask {
    size: Size,
    runs: Vec<Run>,
}

impl Mask {
    pub fn empty(size: Size) -> Self {
        Self { size, runs: Vec::new() }
    }

    /// From runs that lie within `size`, are in reading order and never touch.
    pub fn from_runs(size: Size, runs: Vec<Run>) -> Self {
        debug_assert!(runs.is_sorted_by(|a, b| (a.y, a.end) < (b.y, b.start)));
        Self { size, runs }
    }

    #[cfg(test)]
    pub fn from_fn(size: Size, is_set: impl FnMut(u32, u32) -> bool) -> Self {
        Self::from_fn_within(size, size.rect(), is_set)
    }

    /// Asks only about the pixels that `window` touches.
    pub fn from_fn_within(size: Size, window: Rect, mut is_set: impl FnMut(u32, u32) -> bool) -> Self {
        let window = window.intersection(size.rect());
        let (left, right) = (window.x1 as u32, window.x2.ceil() as u32);
        let mut runs = Vec::new();
        for y in window.y1 as u32..window.y2.ceil() as u32 {
            let mut open = None;
            for x in left..right {
                match (is_set(x, y), open) {
                    (true, None) => open = Some(x),
                    (false, Some(start)) => {
                        runs.push(Run { y, start, end: x });
                        open = None;
                    }
                    _ => {}
                }
            }
            runs.extend(open.map(|start| Run { y, start, end: right }));
        }
        Self { size, runs }
    }

    /// The pixels that `rect` touches.
    pub fn of_rect(size: Size, rect: Rect) -> Self {
        let Rect { x1, y1, x2, y2 } = rect.intersection(size.rect());
        let (start, end) = (x1 as u32, x2.ceil() as u32);
        let rows = (y1 as u32..y2.ceil() as u32).filter(|_| start < end);
        Self { size, runs: rows.map(|y| Run { y, start, end }).collect() }
    }

    /// From one byte a pixel in reading order; anything but 0 is set.
    #[cfg(test)]
    pub fn from_bytes(size: Size, bytes: &[u8]) -> Self {
        Self::from_fn(size, |x, y| bytes[y as usize * size.width as usize + x as usize] != 0)
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn area(&self) -> usize {
        self.runs.iter().map(|run| (run.end - run.start) as usize).sum()
    }

    /// Every set pixel as `(x, y)`.
    pub fn pixels(&self) -> impl Iterator<Item = (u32, u32)> + '_ {
        self.runs.iter().flat_map(|run| (run.start..run.end).map(|x| (x, run.y)))
    }

    pub fn contains(&self, x: u32, y: u32) -> bool {
        let next = self.runs.partition_point(|run| (run.y, run.end) <= (y, x));
        self.runs.get(next).is_some_and(|run| run.y == y && run.start <= x)
    }

    /// Writes `value` into `canvas`, one element a pixel in reading order, wherever the mask is set.
    pub fn paint<T: Copy>(&self, canvas: &mut [T], value: T) {
        for run in &self.runs {
            let row = run.y as usize * self.size.width as usize;
            canvas[row + run.start as usize..row + run.end as usize].fill(value);
        }
    }

    /// One byte a pixel in reading order: 1 where set, else 0.
    #[cfg(test)]
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.size.pixels()];
        self.paint(&mut bytes, 1);
        bytes
    }

    pub fn bounds(&self) -> Option<Rect> {
        let (top, bottom) = (self.runs.first()?.y, self.runs.last()?.y + 1);
        let left = self.runs.iter().map(|run| run.start).min()?;
        let right = self.runs.iter().map(|run| run.end).max()?;
        Some(Rect::new(left as f32, top as f32, right as f32, bottom as f32))
    }

    pub fn centroid(&self) -> Option<(f32, f32)> {
        let (mut x, mut y, mut area) = (0.0, 0.0, 0.0);
        for run in &self.runs {
            let length = f64::from(run.end - run.start);
            x += length * f64::from(run.start + run.end) / 2.0;
            y += length * (f64::from(run.y) + 0.5);
            area += length;
        }
        (area > 0.0).then(|| ((x / area) as f32, (y / area) as f32))
    }

    /// How many pixels both masks hold.
    pub fn overlap(&self, other: &Self) -> usize {
        let (mut mine, mut theirs, mut shared) = (0, 0, 0);
        while let (Some(a), Some(b)) = (self.runs.get(mine), other.runs.get(theirs)) {
            if a.y == b.y {
                shared += a.end.min(b.end).saturating_sub(a.start.max(b.start)) as usize;
            }
            if (a.y, a.end) <= (b.y, b.end) {
                mine += 1;
            } else {
                theirs += 1;
            }
        }
        shared
    }

    /// Intersection over union; 1 when both masks are empty.
    pub fn iou(&self, other: &Self) -> f64 {
        let shared = self.overlap(other);
        match self.area() + other.area() - shared {
            0 => 1.0,
            either => shared as f64 / either as f64,
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        let mut all = [self.runs.as_slice(), &other.runs].concat();
        all.sort_by_key(|run| (run.y, run.start));
        all.dedup_by(|next, kept| {
            let touching = next.y == kept.y && next.start <= kept.end;
            if touching {
                kept.end = kept.end.max(next.end);
            }
            touching
        });
        Self { size: self.size, runs: all }
    }

    /// The pixels that `other` does not hold.
    pub fn without(&self, other: &Self) -> Self {
        let (mut runs, mut theirs) = (Vec::new(), other.runs.as_slice());
        for &Run { y, mut start, end } in &self.runs {
            theirs = &theirs[theirs.partition_point(|run| (run.y, run.end) <= (y, start))..];
            for hole in theirs.iter().take_while(|run| run.y == y && run.start < end) {
                runs.extend((start < hole.start).then_some(Run { y, start, end: hole.start }));
                start = hole.end;
            }
            runs.extend((start < end).then_some(Run { y, start, end }));
        }
        Self { size: self.size, runs }
    }

    pub fn intersection(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    /// The share of its pixels that `other` holds too; 0 if it has none.
    pub fn share_in(&self, other: &Self) -> f32 {
        self.overlap(other) as f32 / self.area().max(1) as f32
    }

    /// Moved by whole pixels. What leaves the picture is cut off.
    pub fn shifted(&self, (across, down): (f32, f32)) -> Self {
        let along = |x: u32| x.saturating_add_signed(across.round() as i32).min(self.size.width);
        let moved = |run: &Run| {
            let y = run.y.checked_add_signed(down.round() as i32).filter(|&y| y < self.size.height)?;
            Some(Run { y, start: along(run.start), end: along(run.end) }).filter(|run| run.start < run.end)
        };
        Self { size: self.size, runs: self.runs.iter().filter_map(moved).collect() }
    }

    /// Its connected pieces, corners counting as joins, the largest first.
    pub fn pieces(&self) -> Vec<Self> {
        let (runs, mut pieces) = (&self.runs, Vec::new());
        let mut is_taken = vec![false; runs.len()];
        for first in 0..runs.len() {
            let (mut piece, mut due) = (Vec::new(), vec![first]);
            while let Some(at) = due.pop() {
                if !std::mem::replace(&mut is_taken[at], true) {
                    let Run { y, start, end } = runs[at];
                    piece.push(runs[at]);
                    for row in y.checked_sub(1).into_iter().chain([y + 1]) {
                        let from = runs.partition_point(|run| (run.y, run.end) < (row, start));
                        due.extend(
                            (from..runs.len()).take_while(|&at| runs[at].y == row && runs[at].start <= end),
                        );
                    }
                }
            }
            piece.sort_by_key(|run| (run.y, run.start));
            pieces.extend((!piece.is_empty()).then_some(Self { size: self.size, runs: piece }));
        }
        pieces.sort_by_cached_key(|piece| std::cmp::Reverse(piece.area()));
        pieces
    }

    /// The smallest convex shape around it whose sides face in sixteen directions.
    pub fn hull(&self) -> Self {
        let along = |(sin, cos): (f32, f32), x: u32, y: u32| x as f32 * cos + y as f32 * sin;
        let sides: [_; 16] = std::array::from_fn(|at| {
            let facing = (at as f32 * std::f32::consts::FRAC_PI_8).sin_cos();
            let ends =
                self.runs.iter().flat_map(|run| [run.start, run.end - 1].map(|x| along(facing, x, run.y)));
            (facing, super::highest(ends) + 0.01)
        });
        let is_inside = |x, y| sides.iter().all(|&(facing, reach)| along(facing, x, y) <= reach);
        self.bounds()
            .map_or_else(|| self.clone(), |bounds| Self::from_fn_within(self.size, bounds, is_inside))
    }

    /// Whether it reaches an edge of the picture, so that there may be more of the object.
    pub fn is_clipped(&self) -> bool {
        let inner = self.size.rect().grown(-0.005 * (self.size.width + self.size.height) as f32);
        self.bounds().is_some_and(|bounds| !inner.holds(bounds))
    }

    /// The mask at another size, by nearest neighbour.
    pub fn resized(&self, to: Size) -> Self {
        let Some(bounds) = self.bounds() else { return Self::empty(to) };
        let source = |at: u32, from: u32, to: u32| {
            ((2 * u64::from(at) + 1) * u64::from(from) / (2 * u64::from(to))) as u32
        };
        Self::from_fn_within(to, bounds.rescaled(self.size, to), |x, y| {
            self.contains(source(x, self.size.width, to.width), source(y, self.size.height, to.height))
        })
    }
}
