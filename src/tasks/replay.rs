//! `replay`: a task run again from its recorded model replies, and compared with the recording step by step.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::writer::RLE_FILE;
use super::{Engine, Job, Machine, Outcome, Settings};
use crate::llm::{Replay, Reply};
use crate::progress::Progress;
use crate::trace::{self, Event, FORMAT, Line};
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
    folder: &Path,
    video: Option<&Path>,
    machine: &Machine,
    progress: Progress,
) -> Result<(Outcome, Option<String>)> {
    let (recorded, fault) = (trace::read(source)?, |cause: &dyn std::fmt::Display| {
        Error::in_file(&source.join(trace::FILE_NAME), cause)
    });
    let Some(Event::Start { format, task, query, input, settings, .. }) =
        recorded.first().map(|line| &line.event)
    else {
        return Err(fault(&"it does not begin with a start event"));
    };
    if *format > FORMAT {
        return Err(fault(&format!("its format, {format}, is from a later release")));
    } else if folder
        .canonicalize()
        .is_ok_and(|folder| source.canonicalize().is_ok_and(|source| source == folder))
    {
        return Err(Error::in_file(folder, "this is the recording; replay into another folder"));
    }
    let recorded_job: Job = serde_json::from_value(input.clone()).map_err(|cause| fault(&cause))?;
    let Job { video, folder, outputs, .. } = Job::new(video.unwrap_or(&recorded_job.video), folder);
    let job = Job { video, folder, outputs, ..recorded_job };
    if job.open(&progress)?.0.content_key()? != input["sha256"] {
        return Err(Error::in_file(&job.video, "this is not the video that was recorded"));
    }

    let calls = recorded.iter().filter_map(|line| {
        if let Event::ModelCall { reply, .. } = &line.event { Some(reply.clone()) } else { None }
    });
    let replies: Vec<Reply> =
        calls.map(serde_json::from_value).collect::<Result<_, _>>().map_err(|cause| fault(&cause))?;
    let mut settings: Settings = serde_json::from_value(settings.clone()).map_err(|cause| fault(&cause))?;
    // A clock cannot be replayed, so the work stops where the recording did.
    if settings.budget.max_seconds.take().is_some() {
        (settings.budget.max_calls, settings.budget.max_steps) =
            (replies.len() as u64, recorded.last().map_or(0, |line| line.step));
    }
    let model = Arc::new(Replay::new(replies));
    let engine = Engine::with_models(settings, machine, progress, |_| Ok([model.clone(), model]))?;
    let attempt = match (task.as_str(), query) {
        ("segment", Value::String(sentence)) => engine.segment(&job, sentence),
        ("ask", query) => {
            engine.ask(&job, &serde_json::from_value(query.clone()).map_err(|cause| fault(&cause))?)
        }
        ("locate", query) => {
            let given = serde_json::from_value(json!([query["names"], query["sense"]]));
            let (names, sense): (Vec<String>, _) = given.map_err(|cause| fault(&cause))?;
            engine.locate(&job, &names, sense)
        }
        ("track", query) => {
            engine.track_marks(&job, &serde_json::from_value(query.clone()).map_err(|cause| fault(&cause))?)
        }
        _ => return Err(fault(&format!("a {task} task cannot be replayed"))),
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
