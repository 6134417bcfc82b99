//! The steps that every task begins and ends with: claiming its folder, and installing its result there.

use std::ops::Range;
use std::path::Path;

use serde_json::{Value, json};

use super::earlier::Earlier;
use super::job::TaskContext;
use super::outcome::TaskResult;
use super::{Engine, Job, Outcome, Output, damage, writer};
use crate::Result;
use crate::media::Video;
use crate::progress::Progress;
use crate::store::{self, OutputFolder};
use crate::trace::{self, Event, FORMAT, Trace};

/// Does a task's `work` on an opened video, and installs its results in the job's folder.
pub(super) fn run_task(
    engine: &Engine,
    job: &Job,
    opened: (Video, Range<usize>),
    (name, query): (&str, Value),
    work: impl FnOnce(&TaskContext) -> Result<TaskResult>,
) -> Result<Outcome> {
    fill_folder(engine, job, opened, Trace::create, |task| {
        let (input, settings, hashes) = (job.recorded(task.video)?, json!(engine.settings), engine.hashes()?);
        task.trace.record(Event::Start {
            format: FORMAT,
            task: name.into(),
            query: query.clone(),
            input,
            settings,
            hashes,
        })?;
        let result = damage::allow_for(engine, task, work(task)?)?;
        let result = written(engine, job, task, result)?;
        Ok(Outcome::new(name, query, job, task, result))
    })
}

/// Writes the masks in each form that the job asks for, which gives the objects their boxes.
pub(super) fn written(
    engine: &Engine,
    job: &Job,
    task: &TaskContext,
    mut result: TaskResult,
) -> Result<TaskResult> {
    let progress = engine.progress.watched_by(&job.watch);
    task.trace.timed("writing", || writer::write(task, &job.outputs, &mut result, &progress))?;
    Ok(result)
}

/// Makes an `attempt` under the folder's lock, ends its trace, and installs it if it succeeded.
pub(super) fn fill_folder(
    engine: &Engine,
    job: &Job,
    (video, range): (Video, Range<usize>),
    begin_trace: impl FnOnce(&Path, &Progress) -> Result<Trace>,
    attempt: impl FnOnce(&TaskContext) -> Result<Outcome>,
) -> Result<Outcome> {
    let inputs: Vec<&Path> =
        [Some(job.video.as_path()), job.audio.as_deref(), engine.settings.prompts.as_deref()]
            .into_iter()
            .flatten()
            .collect();
    let (output, earlier) = (OutputFolder::claim(&job.folder, &inputs)?, Earlier::read(&job.folder));
    earlier.iter().try_for_each(|earlier| earlier.check_job(job))?;
    let output = output.begin(Earlier::manifest(earlier.as_ref(), job)?, job.force)?;
    let folder = output.partial();
    let trace = begin_trace(folder, &engine.progress.watched_by(&job.watch))?;
    let task = TaskContext { video: &video, range, trace: &trace, folder };
    let outcome = job.watch.over(|| attempt(&task));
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
    let sources =
        [(Output::Trace, trace::FILE_NAME), (Output::Trace, trace::BLOBS), (Output::Rle, store::RLE_FILE)];
    let mut unwanted = sources.iter().filter(|(output, _)| !job.outputs.contains(output));
    unwanted.try_for_each(|(_, name)| store::remove(&folder.join(name)))?;
    output.install()?;
    Ok(outcome)
}
