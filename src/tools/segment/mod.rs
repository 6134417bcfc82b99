//! Makes the final masks for chosen candidates: on every frame, anchored to their tracks.

mod check;
mod jobs;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{MOST_OBJECTS, Masks, Workspace};
use crate::Result;
use crate::agent::{Failure, Observation, Offer, Tool};
use crate::geometry::Mask;

pub struct Segment;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    numbers: Vec<usize>,
}

pub struct Segmented {
    /// The candidate behind each object.
    pub candidates: Vec<usize>,
    pub masks: Masks,
    /// For each object, the frames on which it is seen.
    seen: Vec<Vec<usize>>,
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
    pub fn doubted(&self) -> Vec<usize> {
        self.doubts.iter().map(|(object, _)| self.candidates[*object] + 1).collect()
    }

    fn put(&mut self, object: usize, frame: usize, mask: &Mask) -> Result<()> {
        if mask.is_empty() {
            return Ok(());
        }
        self.seen[object].push(frame);
        self.masks.put(object, frame, mask)
    }
}

impl Workspace<'_> {
    /// The latest picks, if their masks have not been made.
    pub fn unsegmented(&self) -> Option<Vec<usize>> {
        let mut picks = self.verdict.as_ref()?.picks();
        picks.truncate(MOST_OBJECTS);
        (!picks.is_empty() && self.segmented.as_ref().is_none_or(|segmented| segmented.candidates != picks))
            .then_some(picks)
    }
}

/// The masks of `candidates`, unchecked. No language model is asked.
pub fn make_masks(work: &mut Workspace, mut candidates: Vec<usize>) -> Result<Segmented> {
    candidates.truncate(MOST_OBJECTS);
    let (context, unsearched) = (work.context, jobs::search_further(work, &candidates)?);
    let (masks, seen) =
        (Masks::new(context.video.size(), context.scratch)?, vec![Vec::new(); candidates.len()]);
    let mut segmented =
        Segmented { candidates: candidates.clone(), masks, seen, doubts: Vec::new(), unsearched };
    for window in 0..work.candidates.windows.len() {
        let (objects, job) = jobs::of(work, &candidates, window)?;
        if !objects.is_empty() {
            context.perception.follow(context.video, &job, context.scratch, &mut |found| {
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

#[async_trait]
impl<'a> Tool<Workspace<'a>> for Segment {
    const NAME: &'static str = "segment";
    type Arguments = Arguments;

    fn offer(&self, work: &Workspace<'a>) -> Option<Offer> {
        let numbers: Vec<usize> = work.unsegmented()?.iter().map(|candidate| candidate + 1).collect();
        Some(Offer { reason: Self::NAME, arguments: json!({ "numbers": numbers }) })
    }

    async fn call(
        &self,
        Arguments { numbers }: Arguments,
        work: &mut Workspace<'a>,
    ) -> Result<Observation, Failure> {
        let (context, mut candidates) = (work.context, Vec::new());
        for candidate in
            numbers.into_iter().map(|number| work.candidate(number)).collect::<Result<Vec<_>, _>>()?
        {
            if !candidates.contains(&candidate) {
                candidates.push(candidate);
            }
        }
        if candidates.is_empty() {
            return Err(context.counsel.mistake("no_numbers", json!({})));
        }
        let mut segmented = make_masks(work, candidates)?;
        let checked = check::doubts(work, &segmented).await.map(|doubts| segmented.doubts = doubts);
        // The masks are kept even if a budget ended the work at their check.
        let segmented = work.segmented.insert(segmented);
        checked?;

        let number = |object: usize| segmented.candidates[object] + 1;
        let summary = |(object, frames): (usize, &Vec<usize>)| {
            let shots =
                context.shots.iter().filter(|shot| frames.iter().any(|frame| shot.contains(frame))).count();
            json!({ "number": number(object), "frames": frames.len(), "shots": shots })
        };
        let objects: Vec<_> = segmented.seen.iter().enumerate().map(summary).collect();
        let doubts: Vec<_> = segmented
            .doubts
            .iter()
            .map(|(object, reason)| json!({ "number": number(*object), "reason": reason }))
            .collect();
        Ok(Observation::of(
            context.counsel.prompts,
            Self::NAME,
            json!({ "objects": objects, "doubts": doubts }),
        )?)
    }
}
