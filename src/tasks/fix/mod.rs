//! `fix`: a person's corrections to a finished result. Only the masks that they touch are made again.

mod orders;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::json;

use self::orders::{Order, Orders};
use super::job::Sitting;
use super::outcome::Findings;
use super::{Engine, Outcome, Recording, Status};
use crate::geometry::{Mask, mean};
use crate::instances::{Anchor, TrackJob};
use crate::tools::Masks;
use crate::trace::{Event, Line, Trace};
use crate::{Error, Result};

const TOOL: &str = "fix";

/// One correction. Objects go by their id in the result, and candidates by their number in the trace.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Fix {
    Pick {
        object: usize,
        candidate: usize,
    },
    Add {
        candidate: usize,
    },
    Drop {
        object: usize,
    },
    /// Without an object, a new one.
    Box {
        object: Option<usize>,
        frame: usize,
        corners: [f32; 4],
    },
    Include {
        object: usize,
        frame: usize,
        point: [f32; 2],
    },
    Exclude {
        object: usize,
        frame: usize,
        point: [f32; 2],
    },
}

/// The frames of `shot` that are nearer to `frame` than to any other of the `marked`.
fn share(frame: usize, marked: &BTreeSet<usize>, shot: &Range<usize>) -> Range<usize> {
    let (before, after) =
        (marked.range(shot.start..frame).next_back(), marked.range(frame + 1..shot.end).next());
    let border = |other: &usize| (frame + other) / 2 + 1;
    before.map_or(shot.start, border)..after.map_or(shot.end, border)
}

impl Engine {
    /// Applies `fixes` together, and rewrites the recording's folder.
    pub(crate) fn fix(&self, recording: &Recording, fixes: &[Fix]) -> Result<Outcome> {
        let Recording { job, outcome: earlier, lines, .. } = recording;
        let (opened, orders) = (recording.open(&self.progress)?, Orders::new(recording, fixes)?);
        let resume = |folder: &_, progress: &_| {
            // Only now is the folder locked.
            if json!(Recording::read(&job.folder, None)?.outcome) != json!(earlier) {
                return Err(Error::in_file(&job.folder, "the result changed meanwhile; look at it again"));
            }
            let so_far = (lines.last().map_or(0, |line| line.step), earlier.usage, earlier.seconds.clone());
            Trace::resume(folder, &job.folder, so_far, progress)
        };
        self.fill_folder(job, opened, resume, |sitting| {
            let trace = sitting.trace;
            let started = trace.act(TOOL, json!({ "fixes": fixes }))?;
            let marked: BTreeMap<_, _> =
                orders.each.iter().map(|order| (order.object.id, &order.marked)).collect();
            let data = json!({ "marked": marked });
            let (findings, text) = self.carry_out(orders, recording, sitting)?;
            trace.observe(TOOL, started, text, data)?;

            let (findings, mut outcome) = (self.written(job, sitting, findings)?, earlier.clone());
            let mut said = BTreeSet::new();
            outcome.warnings =
                findings.warnings.into_iter().filter(|warning| said.insert(warning.clone())).collect();
            (outcome.status, outcome.objects, outcome.reasoning) =
                (findings.status, findings.objects, findings.reasoning);
            (outcome.stopped, outcome.seconds) = (None, trace.stages());
            outcome.video.path = job.video.to_string_lossy().into_owned();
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
        orders: Orders,
        recording: &Recording,
        sitting: &Sitting,
    ) -> Result<(Findings, String)> {
        let Orders { mut each, dropped, reasoning, warnings } = orders;
        let mut masks = Masks::new(sitting.video.size(), sitting.folder)?;
        recording.each_frame("reading masks", &self.progress, |frame, old| {
            old.iter().try_for_each(|(object, mask)| {
                let kept = each.iter().position(|order| order.object.id == object.id && !order.is_new);
                kept.map_or(Ok(()), |position| masks.put(position, frame, mask))
            })
        })?;
        let mut told: Vec<String> = dropped.iter().map(|id| format!("Object {id} is dropped.")).collect();
        for (position, order) in each.iter_mut().enumerate() {
            told.extend(self.remask(order, position, &mut masks, sitting)?);
        }
        let status = match recording.outcome.status {
            Status::Answered => Status::Answered,
            _ if each.is_empty() && recording.outcome.points.is_empty() => Status::Absent,
            _ => Status::Found,
        };
        let objects = each.into_iter().map(|order| order.object).collect();
        let mut findings = Findings { warnings, objects, reasoning, ..Findings::new(status, masks) };
        findings.told.points.clone_from(&recording.outcome.points);
        Ok((findings, told.join("\n")))
    }

    /// Corrects the object at `position` in `masks`, and tracks it from each corrected frame.
    fn remask(
        &self,
        order: &mut Order,
        position: usize,
        masks: &mut Masks,
        sitting: &Sitting,
    ) -> Result<Vec<String>> {
        if order.corrections.is_empty() {
            return Ok(Vec::new());
        }
        let (video, sam, id) = (sitting.video, self.perception.sam()?, order.object.id);
        let shots = self.perception.shots(video, sitting.range.clone())?;
        let (mut told, mut qualities) = (Vec::new(), Vec::new());
        // A new object has no masks for clicks to mend until its boxes have been followed.
        let (boxes, clicks): (BTreeMap<usize, _>, BTreeMap<usize, _>) = order
            .corrections
            .iter()
            .map(|(frame, correction)| (*frame, correction))
            .partition(|(_, correction)| order.is_new && correction.rect.is_some());
        let boxed = boxes.keys().copied().collect();
        for (frame, correction) in boxes.into_iter().chain(clicks) {
            let shot = shots.iter().find(|shot| shot.contains(&frame)).unwrap_or(&sitting.range);
            let (still, before) = (video.still(frame)?, masks.get(position, frame)?);
            let mask = correction.apply(&*sam, &still.image, before.clone())?;
            if mask.is_empty() && (before.is_empty() || correction.rect.is_some()) {
                return Err(Error::input(format!("that leaves object {id} with no mask on frame {frame}")));
            } else if mask.is_empty() {
                // Nothing is left to track, so the stray mask goes for as long as it lasts.
                let limit = order.marked.range(frame + 1..shot.end).next().map_or(shot.end, |next| *next);
                let mut end = frame;
                while end < limit && !masks.get(position, end)?.is_empty() {
                    masks.put(position, end, &Mask::empty(video.size()))?;
                    end += 1;
                }
                told.push(format!("Object {id} is cleared from frames {frame} to {}.", end - 1));
                continue;
            }
            let frames =
                share(frame, if BTreeSet::contains(&boxed, &frame) { &boxed } else { &order.marked }, shot);
            told.push(format!(
                "Object {id} is masked anew on frames {} to {}.",
                frames.start,
                frames.end - 1
            ));
            let (objects, every_frame) =
                (vec![[(frame, Anchor::Mask(mask))].into()], self.settings.every_frame);
            let job = TrackJob { frames, cuts: Vec::new(), objects, every_frame, awaits_returns: true };
            self.perception.follow_afresh(video, &job, sitting.folder, &mut |found| {
                qualities.extend(found.quality);
                masks.put(position, found.frame, &found.mask)
            })?;
        }
        if order.is_new && order.object.candidate.is_none() {
            order.object.score = mean(qualities.into_iter()).unwrap_or(0.0);
        }
        Ok(told)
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
