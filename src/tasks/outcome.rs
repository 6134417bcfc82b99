//! What a task found: the content of `result.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Job;
use super::job::TaskContext;
use crate::answers::{Counted, Evidence};
use crate::ids::{FrameIndex, ObjectId};
use crate::media::VideoFacts;
use crate::trace::{FORMAT, Usage};
use crate::tracking::Masks;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    Found,
    /// The video was searched, and nothing in it fits.
    Absent,
    /// The question has an answer.
    Answered,
    /// The work was stopped before it had an answer, or the video does not tell.
    Undecided,
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// One masked object.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Object {
    /// Its value in the mask images, from 1.
    pub id: ObjectId,
    pub label: String,
    pub score: f32,
    /// Its number in the trace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate: Option<usize>,
    /// `[x1, y1, x2, y2]` on each frame where it is seen.
    pub boxes: BTreeMap<usize, [u32; 4]>,
}

/// A span in which something named happens.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Segment {
    /// The name, as it was given.
    pub label: String,
    pub start_s: f64,
    pub end_s: f64,
    pub score: f32,
}

/// What became of one of `locate`'s descriptions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub label: String,
    pub status: Status,
    pub confidence: Option<f32>,
    pub close_call: bool,
}

/// One tracked point.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PointTrack {
    /// Its place among the points given, from 1.
    pub id: usize,
    /// The frame of the track's first entry: 0, unless only a part of the video was asked for.
    pub start_frame: FrameIndex,
    /// x, y and whether it is visible, on each frame. Where it is hidden, its place is an estimate.
    pub track: Vec<(f64, f64, bool)>,
}

impl std::fmt::Display for PointTrack {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let visible = self.track.iter().filter(|sighting| sighting.2).count();
        write!(out, "point {}: visible on {visible} of {} frames", self.id, self.track.len())
    }
}

/// A candidate that was not picked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunnerUp {
    pub candidate: usize,
    pub label: String,
    pub score: f32,
    pub reason: String,
    pub frame: FrameIndex,
    #[serde(rename = "box")]
    pub rect: [u32; 4],
}

/// The part of the input that was asked for; `end_frame` is exclusive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Part {
    pub from_s: f64,
    pub to_s: f64,
    pub start_frame: FrameIndex,
    pub end_frame: FrameIndex,
}

/// How the objects of a sentence were chosen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reasoning {
    pub selector: String,
    pub presence: Option<f32>,
    #[serde(default)]
    pub confidence: Option<f32>,
    #[serde(default)]
    pub close_call: bool,
    /// The candidate that came nearest to being picked.
    #[serde(default)]
    pub runner_up: Option<usize>,
    pub runners_up: Vec<RunnerUp>,
    pub unchecked: Vec<String>,
}

/// A task's own part of its outcome.
pub(super) struct TaskResult {
    pub status: Status,
    pub stopped: Option<String>,
    pub warnings: Vec<String>,
    /// Their boxes are filled in as the masks are written.
    pub objects: Vec<Object>,
    pub masks: Masks,
    pub reasoning: Option<Reasoning>,
    pub answers: Answers,
}

/// What a task found besides objects.
#[derive(Default)]
pub(super) struct Answers {
    pub answer: Option<String>,
    pub option: Option<usize>,
    pub is_guess: bool,
    pub evidence: Vec<Evidence>,
    pub counted: Vec<Counted>,
    pub segments: Vec<Segment>,
    pub findings: Vec<Finding>,
    pub points: Vec<PointTrack>,
}

impl TaskResult {
    pub fn new(status: Status, masks: Masks) -> Self {
        let (stopped, warnings, objects, reasoning, answers) = Default::default();
        Self { status, stopped, warnings, objects, masks, reasoning, answers }
    }
}

/// The result of a task. `docs/outputs.md` describes its JSON form, which holds more.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    format: u32,
    task: String,
    query: Value,
    pub status: Status,
    /// Why the work ended early, if it did; the objects are then the best answer so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped: Option<String>,
    pub warnings: Vec<String>,
    pub video: VideoFacts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) range: Option<Part>,
    #[serde(flatten)]
    pub(crate) reasoning: Option<Reasoning>,
    pub(crate) usage: Usage,
    pub(crate) seconds: BTreeMap<String, f64>,
    pub objects: Vec<Object>,
    /// From `ask`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// The answer's position among the options, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub option: Option<usize>,
    /// Nothing in the video decided among the options.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub guess: bool,
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// From `locate`, in order of time.
    #[serde(default)]
    pub segments: Vec<Segment>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) findings: Vec<Finding>,
    /// From a question about a number of things.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) counted: Vec<Counted>,
    /// From `track`.
    #[serde(default)]
    pub points: Vec<PointTrack>,
}

impl Outcome {
    /// The probability that the result of a sentence or a question is right. A server's vision model gives none.
    pub fn confidence(&self) -> Option<f32> {
        self.reasoning.as_ref()?.confidence
    }

    /// Whether the result is doubtful enough to be looked at.
    pub fn is_close_call(&self) -> bool {
        self.reasoning.as_ref().is_some_and(|reasoning| reasoning.close_call)
    }

    pub(super) fn new(name: &str, query: Value, job: &Job, task: &TaskContext, result: TaskResult) -> Self {
        let TaskContext { video, range, trace, .. } = task;
        let TaskResult { status, stopped, warnings, objects, reasoning, answers, .. } = result;
        let Answers { answer, option, is_guess: guess, evidence, counted, segments, findings, points } =
            answers;
        let part = Part {
            from_s: video.time_s(range.start),
            to_s: video.time_s(range.end),
            start_frame: range.start,
            end_frame: range.end,
        };
        let (video, range) = (VideoFacts::of(video), job.from_s.or(job.to_s).map(|_| part));
        let (task, usage, seconds) = (name.to_owned(), trace.usage(), trace.stages());
        Self {
            format: FORMAT,
            task,
            query,
            status,
            stopped,
            warnings,
            video,
            range,
            reasoning,
            usage,
            seconds,
            objects,
            answer,
            option,
            guess,
            evidence,
            segments,
            findings,
            counted,
            points,
        }
    }
}

/// A box in whole pixels.
pub(super) fn corners(rect: crate::geometry::Rect) -> [u32; 4] {
    <[f32; 4]>::from(rect).map(|corner| corner.round() as u32)
}
