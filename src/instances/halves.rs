//! The halves of an object that something cuts in two, such as an instrument across its player.
//! SAM then outlines one half at a time, so only the detector's boxes show that they belong together.

use std::collections::BTreeMap;

use super::Proposal;
use crate::calibration::halves::*;
use crate::geometry::{Mask, Rect, highest};

pub(super) fn touch(a: &Mask, b: &Mask) -> bool {
    let step = 0.01 * a.size().rect().length();
    [(step, 0.0), (-step, 0.0), (0.0, step), (0.0, -step)].into_iter().any(|by| a.shifted(by).overlap(b) > 0)
}

/// Of two tracks' masks, given the `proposals` that they were made from.
pub(super) fn are_halves(a: &[Mask], b: &[Mask], proposals: &BTreeMap<usize, Vec<Proposal>>) -> bool {
    let (mut seen, mut whole) = (0, 0);
    for (&sample, all) in proposals {
        let (ours, theirs) = (&a[sample], &b[sample]);
        let (Some(first), Some(second), Some(both)) =
            (ours.bounds(), theirs.bounds(), ours.union(theirs).bounds())
        else {
            continue;
        };
        let fit = |bounds: Rect, least: f32| {
            let boxes = all.iter().filter(|one| one.class.is_some() && one.confidence >= least);
            highest(boxes.map(|one| one.rect.iou(bounds)))
        };
        // Where one's box holds the other anyway, a box around both says nothing.
        let is_larger = both.iou(first).max(both.iou(second)) < FITS;
        if is_larger && fit(first, BOXED).min(fit(second, BOXED)) > FITS {
            return false;
        }
        // The detector often draws one box around small neighbours.
        let is_resolved = both.length() >= LEAST_LENGTH * ours.size().rect().length();
        seen += 1;
        whole +=
            usize::from(is_larger && is_resolved && fit(both, Proposal::SURE) > FITS && touch(ours, theirs));
    }
    whole >= 2 && whole as f32 >= MOSTLY * seen as f32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn halves_are_neither_small_nor_boxed_apart() {
        let rect = |y1, y2| Rect { x1: 20.0, y1, x2: 30.0, y2 };
        let mask = |rect| Mask::from_fn_within(Size::square(100), rect, |_, _| true);
        let (top, bottom, class) = (rect(10.0, 50.0), rect(50.0, 90.0), Some((1, 1.0)));
        let track = |rect| vec![mask(rect); 3];
        let boxed = |rect| Proposal { rect, mask: mask(top), confidence: 0.99, class, is_wanted: true };
        let mut proposals = BTreeMap::from_iter((0..3).map(|sample| (sample, vec![boxed(rect(10.0, 90.0))])));
        assert!(are_halves(&track(top), &track(bottom), &proposals));
        let small = BTreeMap::from_iter((0..3).map(|sample| (sample, vec![boxed(rect(48.0, 52.0))])));
        assert!(!are_halves(&track(rect(48.0, 50.0)), &track(rect(50.0, 52.0)), &small));
        proposals.insert(1, vec![boxed(top), boxed(bottom)]);
        assert!(!are_halves(&track(top), &track(bottom), &proposals));
    }
}
