//! Chooses the frames and close views on which candidates are judged.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::visual_prompt::{MOST_PICTURES, is_small};
use super::{Context, VisualPrompt};
use crate::Result;
use crate::geometry::{Mask, spread};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::llm::Content;

/// A small object gets this many close views besides that of its clearest frame.
const MORE_VIEWS: usize = 2;
/// What the planner is shown of candidates.
const OBSERVED: (usize, usize) = (6, 14);

/// Some candidates with their masks, on the frames where they are seen.
pub(super) struct Tracks(Vec<(CandidateId, BTreeMap<FrameIndex, Mask>)>);

impl Tracks {
    pub fn of(candidates: &Instances, numbers: &[CandidateId]) -> Result<Self> {
        let track = |&number: &CandidateId| {
            let mut masks = candidates.known_masks(number)?;
            masks.retain(|_, mask| !mask.is_empty());
            Ok((number, masks))
        };
        numbers.iter().map(track).collect::<Result<_>>().map(Self)
    }

    /// About `count` frames of `span` in some `windows`. Each of the first `open` candidates is on at least one.
    pub fn frames(
        &self,
        context: &Context,
        candidates: &Instances,
        (windows, span): (&[usize], &Range<FrameIndex>),
        (count, open): (usize, usize),
    ) -> Result<VisualPrompt> {
        let samples = windows.iter().flat_map(|&window| &candidates.windows[window].frames);
        let samples =
            Vec::from_iter(BTreeSet::from_iter(samples.copied().filter(|frame| span.contains(frame))));
        let count = count.max(2 * windows.len()).min(MOST_PICTURES * 2 / 3);
        let mut shown: BTreeSet<FrameIndex> =
            spread(0..samples.len(), count).into_iter().map(|at| samples[at]).collect();
        // A short span holds few samples, and what it was asked for may lie between them.
        if shown.len() < count {
            shown = samples.iter().copied().chain(spread(span.clone(), count)).collect();
        }
        for (number, masks) in &self.0[..open] {
            let marked =
                candidates.pins(*number).map(|(frame, _)| frame).find(|frame| masks.contains_key(frame));
            if !shown.iter().any(|frame| masks.contains_key(frame)) {
                shown.extend(marked.or(largest(masks, span)).or(masks.keys().next().copied()));
            }
        }
        let mut prompt = VisualPrompt::default();
        for frame in context.clip.video.read(shown.into_iter().collect()) {
            let frame = frame?;
            let objects =
                self.0.iter().filter_map(|(number, masks)| Some((*number, masks.get(&frame.index)?)));
            let objects = Vec::from_iter(objects);
            let was_tracked = !objects.is_empty() || samples.contains(&frame.index);
            prompt.frame(context, frame.index, &frame.image, was_tracked.then_some(&objects))?;
        }
        Ok(prompt)
    }

    /// Adds a close view of each of the first `open` candidates, and more of small ones while there is room.
    pub fn crops(
        &self,
        context: &Context,
        candidates: &Instances,
        (span, open): (&Range<FrameIndex>, usize),
        prompt: &mut VisualPrompt,
    ) -> Result<()> {
        let mut room = MOST_PICTURES.saturating_sub(prompt.count() + open);
        for (number, masks) in &self.0[..open] {
            let clearest = Some(candidates[*number].clearest.0).filter(|frame| masks.contains_key(frame));
            let best = clearest.filter(|frame| span.contains(frame)).or(largest(masks, span)).or(clearest);
            let mut frames = BTreeSet::from_iter(best);
            if best.is_some_and(|frame| is_small(&masks[&frame])) {
                let seen = Vec::from_iter(masks.range(span.clone()).map(|(frame, _)| *frame));
                frames.extend(spread(0..seen.len(), MORE_VIEWS.min(room)).into_iter().map(|at| seen[at]));
                room -= frames.len() - 1;
            }
            frames.into_iter().try_for_each(|frame| prompt.crop(context, *number, frame, &masks[&frame]))?;
        }
        Ok(())
    }
}

fn largest(masks: &BTreeMap<FrameIndex, Mask>, span: &Range<FrameIndex>) -> Option<FrameIndex> {
    masks.range(span.clone()).max_by_key(|(_, mask)| mask.area()).map(|(frame, _)| *frame)
}

/// The windows in which any of some candidates is seen.
pub(super) fn windows_of(candidates: &Instances, numbers: &[CandidateId]) -> Vec<usize> {
    BTreeSet::from_iter(numbers.iter().flat_map(|&number| candidates.windows_of(number)))
        .into_iter()
        .collect()
}

/// Pictures of some candidates in `span`, for an observation. There are none without a strong vision model.
pub fn show_candidates(
    context: &Context,
    candidates: &Instances,
    numbers: &[CandidateId],
    span: &Range<FrameIndex>,
) -> Result<Vec<Content>> {
    if context.judge.viewer().is_none() {
        return Ok(Vec::new());
    }
    let (frames, most) = OBSERVED;
    let numbers = &numbers[..numbers.len().min(most)];
    let (tracks, windows) = (Tracks::of(candidates, numbers)?, windows_of(candidates, numbers));
    Ok(tracks.frames(context, candidates, (&windows, span), (frames, numbers.len()))?.into_parts())
}
