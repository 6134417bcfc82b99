//! What must be tracked to give chosen candidates a mask on every frame.

use std::collections::BTreeMap;

use crate::Result;
use crate::geometry::{Mask, Size, SoftMask};
use crate::instances::{Anchor, TrackJob};
use crate::tools::Workspace;
use crate::tools::coarse_search::rank;

/// Of more windows, the candidates are looked for only in so many, which match the description best.
const MOST_WINDOWS: usize = 16;

/// Looks for `candidates` beyond the span that they were picked in. Gives the number of windows that remain.
pub fn search_further(work: &mut Workspace, candidates: &[usize]) -> Result<usize> {
    let (context, mut windows) = (work.context, work.context.windows());
    let is_searched = |work: &Workspace, start: usize, candidate: usize| {
        let window = work.candidates.windows.iter().position(|window| window.frames[0] == start);
        window.is_some_and(|window| work.candidates.was_sought_in(candidate, window))
    };
    let unsearched = |work: &Workspace| {
        let all = context.windows().into_iter();
        all.filter(|window| candidates.iter().any(|&at| !is_searched(work, window.start, at))).count()
    };
    if unsearched(work) == 0 {
        return Ok(0);
    } else if windows.len() > MOST_WINDOWS {
        let ranked =
            rank(context, windows, &context.perception.describe(&work.portrayal())?)?.into_iter().enumerate();
        let is_known = |start: usize| candidates.iter().any(|&at| is_searched(work, start, at));
        let chosen = ranked.filter(|(place, (window, _))| *place < MOST_WINDOWS || is_known(window.start));
        windows = chosen.map(|(_, (window, _))| window).collect();
    }
    let windows = work.open(windows)?;
    work.candidates.extend(candidates, &windows)?;
    work.candidates.release();
    Ok(unsearched(work))
}

/// A mask at a larger size, without steps in its outline.
fn enlarged(mask: Mask, size: Size) -> Mask {
    let Some(bounds) = mask.bounds().filter(|_| mask.size() != size) else { return mask.resized(size) };
    let (view, side) = (bounds.grown(2.0), (bounds.length() as usize * 2 / 3).clamp(4, 256));
    SoftMask { view: view.rescaled(mask.size(), size), ..SoftMask::of(&mask, view, side) }.to_mask(size)
}

/// The job for one window, and the position among `candidates` of each object in it. The candidates' samples are
/// its anchors. Where the shot goes on unsearched, so does the job, until the object leaves.
pub fn of(work: &Workspace, candidates: &[usize], window: usize) -> Result<(Vec<usize>, TrackJob)> {
    let (context, found) = (work.context, &work.candidates);
    let (shot, mut frames) = (&found.windows[window].shot, found.windows[window].span());
    let (span, mut objects, mut anchors) = (frames.clone(), Vec::new(), Vec::new());
    for (object, &candidate) in
        candidates.iter().enumerate().filter(|(_, at)| found.windows_of(**at).contains(&window))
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
        let anchor = |mask| Anchor::Mask(enlarged(mask, context.video.size()));
        anchors.push(samples.map(|sample| (sample.frame, anchor(sample.mask))).collect::<BTreeMap<_, _>>());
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
