//! An engine's options and a task's arguments, read from JSON.

use std::path::PathBuf;

use referent::{
    Engine, Error, Job, Machine, Outcome, Output, Question, Result, Sense, Servers, Settings, Watch,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    // By way of a value, so that a message names no line of a text that the caller never saw.
    let value: Value = serde_json::from_str(text).map_err(|cause| Error::Input(cause.to_string()))?;
    T::deserialize(value).map_err(|cause| Error::Input(cause.to_string()))
}

/// Each option is named as its flag is.
pub fn settings(options: Map<String, Value>) -> Result<(Settings, Servers, Machine)> {
    fn set<T: DeserializeOwned>(field: &mut T, value: Value) -> serde_json::Result<()> {
        T::deserialize(value).map(|value| *field = value)
    }
    let (mut settings, mut servers, mut machine) = <(Settings, Servers, Machine)>::default();
    for (name, value) in options {
        let mut known = json!(settings);
        let outcome = match name.as_str() {
            "base_url" => set(&mut servers.base_url, value),
            "vision_base_url" => set(&mut servers.vision_base_url, value),
            "max_images" => set(&mut servers.max_images, value),
            "timeout" => set(&mut servers.timeout, value),
            "prices" => set(&mut servers.prices, value),
            "threads" if value == 0 => return Err(Error::Input("threads must be at least 1".into())),
            "threads" => set(&mut machine.threads, value),
            "models" => set(&mut machine.folders.models, value),
            "cache" => set(&mut machine.folders.cache, value),
            "cache_size" => set(&mut machine.folders.cache_size, value),
            _ if known.get(&name).is_none() => {
                return Err(Error::Input(format!("there is no option {name}")));
            }
            _ => {
                known[&name] = value;
                set(&mut settings, known)
            }
        };
        outcome.map_err(|cause| Error::Input(format!("{name}: {cause}")))?;
    }
    Ok((settings, servers, machine))
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Task {
    Segment(String),
    Ask(Question),
    Locate { names: Vec<String>, sense: Sense },
    Track { boxes: Vec<(usize, [f32; 4])>, labels: Vec<String>, points: Vec<(usize, [f32; 2])> },
}

#[derive(Deserialize)]
pub struct Request {
    task: Task,
    job: Job,
    folder: PathBuf,
    /// Nobody will look into the folder, so it needs only what `Result.masks` reads.
    is_temporary: bool,
    force: bool,
}

impl Request {
    pub fn perform(self, engine: &Engine, watch: Watch) -> Result<Outcome> {
        let mut job = self.job;
        job.outputs = if self.is_temporary { vec![Output::Rle] } else { Job::new("", "").outputs };
        (job.folder, job.force, job.watch) = (self.folder, self.force, watch);
        match self.task {
            Task::Segment(sentence) => engine.segment(&job, &sentence),
            Task::Ask(question) => engine.ask(&job, &question),
            Task::Locate { names, sense } => engine.locate(&job, &names, sense),
            Task::Track { boxes, labels, points } => engine.track_labelled(&job, &boxes, &labels, &points),
        }
    }
}
