//! Chooses the frames and close views on which candidates are judged.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::edits::MOST_EDITS;
use super::visual_prompt::{MOST_PICTURES, VisualPrompt, is_small};
use crate::Result;
use crate::context::Context;
use crate::geometry::{Mask, spread};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::llm::Content;

/// A small object gets this many close views besides that of its clearest frame.
const MORE_VIEWS: usize = 2;
/// What the planner is shown of candidates.
const FRAMES_OBSERVED: usize = 6;
const CANDIDATES_OBSERVED: usize = 14;
const NEAR_COPY_S: f64 = 0.25;

/// Some candidates with their masks, on the frames where they are seen.
pub struct Tracks(Vec<(CandidateId, BTreeMap<FrameIndex, Mask>)>);

/// What is to be shown of some tracks.
pub struct View<'a> {
    pub windows: &'a [usize],
    pub span: &'a Range<FrameIndex>,
    /// About how many frames.
    pub count: usize,
    /// So many of the tracks, from the first on, are being judged. Each is on at least one frame.
    pub open: usize,
    /// The frames that the model's last edits were on.
    pub mended: &'a BTreeSet<FrameIndex>,
}

/// Up to `count` of the `frames`, evenly spread.
pub fn some_of(frames: &[FrameIndex], count: usize) -> impl Iterator<Item = FrameIndex> {
    spread(0..frames.len(), count).into_iter().map(|at| frames[at])
}

/// Frames of `span` that are fewer than this apart show much the same. In a short span, small steps count.
pub fn near_copy_gap(context: &Context, span: &Range<FrameIndex>) -> usize {
    ((NEAR_COPY_S * context.clip.video.rate()).ceil() as usize).min(span.len() / 16).max(1)
}

/// Adds each of the `wanted` frames that lies at least `gap` from all that are `shown`.
pub fn add_unless_near(
    shown: &mut BTreeSet<FrameIndex>,
    wanted: impl IntoIterator<Item = FrameIndex>,
    gap: usize,
) {
    for frame in wanted {
        if shown.range((frame + 1).saturating_sub(gap)..frame + gap).next().is_none() {
            shown.insert(frame);
        }
    }
}

impl Tracks {
    pub fn of(candidates: &Instances, numbers: &[CandidateId]) -> Result<Self> {
        let track = |&number: &CandidateId| {
            let mut masks = candidates.known_masks(number)?;
            masks.retain(|_, mask| !mask.is_empty());
            Ok((number, masks))
        };
        numbers.iter().map(track).collect::<Result<_>>().map(Self)
    }

    /// The frames that a `view` asks for, with the outlines.
    pub fn frames(&self, context: &Context, candidates: &Instances, view: &View) -> Result<VisualPrompt> {
        let View { windows, span, open, .. } = *view;
        let samples = windows.iter().flat_map(|&window| &candidates.windows[window].frames);
        let samples =
            Vec::from_iter(BTreeSet::from_iter(samples.copied().filter(|frame| span.contains(frame))));
        let count = view.count.max(2 * windows.len()).min(MOST_PICTURES * 2 / 3);
        let gap = near_copy_gap(context, span);
        let mut shown =
            BTreeSet::from_iter(some_of(&Vec::from_iter(view.mended.iter().copied()), MOST_EDITS));
        let others = count.saturating_sub(shown.len()).max(count / 2);
        add_unless_near(&mut shown, some_of(&samples, others), gap);
        // A short span holds few samples, and what it was asked for may lie between them.
        if samples.len() < others {
            add_unless_near(&mut shown, spread(span.clone(), others), gap.max(span.len() / (2 * others)));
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
        view: &View,
        prompt: &mut VisualPrompt,
    ) -> Result<()> {
        let View { span, open, .. } = *view;
        let mut room = MOST_PICTURES.saturating_sub(prompt.count() + open);
        for (number, masks) in &self.0[..open] {
            let clearest = Some(candidates[*number].clearest.0).filter(|frame| masks.contains_key(frame));
            let best = clearest.filter(|frame| span.contains(frame)).or(largest(masks, span)).or(clearest);
            let mut frames = BTreeSet::from_iter(best);
            if best.is_some_and(|frame| is_small(&masks[&frame])) {
                let seen = Vec::from_iter(masks.range(span.clone()).map(|(frame, _)| *frame));
                add_unless_near(
                    &mut frames,
                    some_of(&seen, MORE_VIEWS.min(room)),
                    near_copy_gap(context, span),
                );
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
pub fn windows_of(candidates: &Instances, numbers: &[CandidateId]) -> Vec<usize> {
    BTreeSet::from_iter(numbers.iter().flat_map(|&number| candidates.windows_of(number)))
        .into_iter()
        .collect()
}

/// Some frames for an observation. There are none without a strong vision model.
pub fn show_frames(context: &Context, frames: &[FrameIndex]) -> Result<Vec<Content>> {
    match context.judge.viewer() {
        Some(_) => Ok(VisualPrompt::of(context, frames)?.into_parts()),
        None => Ok(Vec::new()),
    }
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
    let numbers = &numbers[..numbers.len().min(CANDIDATES_OBSERVED)];
    let windows = &windows_of(candidates, numbers);
    let view = View { windows, span, count: FRAMES_OBSERVED, open: numbers.len(), mended: &BTreeSet::new() };
    Ok(Tracks::of(candidates, numbers)?.frames(context, candidates, &view)?.into_parts())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_beside_one_that_is_shown_is_left_out() {
        let mut shown = BTreeSet::from([10]);
        add_unless_near(&mut shown, [0, 1, 7, 8, 12, 13, 15], 3);
        assert_eq!(Vec::from_iter(shown), [0, 7, 10, 13]);
    }
}
