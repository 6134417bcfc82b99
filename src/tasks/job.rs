//! One task's input and output.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Result;
use crate::ids::FrameIndex;
use crate::media::{Video, VideoOptions};
use crate::progress::{Progress, Watch};
use crate::trace::Trace;

/// A file or folder that a task can write beside `result.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// `masks/`, one palette PNG a frame
    Masks,
    /// `masks.jsonl`, each object's mask as COCO RLE
    Rle,
    /// `overlay.mp4`
    Overlay,
    /// `trace.jsonl` and `blobs/`
    Trace,
    /// `report.html`
    Report,
    /// `result.json`, which is always written
    Result,
}

/// Each output with the file or folder that it is.
pub(super) const FILES: [(Output, &str); 6] = [
    (Output::Masks, "masks"),
    (Output::Rle, "masks.jsonl"),
    (Output::Overlay, "overlay.mp4"),
    (Output::Trace, "trace.jsonl"),
    (Output::Report, "report.html"),
    (Output::Result, "result.json"),
];

/// The video to work on, and where the results go.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Job {
    /// A video file, a folder of frames or one image.
    pub video: PathBuf,
    /// Sound to use in place of the video's own.
    pub audio: Option<PathBuf>,
    /// The rate of a folder of frames.
    pub fps: Option<f64>,
    /// Where to begin, in seconds.
    pub from_s: Option<f64>,
    /// Where to end, in seconds.
    pub to_s: Option<f64>,
    /// The frames of a folder to use, where a dataset lists them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stems: Option<Vec<String>>,
    /// The folder for the results: new, empty or an earlier result.
    #[serde(skip)]
    pub folder: PathBuf,
    /// Replace the folder's earlier result even if it was corrected or changed, or the new one is undecided.
    #[serde(skip)]
    pub force: bool,
    /// Whether the new result will have the corrections that the earlier one has.
    #[serde(skip)]
    pub(crate) keeps_corrections: bool,
    /// The earlier result's mask images whose paint the new result takes in, so that they may be replaced.
    #[serde(skip)]
    pub(crate) painted_images: Vec<PathBuf>,
    /// Which files to write.
    #[serde(skip)]
    pub outputs: Vec<Output>,
    /// Hears of the task's events, and can cancel it.
    #[serde(skip)]
    pub watch: Watch,
}

impl Job {
    /// The whole video, with every output written to `folder`.
    pub fn new(video: impl Into<PathBuf>, folder: impl Into<PathBuf>) -> Self {
        let outputs = FILES.map(|(output, _)| output).to_vec();
        Self {
            video: video.into(),
            audio: None,
            fps: None,
            from_s: None,
            to_s: None,
            stems: None,
            folder: folder.into(),
            force: false,
            keeps_corrections: false,
            painted_images: Vec::new(),
            outputs,
            watch: Watch::default(),
        }
    }

    /// For a task that has no objects: an hour of empty masks would help nobody.
    pub(super) fn without_masks(&self) -> Self {
        let mut job = self.clone();
        job.outputs.retain(|output| ![Output::Masks, Output::Rle, Output::Overlay].contains(output));
        job
    }

    /// With the inputs that have been moved under `root`, each found by the longest end of its path that is there.
    pub(crate) fn under(mut self, root: Option<&Path>) -> Self {
        for path in [&mut self.video].into_iter().chain(&mut self.audio) {
            let names =
                path.components().rev().take_while(|part| matches!(part, Component::Normal(_))).count();
            let parts = Vec::from_iter(path.components());
            let ends = (parts.len() - names..parts.len()).map(|from| PathBuf::from_iter(&parts[from..]));
            if let Some(moved) = ends.filter_map(|end| Some(root?.join(end))).find(|moved| moved.exists()) {
                *path = moved;
            }
        }
        self
    }

    pub(crate) fn open(&self, progress: &Progress) -> Result<(Video, Range<usize>)> {
        let progress = &progress.watched_by(&self.watch);
        let options = VideoOptions { fps: self.fps, audio: self.audio.clone() };
        let video = match &self.stems {
            Some(stems) => Video::open_frames(&self.video, stems, &options, progress)?,
            None => Video::open(&self.video, &options, progress)?,
        };
        let range = video.frames_between(self.from_s, self.to_s)?;
        Ok((video, range))
    }

    /// The input as a trace records it, with paths that hold from any folder.
    pub(super) fn recorded(&self, video: &Video) -> Result<Value> {
        let whole = |path: &Path| {
            std::path::absolute(path)
                .unwrap_or_else(|_| path.to_owned())
                .to_string_lossy()
                .into_owned()
                .into()
        };
        let mut input = json!(Self {
            video: whole(&self.video),
            audio: self.audio.as_deref().map(whole),
            ..self.clone()
        });
        input["sha256"] = video.content_key()?.into();
        Ok(input)
    }
}

/// A task under way.
pub(super) struct TaskContext<'a> {
    pub video: &'a Video,
    pub range: Range<FrameIndex>,
    pub trace: &'a Trace,
    pub folder: &'a Path,
}
