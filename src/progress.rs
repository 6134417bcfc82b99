//! How long work reports to whoever waits for it, and learns that it should stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// What a stage counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Bytes,
    Frames,
    Items,
}

/// Shows work as it happens. The defaults show nothing.
pub trait Watcher: Send + Sync {
    /// `done` of `total` units of the stage named `label` are finished.
    fn advanced(&self, _label: &str, _unit: Unit, _done: u64, _total: u64) {}
    /// The stage named `label` has ended, finished or not.
    fn ended(&self, _label: &str) {}
    /// One line for the user, such as a step of the agent.
    fn said(&self, _line: &str) {}
}

struct Unwatched;
impl Watcher for Unwatched {}

/// A handle on the watcher and the stop request; clones share both.
#[derive(Clone)]
pub struct Progress {
    watcher: Arc<dyn Watcher>,
    cancelled: Arc<AtomicBool>,
    in_background: bool,
}

impl Default for Progress {
    fn default() -> Self {
        Self::new(Arc::new(Unwatched))
    }
}

impl Progress {
    pub fn new(watcher: Arc<dyn Watcher>) -> Self {
        Self { watcher, cancelled: Arc::default(), in_background: false }
    }

    /// For one task among many: notices and downloads are shown, its steps and other stages are not.
    pub fn background(&self) -> Self {
        Self { in_background: true, ..self.clone() }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails with [`Error::Interrupted`] once the work has been cancelled.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub fn say(&self, line: &str) {
        self.watcher.said(line);
    }

    /// Says one step of a task.
    pub fn narrate(&self, line: &str) {
        if !self.in_background {
            self.say(line);
        }
    }

    pub fn stage(&self, label: impl Into<String>, unit: Unit, total: u64) -> Stage {
        let mut stage = Stage { progress: self.clone(), label: label.into(), unit, done: 0, total };
        if self.in_background && unit != Unit::Bytes {
            stage.progress.watcher = Arc::new(Unwatched);
        }
        stage.progress.watcher.advanced(&stage.label, unit, 0, total);
        stage
    }
}

/// One counted piece of work. Dropping it ends it.
pub struct Stage {
    progress: Progress,
    label: String,
    unit: Unit,
    done: u64,
    total: u64,
}

impl Stage {
    /// Counts `amount` more units, and fails once the work has been cancelled.
    pub fn advance(&mut self, amount: u64) -> Result<()> {
        self.done += amount;
        self.progress.watcher.advanced(&self.label, self.unit, self.done.min(self.total), self.total);
        self.progress.check()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.progress.watcher.ended(&self.label);
    }
}
