//! One task's input and output, and the steps that every task begins and ends with.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::earlier::Earlier;
use super::outcome::Findings;
use super::{Engine, Outcome, writer};
use crate::Result;
use crate::media::{Video, VideoOptions};
use crate::progress::{Progress, Watch};
use crate::store::{self, OutputFolder};
use crate::trace::{self, Event, FORMAT, Trace};

/// A file or folder that a task can write beside `result.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Output {
    /// `masks/`, one palette PNG a frame
    #[value(alias = "masks/")]
    Masks,
    /// `masks.jsonl`, each object's mask as COCO RLE
    #[value(alias = "masks.jsonl")]
    Rle,
    /// `overlay.mp4`
    #[value(alias = "overlay.mp4")]
    Overlay,
    /// `trace.jsonl` and `blobs/`
    #[value(alias = "trace.jsonl")]
    Trace,
    /// `report.html`
    #[value(alias = "report.html")]
    Report,
    /// `result.json`, which is always written
    #[value(alias = "result.json")]
    Result,
}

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
        let outputs = <Output as clap::ValueEnum>::value_variants().to_vec();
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
            outputs,
            watch: Watch::default(),
        }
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
    fn recorded(&self, video: &Video) -> Result<Value> {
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
pub(super) struct Sitting<'a> {
    pub video: &'a Video,
    pub range: Range<usize>,
    pub trace: &'a Trace,
    pub folder: &'a Path,
}

impl Engine {
    /// Does a task's `work` on an opened video, and installs its results in the job's folder.
    pub(super) fn sit(
        &self,
        job: &Job,
        opened: (Video, Range<usize>),
        (task, query): (&str, Value),
        work: impl FnOnce(&Sitting) -> Result<Findings>,
    ) -> Result<Outcome> {
        self.fill_folder(job, opened, Trace::create, |sitting| {
            let (input, settings, hashes) =
                (job.recorded(sitting.video)?, json!(self.settings), self.hashes()?);
            sitting.trace.record(Event::Start {
                format: FORMAT,
                task: task.into(),
                query: query.clone(),
                input,
                settings,
                hashes,
            })?;
            let findings = self.written(job, sitting, work(sitting)?)?;
            Ok(Outcome::new(task, query, job, sitting, findings))
        })
    }

    /// Writes the masks in each form that the job asks for, which gives the objects their boxes.
    pub(super) fn written(&self, job: &Job, sitting: &Sitting, mut findings: Findings) -> Result<Findings> {
        let progress = self.progress.watched_by(&job.watch);
        sitting.trace.timed("writing", || writer::write(sitting, &job.outputs, &mut findings, &progress))?;
        Ok(findings)
    }

    /// Makes an `attempt` under the folder's lock, ends its trace, and installs it if it succeeded.
    pub(super) fn fill_folder(
        &self,
        job: &Job,
        (video, range): (Video, Range<usize>),
        begin_trace: impl FnOnce(&Path, &Progress) -> Result<Trace>,
        attempt: impl FnOnce(&Sitting) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let inputs: Vec<&Path> =
            [Some(job.video.as_path()), job.audio.as_deref(), self.settings.prompts.as_deref()]
                .into_iter()
                .flatten()
                .collect();
        let (output, earlier) = (OutputFolder::claim(&job.folder, &inputs)?, Earlier::read(&job.folder));
        earlier.iter().try_for_each(|earlier| earlier.check_job(job))?;
        let output = output.begin(Earlier::manifest(earlier.as_ref(), &job.folder)?, job.force)?;
        let folder = output.partial();
        let trace = begin_trace(folder, &self.progress.watched_by(&job.watch))?;
        let sitting = Sitting { video: &video, range, trace: &trace, folder };
        let outcome = job.watch.over(|| attempt(&sitting));
        let (status, stopped) = outcome
            .as_ref()
            .map_or((None, None), |outcome| (Some(outcome.status.to_string()), outcome.stopped.clone()));
        let ended = trace.record(Event::End {
            status,
            stopped,
            error: outcome.as_ref().err().map(ToString::to_string),
            usage: trace.usage(),
        });
        let outcome = outcome.and_then(|outcome| ended.map(|()| outcome))?;
        store::write_json(&folder.join("result.json"), &json!(outcome))?;
        if job.outputs.contains(&Output::Report) {
            crate::report::write(folder, &video)?;
        }
        earlier.iter().try_for_each(|earlier| earlier.check_outcome(job, &outcome))?;
        // The report is made from these, so they are written even where they are not wanted.
        let sources = [
            (Output::Trace, trace::FILE_NAME),
            (Output::Trace, trace::BLOBS),
            (Output::Rle, store::RLE_FILE),
        ];
        let mut unwanted = sources.iter().filter(|(output, _)| !job.outputs.contains(output));
        unwanted.try_for_each(|(_, name)| store::remove(&folder.join(name)))?;
        output.install()?;
        Ok(outcome)
    }
}
