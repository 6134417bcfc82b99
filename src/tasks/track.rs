//! `track`: masks for objects that the user has boxed, and paths for points.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::folder::run_task;
use super::job::TaskContext;
use super::outcome::TaskResult;
use super::{Engine, Job, Object, Outcome, Output, PointTrack, Status};
use crate::geometry::{Point, Rect, Size};
use crate::ids::FrameIndex;
use crate::store::sha256_hex;
use crate::trace::Event;
use crate::tracking::{Anchor, TrackJob};
use crate::tracking::{MOST_OBJECTS, Masks};
use crate::vision::points;
use crate::{Error, Result};

const MOST_POINTS: usize = 4096;
const LONGEST_LABEL: usize = 100;

// What is to be followed, as a trace records it and an MCP client gives it. A doc comment would enter the schema.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Marks {
    #[serde(default)]
    boxes: Vec<BoxMark>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    points: Vec<PointMark>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub more_like: bool,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct BoxMark {
    pub frame: FrameIndex,
    #[serde(rename = "box")]
    pub corners: [f32; 4],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(super) struct PointMark {
    pub frame: FrameIndex,
    pub point: [f32; 2],
}

impl Marks {
    pub fn new(boxes: &[(usize, [f32; 4])], points: &[(usize, [f32; 2])]) -> Self {
        let boxes = boxes.iter().map(|&(frame, corners)| BoxMark { frame, corners, label: None }).collect();
        let points = points.iter().map(|&(frame, point)| PointMark { frame, point }).collect();
        Self { boxes, points, more_like: false }
    }

    /// With one label for all boxes, or one for each.
    pub fn labelled(mut self, labels: &[String]) -> Result<Self> {
        if labels.len() > self.boxes.len() || (2..self.boxes.len()).contains(&labels.len()) {
            let counts = format!("not {} for {}", labels.len(), self.boxes.len());
            return Err(Error::input(format!("give one label for all boxes or one for each, {counts}")));
        }
        self.boxes
            .iter_mut()
            .zip(labels.iter().cycle())
            .for_each(|(mark, label)| mark.label = Some(label.clone()));
        Ok(self)
    }
}

/// A person's name for an object, without the spaces around it.
pub(super) fn checked_label(label: &str) -> Result<String> {
    let label = label.trim();
    if label.is_empty() || label.chars().count() > LONGEST_LABEL || label.contains(char::is_control) {
        return Err(Error::input(format!("a label must be one line of 1 to {LONGEST_LABEL} characters")));
    }
    Ok(label.to_owned())
}

fn off(frames: &Range<FrameIndex>) -> String {
    format!("is not on one of the frames {} to {}", frames.start, frames.end - 1)
}

impl BoxMark {
    /// Its frame, and the part of it that lies in the picture.
    pub fn seed(&self, size: Size, frames: &Range<FrameIndex>) -> Result<(usize, Rect)> {
        let (frame, given, [x1, y1, x2, y2]) = (self.frame, Rect::from(self.corners), self.corners);
        let fault = |cause: String| Err(Error::input(format!("the box {frame}:{x1},{y1},{x2},{y2} {cause}")));
        if !frames.contains(&frame) {
            fault(off(frames))
        } else if !(self.corners.iter().all(|corner| corner.is_finite()) && x1 < x2 && y1 < y2) {
            fault("needs X1 < X2 and Y1 < Y2".into())
        } else if given.intersection(size.rect()).area() < 1.0 {
            fault(format!("covers no pixel of the {size} picture"))
        } else {
            Ok((frame, given.intersection(size.rect())))
        }
    }
}

impl PointMark {
    pub fn start(&self, size: Size, frames: &Range<FrameIndex>) -> Result<(usize, Point)> {
        let &Self { frame, point: [x, y] } = self;
        let fault = |cause: String| Err(Error::input(format!("the point {frame}:{x},{y} {cause}")));
        if !frames.contains(&frame) {
            fault(off(frames))
        } else if !size.rect().contains((x, y)) {
            fault(format!("is outside the {size} picture"))
        } else {
            Ok((frame, (x, y)))
        }
    }
}

impl Engine {
    /// Follows each box, given as a frame number and `[x1, y1, x2, y2]`, forwards and backwards.
    pub fn track(&self, job: &Job, boxes: &[(usize, [f32; 4])]) -> Result<Outcome> {
        self.track_with_points(job, boxes, &[])
    }

    /// Follows boxes as [`Self::track`] does, and points, each given as a frame number and `[x, y]`.
    /// Without boxes, no model is needed and no masks are written.
    pub fn track_with_points(
        &self,
        job: &Job,
        boxes: &[(usize, [f32; 4])],
        points: &[(usize, [f32; 2])],
    ) -> Result<Outcome> {
        self.track_labelled(job, boxes, &[], points)
    }

    /// Like [`Self::track_with_points`], and names the objects: one label for all boxes, or one for each.
    pub fn track_labelled(
        &self,
        job: &Job,
        boxes: &[(usize, [f32; 4])],
        labels: &[String],
        points: &[(usize, [f32; 2])],
    ) -> Result<Outcome> {
        self.track_marks(job, &Marks::new(boxes, points).labelled(labels)?)
    }

    pub(crate) fn track_marks(&self, job: &Job, marks: &Marks) -> Result<Outcome> {
        self.track_sized(job, |_| marks.clone())
    }

    /// Follows the `marks` that are made for a picture of the video's size.
    pub(crate) fn track_sized(&self, job: &Job, marks: impl FnOnce(Size) -> Marks) -> Result<Outcome> {
        let (video, range) = job.open(&self.progress)?;
        let marks = marks(video.size());
        let (boxes, points) = (marks.boxes.len(), marks.points.len());
        if boxes + points == 0 {
            return Err(Error::input("give a box or a point to follow"));
        } else if boxes > MOST_OBJECTS {
            return Err(Error::input(format!("give at most {MOST_OBJECTS} boxes, not {boxes}")));
        } else if points > MOST_POINTS {
            return Err(Error::input(format!("give at most {MOST_POINTS} points, not {points}")));
        }
        let mut seeds: Vec<_> =
            marks.boxes.iter().map(|mark| mark.seed(video.size(), &range)).collect::<Result<_>>()?;
        let starts: Vec<_> =
            marks.points.iter().map(|mark| mark.start(video.size(), &range)).collect::<Result<_>>()?;
        let label = |mark: &BoxMark| checked_label(mark.label.as_deref().unwrap_or("object"));
        let mut labels: Vec<_> = marks.boxes.iter().map(label).collect::<Result<_>>()?;
        let mut job = job.clone();
        job.outputs.retain(|output| boxes > 0 || ![Output::Masks, Output::Rle].contains(output));
        run_task(self, &job, (video, range), ("track", json!(marks)), |task| {
            if marks.more_like {
                self.add_alike(task, &mut seeds, &mut labels)?;
            }
            task.trace.timed("tracking", || {
                let mut result = self.follow(task, &seeds, &labels)?;
                result.answers.points = self.follow_points(task, &starts)?;
                Ok(result)
            })
        })
    }

    /// Adds a seed for each other thing that looks like one of the `seeds`, with that one's label.
    fn add_alike(
        &self,
        task: &TaskContext,
        seeds: &mut Vec<(usize, Rect)>,
        labels: &mut Vec<String>,
    ) -> Result<()> {
        let context = self.context(task, "")?;
        let (mut table, anything) = (context.candidates(), context.kinds.kind("object")?);
        let examples =
            seeds.iter().map(|&(frame, rect)| table.adopt(frame, rect)).collect::<Result<Vec<_>>>()?;
        for (example, label) in examples.into_iter().zip(labels.clone()) {
            let Some(example) = example else { continue };
            for found in context.kinds.more_like(&mut table, example, &anything)? {
                seeds.push(table[found].clearest);
                labels.push(label.clone());
            }
        }
        seeds.truncate(MOST_OBJECTS);
        Ok(())
    }

    fn follow_points(&self, task: &TaskContext, starts: &[(usize, Point)]) -> Result<Vec<PointTrack>> {
        let rounded = |at: f32| (f64::from(at) * 1e3).round() / 1e3;
        let mut found = Vec::new();
        for (id, track) in (1..).zip(points::follow(task.video, task.range.clone(), starts, &self.progress)?)
        {
            let track = track.into_iter().map(|(x, y, visible)| (rounded(x), rounded(y), visible)).collect();
            found.push(PointTrack { id, start_frame: task.range.start, track });
        }
        if !found.is_empty() {
            // A replay compares observations, and so finds out if any place has changed.
            let digest = sha256_hex(format!("{found:?}").as_bytes());
            let text = format!("points followed: {} (checksum {digest:.12})", found.len());
            let (data, usage) = Default::default();
            task.trace.record(Event::Observation {
                tool: None,
                text,
                mistake: false,
                data,
                usage,
                seconds: 0.0,
            })?;
        }
        Ok(found)
    }

    fn follow(&self, task: &TaskContext, seeds: &[(usize, Rect)], labels: &[String]) -> Result<TaskResult> {
        let (mut masks, mut qualities) =
            (Masks::new(task.video.size(), task.folder)?, vec![(0.0, 0.0_f32); seeds.len()]);
        if !seeds.is_empty() {
            self.networks.expect_tracking(&[]);
            let shots = self.clip(task)?.shots;
            let job = TrackJob {
                frames: task.range.clone(),
                cuts: shots.iter().skip(1).map(|shot| shot.start).collect(),
                objects: seeds.iter().map(|&(frame, rect)| [(frame, Anchor::Box(rect))].into()).collect(),
                every_frame: self.settings.every_frame,
                awaits_returns: true,
            };
            self.networks.with_models(|models| {
                models.follow(task.video, &job, task.folder, &mut |found| {
                    if let Some(quality) = found.quality {
                        let (sum, count) = &mut qualities[found.object];
                        (*sum, *count) = (*sum + quality, *count + 1.0);
                    }
                    masks.put(found.object, found.frame, &found.mask)
                })
            })?;
        }
        let object = |(id, (sum, count)): (usize, (f32, f32))| Object {
            id,
            label: labels[id - 1].clone(),
            score: sum / count.max(1.0),
            candidate: None,
            boxes: Default::default(),
        };
        let unseen = (1..).zip(&qualities).filter(|(_, (_, count))| *count == 0.0);
        let warnings = unseen.map(|(id, _)| format!("the tracker saw no object in box {id}")).collect();
        let objects = (1..).zip(qualities).map(object).collect();
        Ok(TaskResult { warnings, objects, ..TaskResult::new(Status::Found, masks) })
    }
}
