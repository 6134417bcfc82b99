//! Checks fixes against a result, and works out what they ask of each object. No model is needed for that.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::geometry::{Point, Rect};
use crate::ids::{FrameIndex, ObjectId};
use crate::store::is_sha256;
use crate::tasks::outcome::{Reasoning, RunnerUp, corners};
use crate::tasks::track::{BoxMark, PointMark, checked_label};
use crate::tasks::{Object, Recording};
use crate::trace::{BLOBS, CandidateTrack, Event, FixRecord, IdentifyRecord};
use crate::tracking::Correction;
use crate::tracking::MOST_OBJECTS;
use crate::{Error, Result};

pub const TOOL: &str = "fix";

/// One correction. Objects go by their id in the result, and candidates by their number in the trace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Fix {
    Pick {
        object: ObjectId,
        candidate: usize,
    },
    Add {
        candidate: usize,
    },
    Drop {
        object: ObjectId,
    },
    /// Without an object, a new one.
    Box {
        object: Option<ObjectId>,
        frame: FrameIndex,
        corners: [f32; 4],
    },
    Include {
        object: ObjectId,
        frame: FrameIndex,
        point: [f32; 2],
    },
    Exclude {
        object: ObjectId,
        frame: FrameIndex,
        point: [f32; 2],
    },
    /// Without an object, of all that the same fixes add.
    Label {
        object: Option<ObjectId>,
        label: String,
    },
}

/// One object of the fixed result.
pub struct Edit {
    pub object: Object,
    /// None of the earlier masks are its own.
    pub is_new: bool,
    pub corrections: BTreeMap<usize, Correction>,
    /// Every frame on which a person has marked it, now or before.
    pub marked: BTreeSet<usize>,
}

pub struct Edits {
    /// By rising id.
    pub each: Vec<Edit>,
    pub dropped: Vec<usize>,
    pub reasoning: Option<Reasoning>,
    /// The earlier ones, but for those about objects that change.
    pub warnings: Vec<String>,
}

impl Recording {
    /// The record of each observation of `tool`, the latest first.
    fn observed<T: DeserializeOwned>(&self, tool: &'static str) -> impl Iterator<Item = T> {
        self.lines.iter().rev().filter_map(move |line| match &line.event {
            Event::Observation { tool: Some(used), data, .. } if used == tool => T::deserialize(data).ok(),
            _ => None,
        })
    }

    /// Whether the object's label is not one that was taken out of a sentence.
    pub(in crate::tasks) fn is_named_by_user(&self, object: &Object) -> bool {
        let fixes = self.lines.iter().filter_map(|line| match &line.event {
            Event::Action { tool, arguments } if tool == TOOL => {
                Vec::<Fix>::deserialize(&arguments["fixes"]).ok()
            }
            _ => None,
        });
        object.candidate.is_none()
            || fixes
                .flatten()
                .any(|fix| matches!(fix, Fix::Label { label, .. } if label.trim() == object.label))
    }

    /// The boxes that a person drew for each of the result's objects, with `track` or a fix.
    pub(in crate::tasks) fn drawn_boxes(&self) -> BTreeMap<ObjectId, BTreeMap<FrameIndex, Rect>> {
        let mut drawn = BTreeMap::<ObjectId, BTreeMap<FrameIndex, Rect>>::new();
        let mut fixes = Vec::new();
        for line in &self.lines {
            match &line.event {
                Event::Start { query, .. } => {
                    for (id, mark) in
                        (1..).zip(Vec::<BoxMark>::deserialize(&query["boxes"]).unwrap_or_default())
                    {
                        drawn.entry(id).or_default().insert(mark.frame, mark.corners.into());
                    }
                }
                Event::Action { tool, arguments } if tool == TOOL => {
                    fixes = Vec::<Fix>::deserialize(&arguments["fixes"]).unwrap_or_default();
                }
                Event::Observation { tool: Some(tool), data, .. } if tool == TOOL => {
                    // The objects that a fix adds get the highest ids, in the order of its flags.
                    let marked = FixRecord::deserialize(data).map(|it| it.marked).unwrap_or_default();
                    let added = fixes
                        .iter()
                        .filter(|fix| matches!(fix, Fix::Add { .. } | Fix::Box { object: None, .. }));
                    let mut new_ids = marked.keys().copied().skip(marked.len().saturating_sub(added.count()));
                    for fix in &fixes {
                        if let Fix::Pick { object, .. } | Fix::Drop { object } = fix {
                            drawn.remove(object);
                        }
                    }
                    for fix in &fixes {
                        if let Fix::Add { .. } = fix {
                            new_ids.next();
                        } else if let Fix::Box { object, frame, corners } = *fix
                            && let Some(id) = object.or_else(|| new_ids.next())
                        {
                            drawn.entry(id).or_default().insert(frame, corners.into());
                        }
                    }
                }
                _ => {}
            }
        }
        drawn
    }

    fn marked(&self, id: ObjectId) -> BTreeSet<usize> {
        if let Some(FixRecord { mut marked }) = self.observed(TOOL).next() {
            return marked.remove(&id).unwrap_or_default();
        }
        let Some(Event::Start { query, .. }) = self.lines.first().map(|line| &line.event) else {
            return BTreeSet::new();
        };
        BoxMark::deserialize(&query["boxes"][id - 1]).map(|mark| mark.frame).into_iter().collect()
    }

    /// A candidate with a box to track it from: the agent's own if the result has it, else one of typical size.
    fn candidate(&self, number: usize) -> Result<RunnerUp> {
        let mut runners_up = self.outcome.reasoning.iter().flat_map(|reasoning| &reasoning.runners_up);
        if let Some(known) = runners_up.find(|known| known.candidate == number) {
            return Ok(known.clone());
        }
        let all = || {
            self.observed("segment")
                .chain(self.observed("identify"))
                .flat_map(|record: IdentifyRecord| record.candidates)
        };
        let entry = all().find(|entry| entry.number.0 == number).ok_or_else(|| {
            let known = Vec::from_iter(all().map(|entry| entry.number.0).collect::<BTreeSet<_>>());
            Error::in_file(
                &self.job.folder,
                format!("has no candidate {number}; its candidates are {known:?}"),
            )
        })?;
        let blob = Some(entry.track.as_str()).filter(|name| is_sha256(name));
        let path = self.job.folder.join(BLOBS).join(blob.unwrap_or_default());
        let bytes = std::fs::read(&path).map_err(|cause| Error::in_file(&path, cause))?;
        let CandidateTrack { frames, masks } =
            serde_json::from_slice(&bytes).map_err(|cause| Error::in_file(&path, cause))?;
        let mut seen = Vec::new();
        for (frame, rle) in frames.into_iter().zip(masks) {
            let mask = rle.decode().map_err(|cause| Error::in_file(&path, cause))?;
            seen.extend(
                mask.bounds().map(|rect| (mask.area(), frame, rect.rescaled(mask.size(), self.size()))),
            );
        }
        seen.sort_by_key(|(area, ..)| *area);
        let &(_, frame, rect) =
            seen.get(seen.len() / 2).ok_or_else(|| Error::in_file(&path, "the track is empty"))?;
        Ok(RunnerUp {
            candidate: number,
            label: entry.label,
            score: entry.score,
            reason: "Removed by a fix.".into(),
            frame,
            rect: corners(rect),
        })
    }

    fn rect(&self, frame: FrameIndex, corners: [f32; 4]) -> Result<Rect> {
        Ok(BoxMark { frame, corners, label: None }.seed(self.size(), &self.frames())?.1)
    }

    fn click(&self, frame: FrameIndex, point: [f32; 2]) -> Result<Point> {
        Ok(PointMark { frame, point }.start(self.size(), &self.frames())?.1)
    }
}

impl Edit {
    fn new(id: ObjectId, label: String, score: f32, candidate: Option<usize>) -> Self {
        let object = Object { id, label, score, candidate, boxes: BTreeMap::new() };
        Self { object, is_new: true, corrections: BTreeMap::new(), marked: BTreeSet::new() }
    }

    fn of_candidate(id: ObjectId, number: usize, recording: &Recording) -> Result<Self> {
        let RunnerUp { label, score, frame, rect, .. } = recording.candidate(number)?;
        let mut edit = Self::new(id, label, score, Some(number));
        let rect = recording.rect(frame, rect.map(|corner| corner as f32))?;
        edit.corrections.entry(frame).or_default().rect = Some(rect);
        Ok(edit)
    }

    fn on(&mut self, frame: FrameIndex) -> &mut Correction {
        self.marked.insert(frame);
        self.corrections.entry(frame).or_default()
    }
}

/// A label for one object outranks one for all that are added.
fn name_objects(each: &mut BTreeMap<usize, Edit>, fixes: &[Fix], recording: &Recording) -> Result<()> {
    let mut labels = Vec::from_iter(fixes.iter().filter_map(|fix| match fix {
        Fix::Label { object, label } => Some((*object, label)),
        _ => None,
    }));
    labels.sort_by_key(|(object, _)| object.is_some());
    for (object, label) in labels {
        let is_meant = |id: &usize| object.map_or_else(|| recording.object(*id).is_err(), |it| it == *id);
        if !each.keys().any(is_meant) {
            let nothing_added =
                || Error::input("nothing is added for --label to name; give it as OBJECT=NAME");
            recording.object(object.ok_or_else(nothing_added)?)?;
        }
        for (_, edit) in each.iter_mut().filter(|(id, _)| is_meant(id)) {
            edit.object.label = checked_label(label)?;
        }
    }
    Ok(())
}

impl Edits {
    pub fn new(recording: &Recording, fixes: &[Fix]) -> Result<Self> {
        let earlier = &recording.outcome;
        let kept = |Object { id, label, score, candidate, .. }: &Object| {
            let edit = Edit::new(*id, label.clone(), *score, *candidate);
            let mut marked = recording.marked(*id);
            marked.extend(recording.painted.get(id).into_iter().flat_map(BTreeMap::keys));
            (*id, Edit { is_new: false, marked, ..edit })
        };
        let mut each: BTreeMap<usize, Edit> = earlier.objects.iter().map(kept).collect();
        let mut unused_ids = earlier.objects.last().map_or(1, |object| object.id + 1)..=MOST_OBJECTS;
        let mut new_id = || {
            unused_ids
                .next()
                .ok_or_else(|| Error::input(format!("an object's id cannot pass {MOST_OBJECTS}")))
        };
        let (mut dropped, mut fixes) = (BTreeSet::new(), fixes.to_vec());
        // Boxes and clicks apply to an object as its pick leaves it.
        fixes.sort_by_key(|fix| !matches!(fix, Fix::Pick { .. } | Fix::Drop { .. }));
        for fix in &fixes {
            let id = match *fix {
                Fix::Label { .. } => continue,
                Fix::Add { .. } | Fix::Box { object: None, .. } => new_id()?,
                Fix::Pick { object, .. }
                | Fix::Drop { object }
                | Fix::Box { object: Some(object), .. }
                | Fix::Include { object, .. }
                | Fix::Exclude { object, .. } => recording.object(object)?.id,
            };
            let edit = each.entry(id).or_insert_with(|| Edit::new(id, "object".into(), 0.0, None));
            match *fix {
                Fix::Label { .. } => {}
                Fix::Drop { .. } => drop(dropped.insert(id)),
                Fix::Pick { candidate, .. } | Fix::Add { candidate } => {
                    *edit = Edit::of_candidate(id, candidate, recording)?
                }
                Fix::Box { frame, corners, .. } => {
                    edit.on(frame).rect = Some(recording.rect(frame, corners)?)
                }
                Fix::Include { frame, point, .. } => {
                    edit.on(frame).include.push(recording.click(frame, point)?)
                }
                Fix::Exclude { frame, point, .. } => {
                    edit.on(frame).exclude.push(recording.click(frame, point)?)
                }
            }
        }
        name_objects(&mut each, &fixes, recording)?;
        let changes = |id: &usize| !each[id].corrections.is_empty();
        if let Some(id) = dropped.iter().find(|id| changes(id)) {
            return Err(Error::input(format!("object {id} cannot be both dropped and corrected")));
        }
        let is_stale = |warning: &String| {
            let mut changed = each.keys().filter(|id| changes(id) || dropped.contains(id));
            changed.any(|id| {
                warning.contains(&format!("of object {id} ")) || warning.ends_with(&format!("in box {id}"))
            })
        };
        let warnings = earlier.warnings.iter().filter(|warning| !is_stale(warning)).cloned().collect();
        let each: Vec<Edit> = each.into_values().filter(|edit| !dropped.contains(&edit.object.id)).collect();

        let mut picked = BTreeSet::new();
        if let Some(twice) =
            each.iter().filter_map(|edit| edit.object.candidate).find(|&number| !picked.insert(number))
        {
            return Err(Error::input(format!("candidate {twice} is already an object of the result")));
        }
        let mut reasoning = earlier.reasoning.clone();
        if let Some(Reasoning { runners_up, confidence, close_call, runner_up, .. }) = &mut reasoning {
            for number in earlier
                .objects
                .iter()
                .filter_map(|object| object.candidate)
                .filter(|number| !picked.contains(number))
            {
                runners_up.push(recording.candidate(number)?);
            }
            runners_up.retain(|other| !picked.contains(&other.candidate));
            // The agent's doubts were about other objects than the user has now chosen.
            if !dropped.is_empty() || each.iter().any(|edit| edit.is_new) {
                (*confidence, *close_call, *runner_up) = (None, false, None);
            }
        }
        Ok(Self { each, dropped: Vec::from_iter(dropped), reasoning, warnings })
    }
}
