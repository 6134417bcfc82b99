//! One tracked object, and the mending of its track where it went astray.

use std::ops::Range;

use super::Embedding;
use super::tracker::Seed;
use crate::geometry::{Mask, Rect, distance, mean};

/// One tracked object.
pub struct Candidate {
    pub scene: usize,
    /// The moment and the box that tracking began from.
    pub origin: (usize, Rect),
    /// More such starts, where the object was found again after the first track had lost it.
    pub(super) restarts: Vec<(usize, Rect)>,
    pub masks: Vec<Mask>,
    /// DETR's category and its probability.
    pub class: Option<(usize, f32)>,
    /// How sure it is that this is an object at all.
    pub confidence: f32,
    /// The embedding of the proposal that it came from.
    pub(super) first_look: Embedding,
}

impl Candidate {
    /// Takes in a track that began at `start`, if it is of this object or of a part of it.
    pub(super) fn absorb(&mut self, start: (usize, Rect), masks: &[Mask]) -> bool {
        let shares = masks.iter().zip(&self.masks).filter(|(new, _)| !new.is_empty());
        let inside = mean(shares.map(|(new, own)| new.overlap(own) as f32 / new.area() as f32));
        // It arrives at the very object that this track began from, so it is this track that went astray.
        let rejoins = masks[self.origin.0].iou(&self.masks[self.origin.0]) > 0.6;
        if rejoins && inside > Some(0.4) && self.pieces().iter().all(|((moment, _), _)| *moment != start.0) {
            self.restarts.push(start);
            for (_, moments) in self.pieces().into_iter().filter(|(from, _)| *from == start) {
                self.masks[moments.clone()].clone_from_slice(&masks[moments]);
            }
            return true;
        }
        // Two things of a size that stand apart where it was proposed are two, although their tracks run together.
        let (new, own) = (&masks[start.0], &self.masks[start.0]);
        let stands_apart =
            new.overlap(own) * 10 < new.area() && (own.area() / 2..own.area() * 2).contains(&new.area());
        !stands_apart && inside.is_none_or(|inside| inside >= 0.7)
    }

    /// Gives up what it found again, after losing its own object, where another track never lost sight of it.
    pub(super) fn give_back(&mut self, their_start: usize, theirs: &[Mask]) {
        let is_unbroken = |masks: &[Mask], from: usize, to: usize| {
            masks[from.min(to)..=from.max(to)].iter().all(|mask| !mask.is_empty())
        };
        let is_theirs = |&moment: &usize| {
            let own = &self.masks[moment];
            own.overlap(&theirs[moment]) * 2 > own.area()
                && !is_unbroken(&self.masks, self.origin.0, moment)
                && is_unbroken(theirs, their_start, moment)
        };
        for moment in (0..theirs.len()).filter(is_theirs).collect::<Vec<_>>() {
            self.masks[moment] = Mask::empty(theirs[moment].size());
        }
    }

    /// One of its starts as a seed. A box that DETR did not draw may fit something else better, so the mask goes too.
    pub(super) fn start(&self, (moment, rect): (usize, Rect)) -> Seed {
        let shape = Some(&self.masks[moment]).filter(|mask| self.class.is_none() && !mask.is_empty());
        Seed { frame: moment, rect, shape: shape.cloned() }
    }

    /// Each start, with the moments that are nearer to it than to any other.
    pub(super) fn pieces(&self) -> Vec<((usize, Rect), Range<usize>)> {
        let mut starts = [&[self.origin], &self.restarts[..]].concat();
        starts.sort_by_key(|(moment, _)| *moment);
        let borders = starts.windows(2).map(|pair| (pair[0].0 + pair[1].0) / 2 + 1);
        let borders: Vec<usize> = [0].into_iter().chain(borders).chain([self.masks.len()]).collect();
        starts.into_iter().zip(borders.windows(2).map(|pair| pair[0]..pair[1])).collect()
    }

    /// Whether DETR's `class` for some proposal leaves open that it is this object.
    pub fn may_be(&self, class: Option<(usize, f32)>) -> bool {
        self.class.zip(class).is_none_or(|(own, theirs)| own.0 == theirs.0 || own.1.min(theirs.1) < 0.9)
    }
}

/// Once its object has left the picture, the tracker tends to settle on a look-alike. So a track ends, in
/// either direction from its `origin`, where it leaps away from the edge at which it was last seen.
pub fn end_at_leaps(track: &mut [Mask], origin: usize) {
    let (before, after) = track.split_at_mut(origin);
    let Some((start, after)) = after.split_first_mut() else { return };
    for side in [before.iter_mut().rev().collect::<Vec<_>>(), after.iter_mut().collect()] {
        let (mut last, size) = (start.bounds(), start.size());
        let inner = size.rect().grown(-0.03 * size.width as f32);
        for mask in side {
            let (Some(from), Some(to)) = (last, mask.bounds()) else { continue };
            let reach = 0.5 * (from.width().max(from.height()) + to.width().max(to.height()));
            if inner.hull(from) != inner
                && inner.hull(to) == inner
                && from.iou(to) == 0.0
                && distance(from.centre(), to.centre()) > reach
            {
                *mask = Mask::empty(size);
            } else {
                last = Some(to);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;
    use crate::store::Floats;

    #[test]
    fn a_part_is_absorbed_but_not_an_equal_that_first_stood_apart() {
        let square = |x: f32, side| Rect::around((x, 50.0), side, side);
        let track = |first: Rect, then: Rect| {
            let mask =
                |at| Mask::from_fn_within(Size::square(200), if at == 0 { first } else { then }, |_, _| true);
            Vec::from_iter((0..8).map(mask))
        };
        let mut lump = Candidate {
            scene: 0,
            origin: (7, square(60.0, 80.0)),
            restarts: Vec::new(),
            masks: track(square(60.0, 40.0), square(60.0, 80.0)),
            class: None,
            confidence: 1.0,
            first_look: Embedding(Floats(Vec::new())),
        };
        assert!(lump.absorb((0, square(90.0, 10.0)), &track(square(90.0, 10.0), square(70.0, 10.0))));
        assert!(!lump.absorb((0, square(120.0, 40.0)), &track(square(120.0, 40.0), square(70.0, 40.0))));
    }
}
