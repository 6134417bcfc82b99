//! Chooses the frames on which final masks are checked: where a tracker is likeliest to have gone wrong.

use std::collections::BTreeSet;

use crate::Result;
use crate::context::{Context, Segmented};
use crate::geometry::{Mask, distance, spread};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::sight::{add_unless_near, near_copy_gap, some_of};

/// Frames from all over the time in view; each later look has one more, and so mostly others.
const EVEN: usize = 8;
const EMPTY: usize = 3;
const SUDDEN: usize = 3;
const MOST_CUTS: usize = 6;
const MOST_FRAMES: usize = 24;
/// A mask changes suddenly when it moves by this share of its length, or its area by about this share.
const SUDDEN_CHANGE: f32 = 0.3;

fn change(before: &Mask, now: &Mask) -> Option<f32> {
    let moved = distance(before.centroid()?, now.centroid()?) / before.bounds()?.length();
    Some(moved.max((now.area() as f32 / before.area() as f32).ln().abs()))
}

/// The frames on which a mask differs most from the one before, if suddenly.
fn sudden(made: &Segmented) -> Result<Vec<FrameIndex>> {
    let mut largest: Vec<(f32, FrameIndex)> = Vec::new();
    for (object, seen) in made.seen.iter().enumerate() {
        let mut before = None;
        for &frame in seen {
            let mask = made.masks.get(object, frame)?;
            let change = before.as_ref().and_then(|before| change(before, &mask));
            largest.extend(change.filter(|change| *change >= SUDDEN_CHANGE).map(|change| (change, frame)));
            largest.sort_by(|a, b| b.0.total_cmp(&a.0));
            largest.truncate(SUDDEN);
            before = Some(mask);
        }
    }
    Ok(largest.into_iter().map(|(_, frame)| frame).collect())
}

/// Each object on a frame of each shot that shows it, but for the shot that shows it best: the number, that frame,
/// and one of the best shot. Shots in which the model has marked it need no question.
pub fn across_cuts(
    context: &Context,
    candidates: &Instances,
    made: &Segmented,
) -> Vec<(CandidateId, FrameIndex, FrameIndex)> {
    let mut all = Vec::new();
    for (&number, seen) in made.candidates.iter().zip(&made.seen) {
        let clearest = candidates[number].clearest.0;
        let Some(&best) = seen.iter().min_by_key(|frame| frame.abs_diff(clearest)) else { continue };
        let is_marked =
            |frame, mask: &Mask, shot: &std::ops::Range<usize>| shot.contains(&frame) && !mask.is_empty();
        for shot in context.clip.shots.iter().filter(|shot| !shot.contains(&best)) {
            let inside =
                &seen[seen.partition_point(|&at| at < shot.start)..seen.partition_point(|&at| at < shot.end)];
            if !candidates.pins(number).any(|(frame, mask)| is_marked(frame, mask, shot)) {
                all.extend(some_of(inside, 1).map(|frame| (number, frame, best)));
            }
        }
    }
    spread(0..all.len(), MOST_CUTS).into_iter().map(|at| all[at]).collect()
}

/// The frames for a `look`, counted from 0, among them all that are `needed`.
pub fn frames(
    context: &Context,
    made: &Segmented,
    look: usize,
    needed: impl Iterator<Item = FrameIndex>,
) -> Result<Vec<FrameIndex>> {
    let range = &context.clip.range;
    let seen = Vec::from_iter(BTreeSet::from_iter(made.seen.iter().flatten().copied()));
    let lacks_one = |frame: &FrameIndex| made.seen.iter().any(|seen| seen.binary_search(frame).is_err());
    let empty = Vec::from_iter(range.clone().filter(lacks_one));
    let gap = near_copy_gap(context, range);
    let mut shown = BTreeSet::from_iter(needed);
    add_unless_near(&mut shown, some_of(&seen, EVEN + look), gap);
    // A frame on which something goes wrong is no copy of its neighbour on which all is well.
    let mut extra = Vec::new();
    for suspects in [Vec::from_iter(some_of(&empty, EMPTY + look)), sudden(made)?] {
        let mut distinct = BTreeSet::new();
        add_unless_near(&mut distinct, suspects, gap);
        extra.extend(distinct);
    }
    for own in &made.seen {
        if !shown.iter().chain(&extra).any(|frame| own.binary_search(frame).is_ok()) {
            extra.extend(some_of(own, 1));
        }
    }
    extra.truncate(MOST_FRAMES.saturating_sub(shown.len()));
    shown.extend(extra);
    if shown.len() < EVEN {
        add_unless_near(&mut shown, spread(range.clone(), EVEN), gap);
    }
    Ok(shown.into_iter().collect())
}
