//! What must be tracked to give chosen candidates a mask on every frame.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Context;
use super::temporal_search::rank;
use crate::Result;
use crate::calibration::mask_jobs::*;
use crate::geometry::{Mask, Size, SoftMask};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::{Anchor, TrackJob};
use crate::perception::Candidates;
use crate::selectors::Selector;

/// Looks for the `picks` beyond the span that they were picked in. Gives the number of windows that remain.
pub fn search_further(
    context: &Context,
    candidates: &mut Candidates,
    selector: &Selector,
    picks: &[CandidateId],
) -> Result<usize> {
    let sought_in = |candidates: &Candidates, span: &Range<FrameIndex>| {
        let window = candidates.windows.iter().position(|window| window.frames[0] == span.start);
        picks
            .iter()
            .filter(|&&pick| window.is_some_and(|window| candidates.was_sought_in(pick, window)))
            .count()
    };
    let all = context.clip.windows();
    let unsearched =
        |candidates: &Candidates| all.iter().filter(|span| sought_in(candidates, span) < picks.len()).count();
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
    candidates.extend(picks, &windows)?;
    candidates.release();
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

/// The job for one window, and the position among the `picks` of each object in it. Their samples and marks
/// are its anchors. Where the shot goes on unsearched, so does the job, until the object leaves.
pub fn of(
    context: &Context,
    found: &Candidates,
    picks: &[CandidateId],
    window: usize,
) -> Result<(Vec<usize>, TrackJob)> {
    let (shot, mut frames) = (&found.windows[window].shot, found.windows[window].span());
    let (span, mut objects, mut anchors) = (frames.clone(), Vec::new(), Vec::new());
    for (object, &candidate) in
        picks.iter().enumerate().filter(|(_, at)| found.windows_of(**at).contains(&window))
    {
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
        objects.push(object);
    }
    let job = TrackJob {
        frames,
        cuts: Vec::new(),
        objects: anchors,
        every_frame: context.every_frame,
        awaits_returns: false,
    };
    Ok((objects, job))
}
