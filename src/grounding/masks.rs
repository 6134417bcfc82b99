//! Makes the final masks for chosen candidates: on every frame, anchored to their tracks.

use super::{Context, mask_jobs};
use crate::Result;
use crate::geometry::Mask;
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::{MOST_OBJECTS, Masks};
use crate::perception::Candidates;
use crate::selectors::Selector;

pub struct Segmented {
    /// The candidate behind each object.
    pub candidates: Vec<CandidateId>,
    pub masks: Masks,
    /// For each object, the frames on which it is seen.
    pub seen: Vec<Vec<usize>>,
    /// Objects whose masks failed their check, and why.
    pub doubts: Vec<(usize, String)>,
    /// In how many windows the objects were not looked for.
    pub unsearched: usize,
}

impl Segmented {
    pub fn shows_anything(&self) -> bool {
        self.seen.iter().any(|frames| !frames.is_empty())
    }

    /// The numbers of the candidates whose masks failed their check.
    pub fn doubted(&self) -> Vec<CandidateId> {
        self.doubts.iter().map(|(object, _)| self.candidates[*object]).collect()
    }

    fn put(&mut self, object: usize, frame: FrameIndex, mask: &Mask) -> Result<()> {
        if mask.is_empty() {
            return Ok(());
        }
        self.seen[object].push(frame);
        self.masks.put(object, frame, mask)
    }
}

/// The masks of the `picks`, unchecked. No language model is asked.
pub fn make_masks(
    context: &Context,
    candidates: &mut Candidates,
    selector: &Selector,
    picks: &[CandidateId],
) -> Result<Segmented> {
    let (video, picks) = (&context.clip.video, &picks[..picks.len().min(MOST_OBJECTS)]);
    let unsearched = mask_jobs::search_further(context, candidates, selector, picks)?;
    let (masks, seen) = (Masks::new(video.size(), &context.scratch)?, vec![Vec::new(); picks.len()]);
    let mut segmented = Segmented { candidates: picks.to_vec(), masks, seen, doubts: Vec::new(), unsearched };
    for window in 0..candidates.windows.len() {
        let (objects, job) = mask_jobs::of(context, candidates, picks, window)?;
        if !objects.is_empty() {
            context.networks.follow(video, &job, &context.scratch, &mut |found| {
                segmented.put(objects[found.object], found.frame, &found.mask)
            })?;
        }
    }
    for frames in &mut segmented.seen {
        frames.sort_unstable();
        frames.dedup();
    }
    Ok(segmented)
}
