//! `replay`: a task run again from its recorded model replies, and compared with the recording step by step.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::start::Start;
use super::{Engine, Job, Machine, Outcome};
use crate::llm::{Model, Replay, Response};
use crate::progress::Progress;
use crate::store::RLE_FILE;
use crate::trace::{self, Event, Line};
use crate::{Error, Result};

/// What of an event must come out the same, with a name for it. Times and costs need not.
fn substance(line: &Line) -> Option<(usize, String, Value)> {
    let (name, content) = match &line.event {
        Event::Plan { selector, tools, .. } => ("the plan".to_owned(), json!([selector, tools])),
        Event::Action { tool, arguments } => (format!("the call of {tool}"), arguments.clone()),
        Event::Observation { text, .. } => ("the observation".to_owned(), json!(text)),
        Event::ModelCall { purpose, request, .. } => {
            (format!("what the model was shown for \"{purpose}\""), json!(request))
        }
        Event::End { status, .. } => ("how it ended".to_owned(), json!(status)),
        Event::Start { .. } | Event::Thought { .. } | Event::Unknown => return None,
    };
    Some((line.step, name, content))
}

fn first_difference(recorded: &[Line], replayed: &[Line]) -> Option<String> {
    let mut replayed = replayed.iter().filter_map(substance);
    let differing =
        recorded.iter().filter_map(substance).find(|expected| replayed.next().as_ref() != Some(expected));
    differing
        .or_else(|| replayed.next())
        .map(|(step, name, _)| format!("step {step} differs from the recording in {name}"))
}

/// Runs the task recorded in `source` into `folder`, on `video` if the input has moved.
/// Gives its outcome, and the first difference from the recording if there is one.
pub fn replay(
    source: &Path,
    (folder, force): (&Path, bool),
    video: Option<&Path>,
    machine: &Machine,
    progress: Progress,
) -> Result<(Outcome, Option<String>)> {
    let recorded = trace::read(source)?;
    let start = Start::read(source, &recorded)?;
    if crate::store::resolve(folder) == crate::store::resolve(source) {
        return Err(Error::in_file(folder, "this is the recording; replay into another folder"));
    }
    let Job { video, folder, outputs, .. } = Job::new(video.unwrap_or(&start.job.video), folder);
    // An earlier replay of this recording holds no correction that the recording lacks.
    let keeps_corrections = trace::read(&folder).is_ok_and(|old| first_difference(&recorded, &old).is_none());
    let job = Job { video, folder, outputs, force, keeps_corrections, ..start.job.clone() };
    job.open(&progress)?.0.check_recorded(Some(&start.video_key), None)?;

    let calls = recorded.iter().filter_map(|line| {
        if let Event::ModelCall { reply, .. } = &line.event { Some(start.parse(reply)) } else { None }
    });
    let (replies, mut settings) = (calls.collect::<Result<Vec<Response>>>()?, start.settings.clone());
    // A clock cannot be replayed, so the work stops where the recording did.
    if settings.budget.max_seconds.take().is_some() {
        (settings.budget.max_calls, settings.budget.max_steps) =
            (replies.len() as u64, recorded.last().map_or(0, |line| line.step));
    }
    let recording = Replay::new(replies);
    let models = [&settings.model, settings.vision_model()]
        .map(|name| Arc::new(recording.in_place_of(name)) as Arc<dyn Model>);
    let engine = Engine::with_models(settings, machine, progress, |_| Ok(models))?;
    let query = &start.query;
    let attempt = match start.task.as_str() {
        "segment" => engine.segment(&job, &start.parse::<String>(query)?),
        "ask" => engine.ask(&job, &start.parse(query)?),
        "locate" => {
            engine.locate(&job, &start.parse::<Vec<String>>(&query["names"])?, start.parse(&query["sense"])?)
        }
        "track" => engine.track_marks(&job, &start.parse(query)?),
        task => return Err(Error::in_file(source, format!("a {task} task cannot be replayed"))),
    };
    match attempt.and_then(|outcome| engine.fix_again(&job.folder, &recorded, outcome)) {
        Ok(outcome) => {
            let masks = [source, &job.folder].map(|folder| std::fs::read(folder.join(RLE_FILE)).ok());
            let masks_differ = (masks[0].is_some() && masks[0] != masks[1])
                .then(|| "every step is as recorded, but the masks differ".to_owned());
            Ok((outcome, first_difference(&recorded, &trace::read(&job.folder)?).or(masks_differ)))
        }
        Err(Error::Failed(cause)) => {
            let difference = trace::read(&job.folder.join(".partial"))
                .ok()
                .and_then(|replayed| first_difference(&recorded, &replayed));
            Err(Error::Failed(difference.into_iter().fold(cause, anyhow::Error::context)))
        }
        Err(other) => Err(other),
    }
}
