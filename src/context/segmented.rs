//! The final masks of a task, with what their check found.

use crate::Result;
use crate::geometry::Mask;
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::tracking::{MOST_OBJECTS, Masks};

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
    /// How sure the vision model that checked them is that these are the objects meant.
    pub confidence: Option<f32>,
    /// How often each candidate had been corrected when its masks were made.
    pub revisions: Vec<usize>,
}

impl Segmented {
    pub fn shows_anything(&self) -> bool {
        self.seen.iter().any(|frames| !frames.is_empty())
    }

    /// Whether any of its candidates has been corrected or split since.
    pub fn is_outdated(&self, candidates: &Instances) -> bool {
        self.candidates.iter().zip(&self.revisions).any(|(&at, &then)| candidates.revision(at) != then)
    }

    /// The numbers of the candidates whose masks failed their check.
    pub fn doubted(&self) -> Vec<CandidateId> {
        self.doubts.iter().map(|(object, _)| self.candidates[*object]).collect()
    }

    pub fn put(&mut self, object: usize, frame: FrameIndex, mask: &Mask) -> Result<()> {
        if mask.is_empty() {
            return Ok(());
        }
        // Those beyond the last id share it: what is to be hidden must not stay clear for want of a number.
        let object = object.min(MOST_OBJECTS - 1);
        let shared = (object == MOST_OBJECTS - 1).then(|| self.masks.get(object, frame)).transpose()?;
        self.seen[object].push(frame);
        self.masks.put(object, frame, &shared.map_or(mask.clone(), |shared| shared.union(mask)))
    }
}
