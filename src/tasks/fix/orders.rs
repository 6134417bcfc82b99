//! Checks fixes against a result, and works out what they ask of each object. No model is needed for that.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::{Fix, TOOL};
use crate::geometry::{Point, Rect};
use crate::instances::Correction;
use crate::store::is_sha256;
use crate::tasks::outcome::{Reasoning, RunnerUp, corners};
use crate::tasks::track::{BoxMark, PointMark};
use crate::tasks::{Object, Recording};
use crate::tools::MOST_OBJECTS;
use crate::trace::{BLOBS, CandidateTrack, Event};
use crate::{Error, Result};

/// One object of the fixed result.
pub struct Order {
    pub object: Object,
    /// None of the earlier masks are its own.
    pub is_new: bool,
    pub corrections: BTreeMap<usize, Correction>,
    /// Every frame on which a person has marked it, now or before.
    pub marked: BTreeSet<usize>,
}

pub struct Orders {
    /// By rising id.
    pub each: Vec<Order>,
    pub dropped: Vec<usize>,
    pub reasoning: Option<Reasoning>,
    /// The earlier ones, but for those about objects that change.
    pub warnings: Vec<String>,
}

impl Recording {
    /// The data of each observation of `tool`, the latest first.
    fn observed(&self, tool: &'static str) -> impl Iterator<Item = &Value> {
        self.lines.iter().rev().filter_map(move |line| match &line.event {
            Event::Observation { tool: Some(used), data, .. } if used == tool => Some(data),
            _ => None,
        })
    }

    fn marked(&self, id: usize) -> BTreeSet<usize> {
        if let Some(data) = self.observed(TOOL).next() {
            return BTreeSet::deserialize(&data["marked"][id.to_string()]).unwrap_or_default();
        }
        let Some(Event::Start { query, .. }) = self.lines.first().map(|line| &line.event) else {
            return BTreeSet::new();
        };
        usize::deserialize(&query["boxes"][id - 1]["frame"]).into_iter().collect()
    }

    /// A candidate with a box to track it from: the agent's own if the result has it, else one of typical size.
    fn candidate(&self, number: usize) -> Result<RunnerUp> {
        let mut runners_up = self.outcome.reasoning.iter().flat_map(|reasoning| &reasoning.runners_up);
        if let Some(known) = runners_up.find(|known| known.candidate == number) {
            return Ok(known.clone());
        }
        let all = || self.observed("identify").filter_map(|data| data["candidates"].as_array()).flatten();
        let entry = all().find(|entry| entry["number"] == number).ok_or_else(|| {
            let known =
                Vec::from_iter(all().filter_map(|entry| entry["number"].as_u64()).collect::<BTreeSet<_>>());
            Error::in_file(
                &self.job.folder,
                format!("has no candidate {number}; its candidates are {known:?}"),
            )
        })?;
        let blob = entry["track"].as_str().filter(|name| is_sha256(name));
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
        let (label, score) = (
            entry["label"].as_str().unwrap_or_default().into(),
            f32::deserialize(&entry["score"]).unwrap_or(0.0),
        );
        Ok(RunnerUp {
            candidate: number,
            label,
            score,
            reason: "Removed by a fix.".into(),
            frame,
            rect: corners(rect),
        })
    }

    fn rect(&self, frame: usize, corners: [f32; 4]) -> Result<Rect> {
        Ok(BoxMark { frame, corners }.seed(self.size(), &self.frames())?.1)
    }

    fn click(&self, frame: usize, point: [f32; 2]) -> Result<Point> {
        Ok(PointMark { frame, point }.start(self.size(), &self.frames())?.1)
    }
}

impl Order {
    fn new(id: usize, label: String, score: f32, candidate: Option<usize>) -> Self {
        let object = Object { id, label, score, candidate, boxes: BTreeMap::new() };
        Self { object, is_new: true, corrections: BTreeMap::new(), marked: BTreeSet::new() }
    }

    fn of_candidate(id: usize, number: usize, recording: &Recording) -> Result<Self> {
        let RunnerUp { label, score, frame, rect, .. } = recording.candidate(number)?;
        let mut order = Self::new(id, label, score, Some(number));
        order.on(frame).rect = Some(recording.rect(frame, rect.map(|corner| corner as f32))?);
        Ok(order)
    }

    fn on(&mut self, frame: usize) -> &mut Correction {
        self.marked.insert(frame);
        self.corrections.entry(frame).or_default()
    }
}

impl Orders {
    pub fn new(recording: &Recording, fixes: &[Fix]) -> Result<Self> {
        let earlier = &recording.outcome;
        let kept = |Object { id, label, score, candidate, .. }: &Object| {
            let order = Order::new(*id, label.clone(), *score, *candidate);
            (*id, Order { is_new: false, marked: recording.marked(*id), ..order })
        };
        let mut each: BTreeMap<usize, Order> = earlier.objects.iter().map(kept).collect();
        let mut unused_ids = earlier.objects.last().map_or(1, |object| object.id + 1)..=MOST_OBJECTS;
        let mut new_id = || {
            unused_ids
                .next()
                .ok_or_else(|| Error::input(format!("an object's id cannot pass {MOST_OBJECTS}")))
        };
        let (mut dropped, mut fixes) = (BTreeSet::new(), fixes.to_vec());
        // Boxes and clicks apply to an object as its pick leaves it.
        fixes.sort_by_key(|fix| !matches!(fix, Fix::Pick { .. } | Fix::Drop { .. }));
        for fix in fixes {
            let id = match fix {
                Fix::Add { .. } | Fix::Box { object: None, .. } => new_id()?,
                Fix::Pick { object, .. }
                | Fix::Drop { object }
                | Fix::Box { object: Some(object), .. }
                | Fix::Include { object, .. }
                | Fix::Exclude { object, .. } => recording.object(object)?.id,
            };
            let order = each.entry(id).or_insert_with(|| Order::new(id, "object".into(), 0.0, None));
            match fix {
                Fix::Drop { .. } => drop(dropped.insert(id)),
                Fix::Pick { candidate, .. } | Fix::Add { candidate } => {
                    *order = Order::of_candidate(id, candidate, recording)?
                }
                Fix::Box { frame, corners, .. } => {
                    order.on(frame).rect = Some(recording.rect(frame, corners)?)
                }
                Fix::Include { frame, point, .. } => {
                    order.on(frame).include.push(recording.click(frame, point)?)
                }
                Fix::Exclude { frame, point, .. } => {
                    order.on(frame).exclude.push(recording.click(frame, point)?)
                }
            }
        }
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
        let each: Vec<Order> =
            each.into_values().filter(|order| !dropped.contains(&order.object.id)).collect();

        let mut picked = BTreeSet::new();
        if let Some(twice) =
            each.iter().filter_map(|order| order.object.candidate).find(|&number| !picked.insert(number))
        {
            return Err(Error::input(format!("candidate {twice} is already an object of the result")));
        }
        let mut reasoning = earlier.reasoning.clone();
        if let Some(Reasoning { runners_up, .. }) = &mut reasoning {
            for number in earlier
                .objects
                .iter()
                .filter_map(|object| object.candidate)
                .filter(|number| !picked.contains(number))
            {
                runners_up.push(recording.candidate(number)?);
            }
            runners_up.retain(|other| !picked.contains(&other.candidate));
        }
        Ok(Self { each, dropped: Vec::from_iter(dropped), reasoning, warnings })
    }
}
