//! How long work reports to whoever waits for it, and learns that it should stop.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::{Error, Result};

const CANCELLATION_POLL: Duration = Duration::from_millis(100);

thread_local! {
    /// The watch of the task that this thread works for. Models outlive tasks, so they cannot hold it.
    static CURRENT: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

/// Something that happened in a task.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A counted stage, such as a download or tracking, has moved on.
    #[non_exhaustive]
    Advanced { stage: &'a str, done: u64, total: u64 },
    /// Words for people: a step of the agent, or a notice.
    Said(&'a str),
    /// A line of `trace.jsonl`, as it is written.
    Traced(&'a str),
}

type Listener = dyn Fn(Event) + Send + Sync;

/// Hears of a task's events, and can cancel it. Clones share both; the default hears nothing.
#[derive(Clone, Default)]
pub struct Watch {
    listener: Option<Arc<Listener>>,
    cancelled: Arc<AtomicBool>,
}

impl std::fmt::Debug for Watch {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Watch").field("cancelled", &self.cancelled).finish_non_exhaustive()
    }
}

impl Watch {
    /// `listener` is called on the task's own threads, which wait for it.
    pub fn new(listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), cancelled: Arc::default() }
    }

    /// Ends every task that has or is later given this watch, with [`Error::Interrupted`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    pub(crate) fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).unwrap_or_default()
    }

    /// Every [`Progress`] that `work` uses on this thread also answers to this watch.
    pub(crate) fn over<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Watch>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }
}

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
    /// `None` stands for the watch of whichever task the calling thread works for.
    watch: Option<Watch>,
}

impl Default for Progress {
    fn default() -> Self {
        Self::new(Arc::new(Unwatched))
    }
}

impl Progress {
    pub fn new(watcher: Arc<dyn Watcher>) -> Self {
        Self { watcher, cancelled: Arc::default(), in_background: false, watch: None }
    }

    /// For one task among many: notices and downloads are shown, its steps and other stages are not.
    pub fn background(&self) -> Self {
        Self { in_background: true, ..self.clone() }
    }

    /// Also answers to `watch`, on whichever thread it is used.
    pub fn watched_by(&self, watch: &Watch) -> Self {
        Self { watch: Some(watch.clone()), ..self.clone() }
    }

    fn watch(&self) -> Option<Watch> {
        self.watch.clone().or_else(|| CURRENT.with_borrow(Clone::clone))
    }

    /// Tells the task's watch alone.
    pub fn tell(&self, event: Event) {
        if let Some(listener) = self.watch().and_then(|watch| watch.listener) {
            listener(event);
        }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails with [`Error::Interrupted`] once the work has been cancelled.
    pub fn check(&self) -> Result<()> {
        let is_cancelled = self.cancelled.load(Ordering::Relaxed)
            || self.watch().is_some_and(|watch| watch.cancelled.load(Ordering::Relaxed));
        if is_cancelled { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Waits for `work`, and drops it once the task has been cancelled.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            self.check()?;
            if let Ok(result) = tokio::time::timeout(CANCELLATION_POLL, &mut work).await {
                return result;
            }
        }
    }

    /// Runs a caller's code on a thread where it may block or panic. A cancelled task does not wait for it.
    pub async fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let watch = Watch::current();
        let work = move || watch.over(work);
        self.unless_cancelled(async { tokio::task::spawn_blocking(work).await.map_err(Error::failed)? }).await
    }

    pub fn say(&self, line: &str) {
        self.watcher.said(line);
        self.tell(Event::Said(line));
    }

    /// Says one step of a task.
    pub fn narrate(&self, line: &str) {
        if !self.in_background {
            self.say(line);
        }
    }

    pub fn stage(&self, label: impl Into<String>, unit: Unit, total: u64) -> Stage {
        let progress = Self { watch: self.watch(), ..self.clone() };
        let mut stage = Stage { progress, label: label.into(), unit, done: 0, total };
        if self.in_background && unit != Unit::Bytes {
            stage.progress.watcher = Arc::new(Unwatched);
        }
        stage.report();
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
        self.report();
        self.progress.check()
    }

    fn report(&self) {
        let (done, total) = (self.done.min(self.total), self.total);
        self.progress.watcher.advanced(&self.label, self.unit, done, total);
        self.progress.tell(Event::Advanced { stage: &self.label, done, total });
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.progress.watcher.ended(&self.label);
    }
}

/// Runs `work` to its end on a thread of its own, so that the caller may itself be inside a runtime.
pub fn block_on<T: Send>(work: impl Future<Output = Result<T>> + Send) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<tokio::runtime::Runtime>> =
        LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build());
    let runtime =
        RUNTIME.as_ref().map_err(|cause| Error::failed(format!("cannot start a thread: {cause}")))?;
    let watch = Watch::current();
    std::thread::scope(|scope| {
        scope
            .spawn(|| watch.over(|| runtime.block_on(work)))
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
