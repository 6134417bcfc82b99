//! Joins the tracks of one object: at the sample that two windows share, and by appearance after an exit or a cut.

use std::collections::BTreeSet;

use super::appearance::{Appearance, likeness, likeness_to_return};
use super::{Picture, Track, Window};
use crate::Result;
use crate::calibration::appearance::AFTER_A_CUT;
use crate::calibration::linking::*;
use crate::geometry::{Mask, Rect};
use crate::ids::SampleIndex;
use crate::vision::Embedder;

/// As much of a track as linking needs.
pub struct Piece {
    shot: usize,
    /// The frames of its window on which it is seen.
    seen: BTreeSet<usize>,
    /// Its first and last sightings.
    ends: [(usize, Mask); 2],
    /// The frames that a moment lasts in its window.
    moment: usize,
    appearances: Vec<Appearance>,
}

impl Piece {
    /// Its appearance is measured only if it `may_link` with any other.
    pub fn of(
        embedder: &dyn Embedder,
        window: &Window,
        pictures: &[Picture],
        track: &Track,
        may_link: bool,
    ) -> Result<Self> {
        let shown: Vec<usize> =
            (0..track.masks.len()).filter(|&sample| !track.masks[sample].is_empty()).collect();
        let end = |sample: Option<&usize>| sample.map_or(0, |sample| *sample);
        let appearance =
            |sample: SampleIndex| Appearance::of(embedder, &pictures[sample].image, &track.masks[sample]);
        let clearest = Track::clearest(&track.clarity, if may_link { APPEARANCES } else { 0 });
        Ok(Self {
            shot: window.shot.start,
            seen: shown.iter().map(|&sample| window.frames[sample]).collect(),
            ends: [shown.first(), shown.last()]
                .map(end)
                .map(|sample| (window.frames[sample], track.masks[sample].clone())),
            moment: A_MOMENT * window.span().len().div_ceil(window.frames.len()),
            appearances: clearest.into_iter().map(appearance).collect::<Result<_>>()?,
        })
    }

    fn continues_as(&self, next: &Self) -> bool {
        let ((end, ours), (start, theirs)) = (&self.ends[1], &next.ends[0]);
        end == start && ours.iou(theirs) >= SAME_MASK
    }

    /// Two objects seen at once are never one.
    fn excludes(&self, other: &Self) -> bool {
        !self.seen.is_disjoint(&other.seen) && !self.continues_as(other) && !other.continues_as(self)
    }

    fn is_lost_as(&self, next: &Self) -> bool {
        let ((end, ours), (start, theirs)) = (&self.ends[1], &next.ends[0]);
        let near = |mask: &Mask| mask.bounds().map(|bounds| bounds.grown(0.25 * bounds.length()));
        let is_near = near(ours).zip(near(theirs)).is_some_and(|(ours, theirs)| Rect::meets(ours, theirs));
        (*end..=end + self.moment).contains(start) && is_near && !(ours.is_clipped() && theirs.is_clipped())
    }

    fn likeness_needed(&self, other: &Self, embedder: &dyn Embedder) -> f32 {
        if self.shot != other.shot {
            AFTER_A_CUT
        } else if self.is_lost_as(other) || other.is_lost_as(self) {
            JUST_LOST
        } else {
            [self, other].iter().map(|piece| likeness_to_return(embedder, &piece.appearances)).sum::<f32>()
                / 2.0
        }
    }
}

/// Sorts `pieces` into instances, each a list of positions. Both levels are in the order of first appearance.
pub fn link(embedder: &dyn Embedder, pieces: &[Piece]) -> Vec<Vec<usize>> {
    let mut joins = Vec::new();
    for (a, b) in (0..pieces.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
        let (first, second) = (&pieces[a], &pieces[b]);
        if first.continues_as(second) || second.continues_as(first) {
            joins.push((f32::INFINITY, a, b));
        } else if !first.excludes(second) {
            let (alike, needed) = (
                likeness(embedder, &first.appearances, &second.appearances),
                first.likeness_needed(second, embedder),
            );
            tracing::debug!(
                a,
                b,
                from = first.ends[0].0,
                to = second.ends[0].0,
                alike,
                needed,
                "tracks are compared"
            );
            joins.extend((alike >= needed).then_some((alike - needed, a, b)));
        }
    }
    joins.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut instances: Vec<Vec<usize>> = (0..pieces.len()).map(|at| vec![at]).collect();
    let mut owners: Vec<usize> = (0..pieces.len()).collect();
    for (_, a, b) in joins {
        let (a, b) = (owners[a], owners[b]);
        let clash = |&ours: &usize| instances[b].iter().any(|&theirs| pieces[ours].excludes(&pieces[theirs]));
        if a != b && !instances[a].iter().any(clash) {
            let moved = std::mem::take(&mut instances[b]);
            moved.iter().for_each(|&at| owners[at] = a);
            instances[a].extend(moved);
        }
    }
    instances.retain(|instance| !instance.is_empty());
    instances.iter_mut().for_each(|instance| instance.sort_by_key(|&at| pieces[at].ends[0].0));
    instances.sort_by_key(|instance| pieces[instance[0]].ends[0].0);
    instances
}
