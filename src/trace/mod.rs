//! The record of a task: one event a line, written as it happens, with pictures stored once by their hash.

mod event;
mod resume;
mod usage;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde::de::DeserializeOwned;
use serde_json::Value;

pub use event::{
    Author, CandidateRecord, CandidateTrack, Event, FORMAT, FixRecord, IdentifyRecord, Line, NO_ANSWER, Shown,
};
pub use usage::Usage;

use crate::progress::Progress;
use crate::store::{FileContext, sha256_hex};
use crate::{Error, Result};

pub const FILE_NAME: &str = "trace.jsonl";
pub const BLOBS: &str = "blobs";

/// Clones write to the same file.
#[derive(Clone)]
pub struct Trace {
    folder: PathBuf,
    started: Instant,
    progress: Progress,
    state: Arc<Mutex<State>>,
}

struct State {
    file: File,
    step: usize,
    usage: Usage,
    usage_of_step: Usage,
    /// Unlike `usage`, it holds estimates where a server gave no count.
    budgeted_tokens: u64,
    stages: BTreeMap<String, f64>,
}

impl Trace {
    pub fn create(folder: &Path, progress: &Progress) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let state = State {
            file: File::create(&path).writing(&path)?,
            step: 0,
            usage: Usage::default(),
            usage_of_step: Usage::default(),
            budgeted_tokens: 0,
            stages: BTreeMap::new(),
        };
        Ok(Self {
            folder: folder.to_owned(),
            started: Instant::now(),
            progress: progress.clone(),
            state: Arc::new(state.into()),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Planning is step 0.
    pub fn step(&self) -> usize {
        self.state().step
    }

    pub fn next_step(&self) {
        let mut state = self.state();
        state.step += 1;
        state.usage_of_step = Usage::default();
    }

    pub fn usage(&self) -> Usage {
        self.state().usage
    }

    pub fn usage_of_step(&self) -> Usage {
        self.state().usage_of_step
    }

    pub fn budgeted_tokens(&self) -> u64 {
        self.state().budgeted_tokens
    }

    pub fn budget_tokens(&self, tokens: u64) {
        let mut state = self.state();
        state.budgeted_tokens = state.budgeted_tokens.saturating_add(tokens);
    }

    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Counts the time since `started` towards a stage, and returns it.
    pub fn spent(&self, stage: &str, started: Instant) -> f64 {
        let seconds = started.elapsed().as_secs_f64();
        *self.state().stages.entry(stage.to_owned()).or_default() += seconds;
        seconds
    }

    pub fn timed<T>(&self, stage: &str, work: impl FnOnce() -> T) -> T {
        let (started, result) = (Instant::now(), work());
        self.spent(stage, started);
        result
    }

    /// The seconds of each stage, and the `total`.
    pub fn stages(&self) -> BTreeMap<String, f64> {
        self.state().stages.clone().into_iter().chain([("total".to_owned(), self.seconds())]).collect()
    }

    pub fn record(&self, event: Event) -> Result<()> {
        if let Some(line) = event.for_people() {
            self.progress.narrate(&line);
        }
        let (mut state, path) = (self.state(), self.folder.join(FILE_NAME));
        if let Event::ModelCall { usage, .. } = event {
            state.usage += usage;
            state.usage_of_step += usage;
        }
        let line =
            serde_json::to_string(&Line { event, step: state.step, at_s: self.seconds() }).writing(&path)?;
        state.file.write_all(format!("{line}\n").as_bytes()).writing(&path)?;
        drop(state);
        self.progress.tell(crate::progress::Event::Traced(&line));
        Ok(())
    }

    /// Begins a step that no planner chose. Gives the time to pass to [`Self::observe`].
    pub fn act(&self, tool: &str, arguments: Value) -> Result<Instant> {
        self.next_step();
        self.record(Event::Action { tool: tool.into(), arguments })?;
        Ok(Instant::now())
    }

    /// Ends a step with what its `tool` saw, and counts the time since `started` towards that tool.
    pub fn observe(&self, tool: &str, started: Instant, text: String, data: Value) -> Result<()> {
        let (usage, seconds) = (self.usage_of_step(), self.spent(tool, started));
        self.record(Event::Observation {
            tool: Some(tool.into()),
            text,
            mistake: false,
            data,
            usage,
            seconds,
        })
    }

    /// Stores `bytes` as `blobs/<sha256>` and returns the hash.
    pub fn store(&self, bytes: &[u8]) -> Result<String> {
        let (folder, hash) = (self.folder.join(BLOBS), sha256_hex(bytes));
        fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(&hash), bytes)).writing(&folder)?;
        Ok(hash)
    }
}

/// Each line that is not blank, with its number and whether it has its end.
fn parse<T: DeserializeOwned>(path: &Path) -> Result<Vec<(usize, bool, serde_json::Result<T>)>> {
    let bytes = fs::read(path).map_err(|cause| Error::in_file(path, cause))?;
    let lines = (1..).zip(bytes.split_inclusive(|&byte| byte == b'\n'));
    let filled = lines.filter(|(_, line)| !line.trim_ascii().is_empty());
    Ok(filled.map(|(number, line)| (number, line.ends_with(b"\n"), serde_json::from_slice(line))).collect())
}

/// The events of the trace in `folder`. A last line that was cut short is left out.
pub fn read(folder: &Path) -> Result<Vec<Line>> {
    let path = folder.join(FILE_NAME);
    let kept = parse(&path)?.into_iter().filter(|(_, is_whole, line)| *is_whole || line.is_ok());
    let named = |number, cause| Error::in_file(&path, format!("line {number} is no event: {cause}"));
    kept.map(|(number, _, line)| line.map_err(|cause| named(number, cause))).collect()
}

/// Every line of the trace in `folder` that is a JSON object, and the numbers of the others.
pub fn salvage(folder: &Path) -> Result<(Vec<Value>, Vec<usize>)> {
    let (mut events, mut damaged) = (Vec::new(), Vec::new());
    for (number, _, line) in parse(&folder.join(FILE_NAME))? {
        match line {
            Ok(event) => events.push(Value::Object(event)),
            Err(_) => damaged.push(number),
        }
    }
    Ok((events, damaged))
}
