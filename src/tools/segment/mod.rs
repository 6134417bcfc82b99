//! Makes the final masks for chosen candidates: every frame of their shot, and of any shot where they return.

mod check;
mod returns;

use std::collections::BTreeMap;
use std::ops::Range;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{MOST_OBJECTS, Masks, Workspace};
use crate::Result;
use crate::agent::{Failure, Observation, Offer, Tool};
use crate::geometry::Mask;
use crate::perception::tracker::{Course, Seed};

/// Up to this many small objects in a shot get a close view each; more share one.
const MOST_CLOSE_VIEWS: usize = 4;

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
        let picks = self.verdict.as_ref()?.picks();
        (!picks.is_empty() && self.segmented.as_ref().is_none_or(|segmented| segmented.candidates != picks))
            .then_some(picks)
    }
}

/// One object to be tracked from one seed.
struct Errand {
    object: usize,
    seed: Seed,
    frames: Range<usize>,
    rivals: BTreeMap<usize, Mask>,
}

/// Runs the errands of one shot. Those over the same frames share each frame's features, unless they are better off zoomed in.
fn follow(work: &Workspace, errands: Vec<Errand>, segmented: &mut Segmented) -> Result<()> {
    let (context, sam) = (work.context, work.context.perception.sam()?);
    let is_small = |errand: &Errand| sam.zooms(context.video, &[errand.seed.rect]);
    let may_zoom = errands.iter().filter(|errand| is_small(errand)).count() <= MOST_CLOSE_VIEWS;
    let (is_alone, mut groups) = (|errand: &Errand| may_zoom && is_small(errand), Vec::<Vec<Errand>>::new());
    for errand in errands {
        match groups
            .iter_mut()
            .find(|group| group[0].frames == errand.frames && !is_alone(&group[0]) && !is_alone(&errand))
        {
            Some(group) => group.push(errand),
            None => groups.push(vec![errand]),
        }
    }
    for group in groups {
        let (seeds, rivals): (Vec<_>, Vec<_>) =
            group.iter().map(|errand| (errand.seed.clone(), errand.rivals.clone())).unzip();
        let course = Course {
            video: context.video,
            frames: group[0].frames.clone(),
            every_frame: context.every_frame,
            rivals: &rivals,
        };
        context.perception.follow(&course, &seeds, &mut |found| {
            segmented.put(group[found.seed].object, found.frame, &found.mask)
        })?;
    }
    Ok(())
}

/// The masks of `candidates`, unchecked. No language model is asked.
pub fn make_masks(work: &Workspace, candidates: Vec<usize>) -> Result<Segmented> {
    let (context, sam) = (work.context, work.context.perception.sam()?);
    let (masks, seen) =
        (Masks::new(context.video.size(), context.scratch)?, vec![Vec::new(); candidates.len()]);
    let mut segmented = Segmented { candidates: candidates.clone(), masks, seen, doubts: Vec::new() };
    let likely = returns::likely_shots(work)?;
    for shot in &context.shots {
        let returning =
            returns::find(work, shot, if likely.contains(shot) { &candidates } else { &[] })?.into_iter();
        let mut errands: Vec<Errand> = returning
            .map(|(object, seed)| Errand { object, seed, frames: shot.clone(), rivals: BTreeMap::new() })
            .collect();
        for (object, candidate) in candidates.iter().map(|&at| &work.survey.candidates[at]).enumerate() {
            let scene = &work.survey.scenes[candidate.scene];
            let seed = work.survey.seed(candidates[object]);
            let is_complete = scene.frames.len() == shot.len() && scene.size == context.video.size();
            if scene.shot == *shot && is_complete && !sam.zooms(context.video, &[seed.rect]) {
                // Tracking it again would compute the same masks.
                scene
                    .frames
                    .iter()
                    .zip(&candidate.masks)
                    .try_for_each(|(&frame, mask)| segmented.put(object, frame, mask))?;
            } else if scene.shot == *shot {
                let rivals = work.survey.rivals(candidates[object]);
                let courses = work.survey.courses(candidates[object]).into_iter();
                errands.extend(courses.map(|(seed, frames)| Errand {
                    object,
                    seed,
                    frames,
                    rivals: rivals.clone(),
                }));
            }
        }
        follow(work, errands, &mut segmented)?;
    }
    segmented.seen.iter_mut().for_each(|frames| frames.sort_unstable());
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
            if !candidates.contains(&candidate) && candidates.len() < MOST_OBJECTS {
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
