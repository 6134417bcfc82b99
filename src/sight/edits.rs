//! A model's changes to candidates: boxes, clicks, splits, merges, and frames on which an object is not.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::coordinates::{Click, Corners, grid};
use crate::Result;
use crate::context::{Context, Segmented};
use crate::geometry::{Mask, Rect};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::{Instances, MarkFailure};
use crate::tracking::Correction;

/// Each list holds at most so many, since each entry is tracked.
pub const MOST_EDITS: usize = 12;

#[derive(Default, Deserialize, JsonSchema)]
pub struct Edits {
    /// Boxes and clicks, each on one frame, from which an object is tracked again.
    #[serde(default)]
    corrections: Vec<Mark>,
    /// Candidates whose outline takes in several things.
    #[serde(default)]
    splits: Vec<Split>,
    /// Pairs of candidates that are one object.
    #[serde(default)]
    merges: Vec<Merge>,
    /// Frames on which a candidate has an outline although its object is not visible.
    #[serde(default)]
    absences: Vec<Absence>,
}

#[derive(Deserialize, JsonSchema)]
struct Mark {
    /// The candidate to correct, or null for an object that has no number yet.
    number: Option<CandidateId>,
    frame: FrameIndex,
    /// A tight box around the whole object, which replaces the outline.
    #[serde(rename = "box")]
    corners: Option<Corners>,
    /// Points on the object that the outline must take in.
    #[serde(default)]
    include: Vec<Click>,
    /// Points on other things that the outline must leave out.
    #[serde(default)]
    exclude: Vec<Click>,
    /// The first frame to track again; null for the start of the shot.
    first_frame: Option<FrameIndex>,
    /// The last frame to track again; null for the end of the shot.
    last_frame: Option<FrameIndex>,
}

#[derive(Deserialize, JsonSchema)]
struct Split {
    number: CandidateId,
    /// A frame on which the things can be told apart.
    frame: FrameIndex,
    /// One around each thing.
    boxes: Vec<Corners>,
}

#[derive(Deserialize, JsonSchema)]
struct Merge {
    /// The candidate that keeps its number.
    number: CandidateId,
    absorbs: CandidateId,
}

#[derive(Deserialize, JsonSchema)]
struct Absence {
    number: CandidateId,
    first_frame: FrameIndex,
    last_frame: FrameIndex,
}

/// What came of some edits.
#[derive(Default)]
pub struct Edited {
    pub changed: BTreeSet<CandidateId>,
    /// New objects, and the parts of those that were split.
    pub added: Vec<CandidateId>,
    pub split: Vec<CandidateId>,
    /// Those that were merged into another.
    pub absorbed: Vec<CandidateId>,
    /// The frames on which a mark outlined nothing, each with the reason in words.
    pub failed: BTreeMap<FrameIndex, String>,
    /// The frames on which the model can see what its edits did.
    pub frames: BTreeSet<FrameIndex>,
}

impl Edited {
    fn fail(&mut self, context: &Context, frame: FrameIndex, failure: MarkFailure) -> Result<()> {
        self.failed.insert(frame, context.client.prompts.render("reasons", json!({ "case": failure }))?);
        Ok(())
    }
}

fn shot_of(context: &Context, frame: FrameIndex) -> Option<Range<FrameIndex>> {
    context.clip.shots.iter().find(|shot| shot.contains(&frame)).cloned()
}

impl Mark {
    fn correction(&self, context: &Context) -> Option<Correction> {
        let points =
            |clicks: &[Click]| clicks.iter().map(|click| click.point(context)).collect::<Option<Vec<_>>>();
        let rect = self.corners.map_or(Some(None), |corners| corners.rect(context).map(Some))?;
        let (include, exclude) = (points(&self.include)?, points(&self.exclude)?);
        (rect.is_some() || !include.is_empty() || (!exclude.is_empty() && self.number.is_some()))
            .then_some(Correction { rect, include, exclude })
    }

    /// The frames that it asks for, within its shot.
    fn asked(&self, context: &Context) -> Option<Range<FrameIndex>> {
        let shot = shot_of(context, self.frame)?;
        let end = self.last_frame.map_or(shot.end, |last| last.saturating_add(1).min(shot.end));
        Some(self.first_frame.unwrap_or(0).max(shot.start)..end).filter(|frames| frames.contains(&self.frame))
    }

    /// The frames that it asks for, but for those that are nearer to another of the `marks` that asks for them too.
    fn share(&self, context: &Context, marks: &[Self]) -> Option<Range<FrameIndex>> {
        let mut frames = self.asked(context)?;
        for other in marks.iter().filter(|other| self.number.is_some() && other.number == self.number) {
            let (theirs, border) = (other.asked(context)?, (self.frame + other.frame) / 2 + 1);
            if other.frame < self.frame {
                frames.start = frames.start.max(border.min(theirs.end));
            } else if other.frame > self.frame {
                frames.end = frames.end.min(border.max(theirs.start));
            }
        }
        Some(frames)
    }

    /// The mask that its clicks apply to: the final one, or else that of the nearest frame that was tracked.
    fn current(&self, context: &Context, candidates: &Instances, made: Option<&Segmented>) -> Result<Mask> {
        let size = context.clip.video.size();
        let Some(number) = self.number else { return Ok(Mask::empty(size)) };
        if let Some((made, object)) =
            made.and_then(|made| Some((made, made.candidates.iter().position(|&at| at == number)?)))
        {
            return made.masks.get(object, self.frame);
        }
        let shot = shot_of(context, self.frame).unwrap_or_default();
        let known = candidates.known_masks(number)?;
        let nearest = known.range(shot).min_by_key(|(frame, _)| frame.abs_diff(self.frame));
        Ok(nearest.map_or(Mask::empty(size), |(_, mask)| mask.resized(size)))
    }
}

impl Split {
    fn rects(&self, context: &Context) -> Option<Vec<Rect>> {
        let rects: Option<Vec<Rect>> = self.boxes.iter().map(|corners| corners.rect(context)).collect();
        rects.filter(|rects| (2..=MOST_EDITS).contains(&rects.len()))
    }
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.corrections.is_empty()
            && self.splits.is_empty()
            && self.merges.is_empty()
            && self.absences.is_empty()
    }

    /// Says that a candidate is not in the shot that holds `frame`.
    pub fn remove_from_shot(&mut self, context: &Context, number: CandidateId, frame: FrameIndex) {
        let absence =
            |shot: Range<usize>| Absence { number, first_frame: shot.start, last_frame: shot.end - 1 };
        self.absences.extend(shot_of(context, frame).map(absence));
    }

    /// The edits, if each names one of the `known` candidates, frames of the video, and places in the picture.
    pub fn checked(mut self, context: &Context, known: &[CandidateId]) -> Result<Self> {
        let (client, range) = (&context.client, &context.clip.range);
        // Small models write a box of zeros to say that there is none.
        self.corrections
            .retain(|mark| !(mark.corners.is_some_and(Corners::is_zero) && mark.include.is_empty()));
        let Self { corrections, splits, merges, absences } = &self;
        let mut numbers = (corrections.iter().filter_map(|mark| mark.number))
            .chain(splits.iter().map(|split| split.number))
            .chain(merges.iter().flat_map(|merge| [merge.number, merge.absorbs]))
            .chain(absences.iter().map(|absence| absence.number));
        let is_absorbed = |number: CandidateId| merges.iter().any(|merge| merge.absorbs == number);
        let is_in_video = corrections.iter().all(|mark| mark.asked(context).is_some())
            && splits.iter().all(|split| range.contains(&split.frame))
            && absences.iter().all(|it| it.first_frame <= it.last_frame && range.contains(&it.first_frame));
        let is_in_picture = corrections.iter().all(|mark| mark.correction(context).is_some())
            && splits.iter().all(|split| split.rects(context).is_some());
        if let Some(number) = numbers.find(|number| !known.contains(number)) {
            Err(client.mistake("unknown_number", json!({ "number": number, "known": known })))
        } else if corrections.len().max(splits.len()).max(merges.len()).max(absences.len()) > MOST_EDITS {
            Err(client.mistake("too_many_edits", json!({ "most": MOST_EDITS })))
        } else if merges.iter().any(|merge| is_absorbed(merge.number)) {
            Err(client.mistake("bad_merge", json!({})))
        } else if !is_in_video {
            Err(client.mistake("bad_edit_frames", json!({ "first": range.start, "last": range.end - 1 })))
        } else if !is_in_picture {
            Err(client.mistake("bad_mark", json!({ "grid": grid(context) })))
        } else {
            Ok(self)
        }
    }

    /// Carries out edits that have been checked. Clicks apply to the masks that were `made`, if any were.
    pub fn apply(
        &self,
        context: &Context,
        candidates: &mut Instances,
        made: Option<&Segmented>,
    ) -> Result<Edited> {
        let mut edited = Edited::default();
        for merge in &self.merges {
            candidates.merge(merge.number, merge.absorbs)?;
            edited.changed.insert(merge.number);
            edited.absorbed.push(merge.absorbs);
            edited.frames.insert(candidates[merge.absorbs].clearest.0);
        }
        for mark in &self.corrections {
            let Some((frames, correction)) =
                mark.share(context, &self.corrections).zip(mark.correction(context))
            else {
                continue;
            };
            let current = mark.current(context, candidates, made)?;
            match candidates.mark(mark.number, (mark.frame, frames), &correction, current)? {
                Ok(number) if mark.number.is_some() => drop(edited.changed.insert(number)),
                Ok(number) => edited.added.push(number),
                Err(failure) => edited.fail(context, mark.frame, failure)?,
            }
            edited.frames.insert(mark.frame);
        }
        for &Absence { number, first_frame, last_frame } in &self.absences {
            let mut frames = first_frame..last_frame.saturating_add(1).min(context.clip.range.end);
            edited.frames.insert(frames.start.midpoint(frames.end - 1));
            // "That is another object, and this is the one" comes as an absence and a mark in the same frames.
            let is_replaced =
                |mark: &&Mark| mark.number == Some(number) && !edited.failed.contains_key(&mark.frame);
            let marks =
                self.corrections.iter().filter(is_replaced).filter(|mark| frames.contains(&mark.frame));
            let mut kept = Vec::from_iter(marks.filter_map(|mark| mark.share(context, &self.corrections)));
            kept.sort_by_key(|kept| kept.start);
            for kept in kept.into_iter().chain(std::iter::once(frames.end..frames.end)) {
                if frames.start < kept.start {
                    candidates.clear(number, frames.start..kept.start)?;
                }
                frames.start = frames.start.max(kept.end);
            }
            edited.changed.insert(number);
        }
        for split in &self.splits {
            let Some((shot, rects)) = shot_of(context, split.frame).zip(split.rects(context)) else {
                continue;
            };
            let parts = candidates.split(split.number, (split.frame, shot), &rects)?;
            edited.frames.insert(split.frame);
            if parts.is_empty() {
                edited.fail(context, split.frame, MarkFailure::NoObject)?;
            } else {
                edited.changed.remove(&split.number);
                edited.split.push(split.number);
                edited.added.extend(parts);
            }
        }
        Ok(edited)
    }
}
