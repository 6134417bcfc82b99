//! Joins the halves of an object that something cuts in two, such as an instrument across its player.
//! SAM then outlines one half at a time, so only the detector's boxes show that they belong together.

use std::collections::BTreeMap;

use super::review::touch;
use super::{Proposal, Track};
use crate::calibration::halves::*;
use crate::geometry::{Rect, highest};

fn are_halves(a: &Track, b: &Track, proposals: &BTreeMap<usize, Vec<Proposal>>) -> bool {
    let (mut seen, mut whole) = (0, 0);
    for (&sample, all) in proposals {
        let (ours, theirs) = (&a.masks[sample], &b.masks[sample]);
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
    let class = |track: &Track| track.class.map(|(class, _)| class);
    class(a) == class(b) && whole >= 2 && whole as f32 >= MOSTLY * seen as f32
}

/// `proposals` are those that the `tracks` were made from.
pub fn join_halves(mut tracks: Vec<Track>, proposals: &BTreeMap<usize, Vec<Proposal>>) -> Vec<Track> {
    let pairs = |count: usize| (0..count).flat_map(|b| (0..b).map(move |a| (a, b)));
    while let Some((a, b)) = pairs(tracks.len()).find(|&(a, b)| are_halves(&tracks[a], &tracks[b], proposals))
    {
        tracing::debug!(a, b, "two tracks are halves of one object");
        let (half, track) = (tracks.remove(b), &mut tracks[a]);
        for (sample, mask) in half.masks.iter().enumerate() {
            track.masks[sample] = track.masks[sample].union(mask);
            track.reliable[sample] &= half.reliable[sample];
            track.clarity[sample] = (track.clarity[sample] + half.clarity[sample]) / 2.0;
        }
        track.confidence = track.confidence.max(half.confidence);
    }
    tracks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{Mask, Size};

    #[test]
    fn halves_are_joined_unless_they_are_small_or_each_has_a_box_of_its_own() {
        let rect = |y1, y2| Rect { x1: 20.0, y1, x2: 30.0, y2 };
        let mask = |rect| Mask::from_fn_within(Size::square(100), rect, |_, _| true);
        let (top, bottom, class) = (rect(10.0, 50.0), rect(50.0, 90.0), Some((1, 1.0)));
        let track = |rect| Track {
            masks: vec![mask(rect); 3],
            reliable: vec![true; 3],
            clarity: vec![1.0; 3],
            class,
            confidence: 1.0,
        };
        let boxed = |rect| Proposal { rect, mask: mask(top), confidence: 0.99, class, is_wanted: true };
        let mut proposals = BTreeMap::from_iter((0..3).map(|sample| (sample, vec![boxed(rect(10.0, 90.0))])));
        let joined = join_halves(vec![track(top), track(bottom)], &proposals);
        assert_eq!((joined.len(), joined[0].masks[1].area()), (1, 10 * 80));
        let small = BTreeMap::from_iter((0..3).map(|sample| (sample, vec![boxed(rect(48.0, 52.0))])));
        assert_eq!(join_halves(vec![track(rect(48.0, 50.0)), track(rect(50.0, 52.0))], &small).len(), 2);
        proposals.insert(1, vec![boxed(top), boxed(bottom)]);
        assert_eq!(join_halves(vec![track(top), track(bottom)], &proposals).len(), 2);
    }
}
