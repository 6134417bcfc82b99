//! What must be tracked to give chosen candidates a mask on every frame.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::Result;
use crate::calibration::mask_jobs::*;
use crate::context::Context;
use crate::context::temporal_search::rank;
use crate::geometry::{Mask, Size, SoftMask};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::{Instances, Track};
use crate::kinds::Wanted;
use crate::query::{Count, Selector};
use crate::tracking::{Anchor, Morph, TrackJob};

/// Looks for the `picks` beyond the span that they were picked in. Gives the number of windows that remain.
pub fn search_further(
    context: &Context,
    candidates: &mut Instances,
    selector: &Selector,
    picks: &[CandidateId],
) -> Result<usize> {
    let sought_in = |candidates: &Instances, span: &Range<FrameIndex>| {
        let window = candidates.windows.iter().position(|window| window.frames[0] == span.start);
        picks
            .iter()
            .filter(|&&pick| window.is_some_and(|window| candidates.was_sought_in(pick, window)))
            .count()
    };
    let all = context.clip.windows();
    let unsearched =
        |candidates: &Instances| all.iter().filter(|span| sought_in(candidates, span) < picks.len()).count();
    let mut windows = all.clone();
    if unsearched(candidates) == 0 {
        return Ok(0);
    } else if windows.len() > MOST_WINDOWS {
        let ranked = rank(context, windows, &context.kinds.describe(&context.describe_all(selector))?)?
            .into_iter()
            .enumerate();
        let chosen =
            ranked.filter(|(place, (window, _))| *place < MOST_WINDOWS || sought_in(candidates, window) > 0);
        windows = chosen.map(|(_, (window, _))| window).collect();
    }
    let windows = candidates.open(windows)?;
    let subjects = BTreeSet::from_iter(picks.iter().map(|&pick| candidates[pick].subject.clone()));
    for subject in subjects.iter().filter(|subject| !subject.is_empty()) {
        context.kinds.gather(
            candidates,
            &windows,
            &context.kinds.kind(subject)?,
            Wanted::of(Count::Exactly(picks.len())),
        )?;
    }
    Ok(unsearched(candidates))
}

/// A mask at a larger size, without steps in its outline.
fn enlarged(mask: Mask, size: Size) -> Mask {
    if mask.size() == size {
        return mask;
    }
    let Some(bounds) = mask.bounds() else { return Mask::empty(size) };
    let (view, side) = (bounds.grown(2.0), (bounds.length() as usize * 2 / 3).clamp(4, 256));
    SoftMask { view: view.rescaled(mask.size(), size), ..SoftMask::of(&mask, view, side) }.to_mask(size)
}

/// A track's masks on every frame of its life, at the video's `size`: each turns into the next that is known.
pub fn morphed(
    track: &Track,
    size: Size,
    mut emit: impl FnMut(FrameIndex, &Mask) -> Result<()>,
) -> Result<()> {
    let masks = track.sightings.iter().filter_map(|(frame, seen)| Some((*frame, seen.mask.as_ref()?)));
    for (frame, mask) in masks.clone() {
        emit(frame, &enlarged(mask.clone(), size))?;
    }
    for ((start, from), (end, to)) in masks.clone().zip(masks.skip(1)).filter(|(a, b)| a.0 + 1 < b.0) {
        let Some(morph) = Morph::new(from, to) else { continue };
        for frame in start + 1..end {
            emit(frame, &morph.at((frame - start) as f32 / (end - start) as f32, from.size(), size))?;
        }
    }
    Ok(())
}

/// The job for some `picks` that are seen in one window. Their samples and marks are its anchors.
/// Where the shot goes on unsearched, so does the job, until the object leaves.
pub fn of(context: &Context, found: &Instances, picks: &[CandidateId], window: usize) -> Result<TrackJob> {
    let (shot, mut frames) = (&found.windows[window].shot, found.windows[window].span());
    let (span, mut anchors) = (frames.clone(), Vec::new());
    for &candidate in picks {
        let searched = (0..found.windows.len())
            .filter(|&other| other != window && found.was_sought_in(candidate, other));
        let spans: Vec<_> = searched.map(|other| found.windows[other].span()).collect();
        let start = spans
            .iter()
            .filter(|other| other.start < span.start)
            .map(|other| other.end - 1)
            .fold(shot.start, usize::max);
        let end = spans
            .iter()
            .filter(|other| other.end > span.end)
            .map(|other| other.start + 1)
            .fold(shot.end, usize::min);
        frames = frames.start.min(start)..frames.end.max(end);
        let samples = found.samples_in(candidate, window)?.into_iter();
        let anchor = |mask| Anchor::Mask(enlarged(mask, context.clip.video.size()));
        let pins = found.pins(candidate).filter(|(frame, _)| (start..end).contains(frame));
        let known = samples
            .map(|sample| (sample.frame, sample.mask))
            .chain(pins.map(|(at, mask)| (at, mask.clone())));
        anchors.push(known.map(|(frame, mask)| (frame, anchor(mask))).collect::<BTreeMap<_, _>>());
    }
    Ok(TrackJob {
        frames,
        cuts: Vec::new(),
        objects: anchors,
        every_frame: context.every_frame,
        awaits_returns: false,
    })
}
