//! A trace's first event, read back: what was asked, of which input, with which settings.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Job, Settings};
use crate::trace::{self, Event, FORMAT, Line};
use crate::{Error, Result};

pub(super) struct Start {
    pub task: String,
    pub job: Job,
    pub settings: Settings,
    /// The hash of the video's content.
    pub video_key: String,
    pub query: Value,
    trace: PathBuf,
}

impl Start {
    /// From the `lines` of the trace in `folder`.
    pub fn read(folder: &Path, lines: &[Line]) -> Result<Self> {
        let trace = folder.join(trace::FILE_NAME);
        let Some(Event::Start { format, task, query, input, settings, .. }) =
            lines.first().map(|line| &line.event)
        else {
            return Err(Error::in_file(&trace, "it does not begin with a start event"));
        };
        if *format > FORMAT {
            return Err(Error::in_file(&trace, format!("its format, {format}, is from a later release")));
        }
        Ok(Self {
            task: task.clone(),
            job: parse(&trace, input)?,
            settings: parse(&trace, settings)?,
            video_key: input["sha256"].as_str().unwrap_or_default().to_owned(),
            query: query.clone(),
            trace,
        })
    }

    /// Reads a `value` of this trace, which is named if that fails.
    pub fn parse<T: DeserializeOwned>(&self, value: &Value) -> Result<T> {
        parse(&self.trace, value)
    }
}

fn parse<T: DeserializeOwned>(trace: &Path, value: &Value) -> Result<T> {
    T::deserialize(value).map_err(|cause| Error::in_file(trace, cause))
}
