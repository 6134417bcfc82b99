//! `fix`: a person's corrections to a finished result. Only the masks that they touch are made again.

mod edits;

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Deserialize;
use serde_json::json;

pub use self::edits::Fix;
use self::edits::{Edit, Edits, TOOL};
use super::folder::{fill_folder, written};
use super::job::TaskContext;
use super::outcome::TaskResult;
use super::{Engine, Object, Outcome, Recording, Status};
use crate::geometry::{Mask, mean};
use crate::ids::FrameIndex;
use crate::trace::{Event, FixRecord, Line, Trace};
use crate::tracking::Masks;
use crate::tracking::{Anchor, TrackJob};
use crate::{Error, Result};

/// The frames of `shot` that are nearer to `frame` than to any other of the `marked`.
fn share(frame: FrameIndex, marked: &BTreeSet<usize>, shot: &Range<FrameIndex>) -> Range<usize> {
    let (before, after) =
        (marked.range(shot.start..frame).next_back(), marked.range(frame + 1..shot.end).next());
    let border = |other: &usize| (frame + other) / 2 + 1;
    before.map_or(shot.start, border)..after.map_or(shot.end, border)
}

impl Engine {
    /// Applies `fixes` together, and rewrites the recording's folder.
    pub(crate) fn fix(&self, recording: &Recording, fixes: &[Fix]) -> Result<Outcome> {
        let Recording { job, outcome: earlier, lines, .. } = recording;
        let (opened, edits) = (recording.open(&self.progress)?, Edits::new(recording, fixes)?);
        let video = std::path::absolute(&job.video).map_err(|cause| Error::in_file(&job.video, cause))?;
        let resume = |folder: &_, progress: &_| {
            // Only now is the folder locked.
            if !recording.is_current() {
                return Err(Error::in_file(&job.folder, "the result changed meanwhile; look at it again"));
            }
            let so_far = (lines.last().map_or(0, |line| line.step), earlier.usage, earlier.seconds.clone());
            Trace::resume(folder, &job.folder, &video, so_far, progress)
        };
        fill_folder(self, job, opened, resume, |task| {
            let trace = task.trace;
            let started = trace.act(TOOL, json!({ "fixes": fixes }))?;
            let marked = edits.each.iter().map(|edit| (edit.object.id, edit.marked.clone())).collect();
            let data = json!(FixRecord { marked });
            let (result, text) = self.carry_out(edits, recording, task)?;
            trace.observe(TOOL, started, text, data)?;

            let (result, mut outcome) = (written(self, job, task, result)?, earlier.clone());
            let mut said = BTreeSet::new();
            outcome.warnings =
                result.warnings.into_iter().filter(|warning| said.insert(warning.clone())).collect();
            (outcome.status, outcome.objects, outcome.reasoning) =
                (result.status, result.objects, result.reasoning);
            outcome.seconds = trace.stages();
            outcome.video.path = video.to_string_lossy().into_owned();
            Ok(outcome)
        })
    }

    /// Makes each fix that the `recorded` trace holds to the result in `outcome`'s `folder`.
    pub(super) fn fix_again(
        &self,
        folder: &std::path::Path,
        recorded: &[Line],
        outcome: Outcome,
    ) -> Result<Outcome> {
        let mut after_the_task = recorded.iter().skip_while(|line| !matches!(line.event, Event::End { .. }));
        after_the_task.try_fold(outcome, |outcome, line| match &line.event {
            Event::Action { tool, arguments } if tool == TOOL => {
                let fixes = Vec::<Fix>::deserialize(&arguments["fixes"])
                    .map_err(|cause| Error::input(format!("a recorded fix cannot be read: {cause}")))?;
                self.fix(&Recording::read(folder, None)?, &fixes)
            }
            _ => Ok(outcome),
        })
    }

    /// Also says what was done.
    fn carry_out(
        &self,
        edits: Edits,
        recording: &Recording,
        task: &TaskContext,
    ) -> Result<(TaskResult, String)> {
        let Edits { mut each, dropped, reasoning, warnings } = edits;
        let mut masks = Masks::new(task.video.size(), task.folder)?;
        recording.each_frame("reading masks", &self.progress, |frame, old| {
            old.iter().try_for_each(|(object, mask)| {
                let kept = each.iter().position(|edit| edit.object.id == object.id && !edit.is_new);
                kept.map_or(Ok(()), |position| masks.put(position, frame, mask))
            })
        })?;
        let mut answers: Vec<String> = dropped.iter().map(|id| format!("Object {id} is dropped.")).collect();
        for (position, edit) in each.iter_mut().enumerate() {
            let Object { id, label, .. } = &edit.object;
            if !edit.is_new && recording.object(*id)?.label != *label {
                answers.push(format!("Object {id} is now named {label}."));
            }
            answers.extend(self.remask(edit, position, &mut masks, task)?);
        }
        let status = match recording.outcome.status {
            Status::Answered => Status::Answered,
            Status::Undecided if each.iter().all(|edit| edit.marked.is_empty() && !edit.is_new) => {
                Status::Undecided
            }
            _ if each.is_empty() && recording.outcome.points.is_empty() => Status::Absent,
            _ => Status::Found,
        };
        let objects = each.into_iter().map(|edit| edit.object).collect();
        let mut result = TaskResult { warnings, objects, reasoning, ..TaskResult::new(status, masks) };
        result.answers.points.clone_from(&recording.outcome.points);
        Ok((result, answers.join("\n")))
    }

    /// Corrects the object at `position` in `masks`, and tracks it from each corrected frame.
    fn remask(
        &self,
        edit: &mut Edit,
        position: usize,
        masks: &mut Masks,
        task: &TaskContext,
    ) -> Result<Vec<String>> {
        if edit.corrections.is_empty() {
            return Ok(Vec::new());
        }
        let (video, sam, id) = (task.video, self.networks.sam()?, edit.object.id);
        let shots = self.clip(task)?.shots;
        let (mut answers, mut qualities) = (Vec::new(), Vec::new());
        // A new object has no masks for clicks to mend until its boxes have been followed. A candidate's own
        // box is no mark, and comes first so that what a person marked overrules it.
        let is_first_box = |frame: &FrameIndex| {
            edit.is_new && edit.corrections.get(frame).is_some_and(|correction| correction.rect.is_some())
        };
        let boxed: BTreeSet<_> = edit.marked.iter().copied().filter(is_first_box).collect();
        let mut corrections = Vec::from_iter(&edit.corrections);
        corrections.sort_by_key(|(frame, _)| (edit.marked.contains(frame), !is_first_box(frame)));
        for (&frame, correction) in corrections {
            let shot = shots.iter().find(|shot| shot.contains(&frame)).unwrap_or(&task.range);
            let (still, before) = (video.still(frame)?, masks.get(position, frame)?);
            let mask = correction.apply(&*sam, &still.image, before.clone())?;
            if mask.is_empty() && (before.is_empty() || correction.rect.is_some()) {
                return Err(Error::input(format!("that leaves object {id} with no mask on frame {frame}")));
            } else if mask.is_empty() {
                // Nothing is left to track, so the stray mask goes for as long as it lasts.
                let limit = edit.marked.range(frame + 1..shot.end).next().map_or(shot.end, |next| *next);
                let mut end = frame;
                while end < limit && !masks.get(position, end)?.is_empty() {
                    masks.put(position, end, &Mask::empty(video.size()))?;
                    end += 1;
                }
                answers.push(format!("Object {id} is cleared from frames {frame} to {}.", end - 1));
                continue;
            }
            let frames = share(frame, if is_first_box(&frame) { &boxed } else { &edit.marked }, shot);
            answers.push(format!(
                "Object {id} is masked anew on frames {} to {}.",
                frames.start,
                frames.end - 1
            ));
            let (objects, every_frame) =
                (vec![[(frame, Anchor::Mask(mask))].into()], self.settings.every_frame);
            let job = TrackJob { frames, cuts: Vec::new(), objects, every_frame, awaits_returns: true };
            self.networks.with_models(|models| {
                models.follow(video, &job, task.folder, &mut |found| {
                    qualities.extend(found.quality);
                    masks.put(position, found.frame, &found.mask)
                })
            })?;
        }
        if edit.is_new && edit.object.candidate.is_none() {
            edit.object.score = mean(qualities.into_iter()).unwrap_or(0.0);
        }
        Ok(answers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_share_out_their_own_shot() {
        let marked = BTreeSet::from([2, 10, 11, 16, 20]);
        assert_eq!([10, 11, 16].map(|frame| share(frame, &marked, &(5..20))), [5..11, 11..14, 14..20]);
    }
}
