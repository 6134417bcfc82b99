//! What an export does to masks: growing them, inverting them, and bridging frames on which they fail.

use std::collections::{BTreeMap, VecDeque};

use crate::geometry::{Mask, Rect, Run};
use crate::ids::FrameIndex;
use crate::tasks::Object;
use crate::tasks::outcome::corners;

/// A tracker is often late for an object that comes, and early for one that goes.
const HELD_FRAMES: usize = 2;

/// Left, top, width and height.
pub fn extent(mask: &Mask) -> [u32; 4] {
    let [x1, y1, x2, y2] = mask.bounds().map(corners).unwrap_or_default();
    [x1, y1, x2 - x1, y2 - y1]
}

/// With every pixel that is within `radius` of it.
pub fn grown(mask: &Mask, radius: u32) -> Mask {
    let size = mask.size();
    let reaches = Vec::from_iter((0..=radius).map(|down| (radius * radius - down * down).isqrt()));
    let mut runs = Vec::new();
    for run in mask.runs() {
        runs.extend((run.y.saturating_sub(radius)..size.height.min(run.y + radius + 1)).map(|y| {
            let reach = reaches[y.abs_diff(run.y) as usize];
            Run { y, start: run.start.saturating_sub(reach), end: size.width.min(run.end + reach) }
        }));
    }
    runs.sort_unstable_by_key(|run| (run.y, run.start));
    runs.dedup_by(|next, kept| {
        let touches = next.y == kept.y && next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    Mask::from_runs(size, runs)
}

/// Its filled hull. Pieces that lie further apart than the larger is long get a hull each, so that a stray
/// speck does not hide all that is between.
pub fn hulls(mask: &Mask) -> Vec<Mask> {
    let mut groups = Vec::<Mask>::new();
    for piece in mask.pieces() {
        let is_near = |group: &Mask| {
            group
                .bounds()
                .zip(piece.bounds())
                .is_some_and(|(large, small)| large.grown(large.length()).meets(small))
        };
        match groups.iter_mut().find(|group| is_near(group)) {
            Some(group) => *group = group.union(&piece),
            None => groups.push(piece),
        }
    }
    groups.iter().map(Mask::hull).collect()
}

/// Where the nearest of the boxes `drawn` for an object is on `frame`, on which it has `mask`. The box keeps
/// its margins around the mask, which may be only a part of what was boxed, such as the hair of a head.
pub fn carried_box(
    drawn: &BTreeMap<FrameIndex, Rect>,
    object: &Object,
    frame: FrameIndex,
    mask: &Mask,
) -> Option<Rect> {
    if let Some(rect) = drawn.get(&frame) {
        return Some(*rect);
    }
    let with_mask = drawn.iter().filter(|(at, _)| object.boxes.contains_key(at));
    let (at, rect) = with_mask.min_by_key(|(at, _)| at.abs_diff(frame))?;
    let then = Rect::from(object.boxes[at].map(|corner| corner as f32));
    let now = mask.bounds()?;
    let scale = now.length() / then.length().max(1.0);
    Some(Rect::new(
        now.x1 + scale * (rect.x1 - then.x1),
        now.y1 + scale * (rect.y1 - then.y1),
        now.x2 + scale * (rect.x2 - then.x2),
        now.y2 + scale * (rect.y2 - then.y2),
    ))
}

pub fn inverted(mask: &Mask) -> Mask {
    let size = mask.size();
    Mask::from_runs(size, (0..size.height).map(|y| Run { y, start: 0, end: size.width }).collect())
        .without(mask)
}

/// One object's mask at `now` among the `masks` of neighbouring frames. Where it is gone or under half
/// its size for at most `longest` frames, the masks on both sides are moved along to cover for it.
fn bridged(masks: &[&Mask], now: usize, longest: usize) -> Mask {
    let (areas, own) = (Vec::from_iter(masks.iter().map(|mask| mask.area())), masks[now]);
    let gaps =
        (0..now).flat_map(|from| (now + 1..masks.len().min(from + longest + 2)).map(move |to| (from, to)));
    let due = gaps.map(|(from, to)| areas[from].min(areas[to])).max().unwrap_or(0);
    let is_whole = |at: &usize| 2 * areas[*at] >= due;
    if !is_whole(&now)
        && let (Some(from), Some(to)) = ((0..now).rfind(is_whole), (now + 1..masks.len()).find(is_whole))
        && let (Some(start), Some(end)) = (masks[from].centroid(), masks[to].centroid())
    {
        let share = (now - from) as f32 / (to - from) as f32;
        let by = |share: f32| (share * (end.0 - start.0), share * (end.1 - start.1));
        return own.union(&masks[from].shifted(by(share))).union(&masks[to].shifted(by(share - 1.0)));
    }
    let near = (0..masks.len()).filter(|at| own.is_empty() && at.abs_diff(now) <= HELD_FRAMES);
    near.fold(own.clone(), |all, at| all.union(masks[at]))
}

/// Takes the objects' masks frame by frame, and gives them back bridged once enough later frames are known.
pub struct Bridge {
    longest: usize,
    frames: VecDeque<Vec<Mask>>,
    /// The position in `frames` of the next one to give.
    next: usize,
}

impl Bridge {
    pub fn over(longest: usize) -> Self {
        Self { longest, frames: VecDeque::new(), next: 0 }
    }

    pub fn push(&mut self, masks: Vec<Mask>) -> Option<Vec<Mask>> {
        self.frames.push_back(masks);
        if self.frames.len() > self.next + self.longest { self.pop() } else { None }
    }

    /// After the last frame, gives those that are still held.
    pub fn pop(&mut self) -> Option<Vec<Mask>> {
        let of_object = |object: usize| {
            bridged(&Vec::from_iter(self.frames.iter().map(|masks| &masks[object])), self.next, self.longest)
        };
        let masks = (0..self.frames.get(self.next)?.len()).map(of_object).collect();
        if self.next < self.longest {
            self.next += 1;
        } else {
            self.frames.pop_front();
        }
        Some(masks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    const SIZE: Size = Size { width: 60, height: 9 };

    #[test]
    fn a_mask_grows_by_a_disc_as_far_as_the_picture_goes() {
        let dots = Mask::from_fn(SIZE, |x, y| y == 1 && [1, 6, 59].contains(&x));
        let is_near =
            |x: u32, y: u32| dots.pixels().any(|(a, b)| a.abs_diff(x).pow(2) + b.abs_diff(y).pow(2) <= 9);
        assert_eq!((grown(&dots, 3), grown(&dots, 0)), (Mask::from_fn(SIZE, is_near), dots.clone()));
        assert_eq!(inverted(&dots), Mask::from_fn(SIZE, |x, y| !dots.contains(x, y)));
    }

    #[test]
    fn short_gaps_are_bridged_along_the_way_and_long_ones_only_at_their_ends() {
        let bar = |frame: usize, width: usize| {
            Mask::from_fn(SIZE, |x, _| (3 * frame..3 * frame + width).contains(&(x as usize)))
        };
        let widths = [6, 0, 1, 0, 6, 0, 0, 0, 0, 0, 6];
        let through = |longest: usize| {
            let mut bridge = Bridge::over(longest);
            let mut all =
                Vec::from_iter((0..).zip(widths).filter_map(|(at, width)| bridge.push(vec![bar(at, width)])));
            all.extend(std::iter::from_fn(|| bridge.pop()));
            all.concat()
        };
        let mended = through(3);
        assert_eq!(mended[..5], [0, 1, 2, 3, 4].map(|frame| bar(frame, 6)));
        assert_eq!(mended[5..], [bar(4, 6), bar(4, 6), bar(0, 0), bar(10, 6), bar(10, 6), bar(10, 6)]);
        assert_eq!(through(0), Vec::from_iter((0..).zip(widths).map(|(at, width)| bar(at, width))));
    }
}
