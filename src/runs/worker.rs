//! One process's turn at a run: its items, its progress, and when it gives up.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde_json::Value;

use super::item::{self, Failures, ItemResult, Ledger};
use super::pace::Pace;
use super::source::{ItemStatus, State};
use super::videos::Videos;
use super::{Entry, RunFolder, Shard, Source, corrections};
use crate::datasets::scores::one_line;
use crate::progress::Progress;
use crate::store::{self, Cache};
use crate::tasks::{Job, Request, Status};
use crate::trace::NO_ANSWER;
use crate::{Error, Result};

/// Machinery that fails on this many videos in a row, or this many items, is taken to fail on all.
const BROKEN_VIDEOS: usize = 3;
const BROKEN_ITEMS: usize = 20;

/// Does one entry's task, and installs its result in the job's folder.
pub type Work<'a> = &'a (dyn Fn(&Job, &Request) -> Result<()> + Sync);

pub struct Options {
    pub shard: Shard,
    pub limit: Option<usize>,
    /// How many videos are worked on at once.
    pub jobs: usize,
    pub outputs: Vec<crate::Output>,
    /// The rate of every folder of frames, in place of the dataset's own.
    pub fps: Option<f64>,
    pub force: bool,
    pub max_cost_usd: Option<f64>,
    /// What changes results, as two JSON objects.
    pub settings: Value,
    pub hashes: Value,
}

struct ShardWorker<'a> {
    source: &'a dyn Source,
    folder: &'a RunFolder,
    inputs: &'a Videos<'a>,
    options: &'a Options,
    work: Work<'a>,
    progress: &'a Progress,
    due: usize,
    tally: Mutex<Tally<'a>>,
}

struct Tally<'a> {
    done: usize,
    pace: Pace,
    /// The shard's, earlier turns included.
    cost_usd: Option<f64>,
    /// The video of each item on which the machinery has failed since it last worked.
    breakdowns: Vec<&'a str>,
    stopped: Option<String>,
}

/// Does the unfinished entries of `videos`, and tells why it left some, if it did.
pub fn work_through(
    source: &dyn Source,
    folder: &RunFolder,
    (videos, inputs): (&[Vec<usize>], &Videos),
    options: &Options,
    work: Work,
    progress: &Progress,
) -> Result<Option<String>> {
    let (mut queue, mut ledgers) = (Vec::new(), Vec::new());
    for entries in videos {
        let mut due = Vec::new();
        for &entry in entries {
            let ItemStatus { state, ledger } = ItemStatus::of(source, folder, entry, Some(inputs))?;
            ledgers.push(ledger);
            if !matches!(state, State::Finished(_)) {
                due.push((matches!(state, State::Failed(_)), entry));
            }
        }
        due.sort();
        queue.push((due, source.entries()[entries[0]].video.as_str()));
    }
    // What failed before comes last, so that it cannot keep the rest from ever being tried.
    queue.sort_by_key(|(due, _)| due.first().is_some_and(|&(has_failed, _)| has_failed));
    let due = queue.iter().map(|(due, _)| due.len()).sum();
    progress.say(&format!("{due} of {} items to do, in {} videos", ledgers.len(), videos.len()));

    let cost_usd = ledgers.into_iter().sum::<Ledger>().usage.cost_usd;
    let pace = Pace::new(queue.iter().filter(|(due, _)| !due.is_empty()).count(), due, options.jobs);
    let tally = Mutex::new(Tally { done: 0, pace, cost_usd, breakdowns: Vec::new(), stopped: None });
    let shard = ShardWorker { source, folder, inputs, options, work, progress, due, tally };
    let queue = Mutex::new(queue.into_iter());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let worker = || {
        std::iter::from_fn(next)
            .try_for_each(|(due, video)| shard.do_video(video, due.into_iter().map(|(_, entry)| entry)))
            .inspect_err(|error| shard.tally().stopped = Some(error.to_string()))
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..options.jobs.min(videos.len())).map(|_| scope.spawn(worker)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().unwrap_or_else(|_| Err(crashed())))
    })?;
    let tally = shard.tally();
    Ok(tally.stopped.clone().filter(|_| tally.done < due))
}

fn crashed() -> Error {
    Error::failed("referent crashed; this is a bug")
}

impl<'a> ShardWorker<'a> {
    fn tally(&self) -> MutexGuard<'_, Tally<'a>> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn do_video(&self, video: &str, entries: impl Iterator<Item = usize>) -> Result<()> {
        if self.tally().stopped.is_some() {
            return Ok(());
        }
        let _lock = self.folder.lock_video(video, self.progress)?;
        for entry in entries.take_while(|_| self.may_go_on()) {
            self.progress.check()?;
            self.do_entry(entry)?;
        }
        self.progress.check()?;
        self.source.close_video(self.folder, video)
    }

    fn may_go_on(&self) -> bool {
        let mut tally = self.tally();
        let share = self.options.max_cost_usd.map(|most| most / self.options.shard.count as f64);
        let overspent = share.and_then(|share| match tally.cost_usd {
            Some(cost) => {
                (cost >= share).then(|| format!("${cost:.2} is spent of ${share:.2} (--max-run-cost)"))
            }
            None => Some("the server reports no cost, so --max-run-cost needs --prices".into()),
        });
        tally.stopped = tally.stopped.take().or(overspent);
        tally.stopped.is_none()
    }

    fn do_entry(&self, position: usize) -> Result<()> {
        let entry @ Entry { id, .. } = &self.source.entries()[position];
        let mut failures = Failures::clear_error(self.folder, id)?;
        self.folder.reopen()?;
        let (answer, used) = match ItemResult::decided(&self.folder.item(id)) {
            // A kill or a fix may have fallen between an item's result and its prediction.
            Some(answer) if self.inputs.is_current(entry)? => (Ok(answer), Ledger::default()),
            // The result stays, since it holds again if its video comes back.
            Some(_) if self.inputs.is_missing(entry)? => {
                (Err(Error::in_file(&entry.job.video, "is missing or cannot be read")), Ledger::default())
            }
            outdated => {
                if let Some(answer) = outdated {
                    self.folder.set_aside(&self.folder.item(id))?;
                    failures.used = [failures.used, answer.ledger()].into_iter().sum();
                    failures.write(self.folder, id)?;
                }
                self.source.withdraw(self.folder, position)?;
                item::expect_result(self.folder, id)?;
                store::remove(&corrections::receipt(self.folder, id))?;
                store::remove(&self.folder.cached_receipt(id))?;
                self.inputs.record(entry)?;
                let inherited = Cache::inherited();
                let attempt = self.attempt(entry);
                if Cache::inherited() > inherited {
                    store::write_atomic(&self.folder.cached_receipt(id), "")?;
                }
                attempt
            }
        };
        let is_broken = match &answer {
            Ok(answer) => answer.stopped.as_ref().is_some_and(|reason| reason.starts_with(NO_ANSWER)),
            Err(error) => matches!(error, Error::Failed(_)),
        };
        let answer = answer.and_then(|answer| match answer.status {
            Status::Undecided => {
                Err(Error::failed(format!("undecided: {}", answer.stopped.unwrap_or_default())))
            }
            _ => Ok(answer),
        });
        if answer.is_err() {
            failures.used = [failures.used, used].into_iter().sum();
        }
        let deliver = || item::deliver(self.folder, id, || self.source.deliver(self.folder, position));
        let ended = answer.and_then(|answer| deliver().map(|()| answer.status));
        if let Err(error) = &ended {
            // Whatever fails after an interrupt has not had a fair attempt.
            let interrupted = self.progress.check();
            failures.error = interrupted.is_ok().then(|| error.to_string());
            failures.write(self.folder, id)?;
            interrupted?;
        }
        self.count(entry, &ended, is_broken, used);
        Ok(())
    }

    fn attempt(&self, entry: &Entry) -> (Result<ItemResult>, Ledger) {
        let (folder, outputs) = (self.folder.item(&entry.id), self.options.outputs.clone());
        let (fps, force) = (self.options.fps.or(entry.job.fps), self.options.force);
        let (job, started) = (Job { folder, outputs, fps, force, ..entry.job.clone() }, Instant::now());
        let earlier = Ledger::of_failed(&job.folder, 0.0);
        let worked =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| (self.work)(&job, &entry.request)));
        let answer = worked.unwrap_or_else(|_| Err(crashed())).and_then(|()| ItemResult::read(&job.folder));
        let used = answer.as_ref().map(ItemResult::ledger).unwrap_or_else(|_| {
            let failed = Ledger::of_failed(&job.folder, started.elapsed().as_secs_f64());
            // An attempt that fails before it begins a trace leaves the last one's in place.
            if failed.usage == earlier.usage {
                Ledger { usage: Default::default(), ..failed }
            } else {
                failed
            }
        });
        (answer, used)
    }

    fn count(&self, entry: &'a Entry, ended: &Result<Status>, is_broken: bool, used: Ledger) {
        let mut tally = self.tally();
        tally.done += 1;
        tally.cost_usd = tally.cost_usd.zip(used.usage.cost_usd).map(|(before, now)| before + now);
        match ended {
            Ok(_) => tally.breakdowns.clear(),
            Err(error) if is_broken => {
                tally.breakdowns.push(&entry.video);
                let (items, videos) =
                    (tally.breakdowns.len(), HashSet::<&&str>::from_iter(&tally.breakdowns).len());
                if videos >= BROKEN_VIDEOS || items >= BROKEN_ITEMS {
                    tally.stopped = Some(format!("{items} items failed in a row, the last with: {error}"));
                }
            }
            Err(_) => {}
        }
        let (done, due) = (tally.done, self.due);
        tally.pace.count(&entry.video, Some(used.seconds).filter(|&seconds| ended.is_ok() && seconds > 0.0));
        let left = tally.pace.time_left().map(|left| format!(", {left}")).unwrap_or_default();
        let ending = ended.as_ref().map_or_else(|error| format!("failed: {error}"), ToString::to_string);
        self.progress
            .say(&one_line(&format!("[{done}/{due}{left}] {} ({:.1} s): {ending}", entry.id, used.seconds)));
    }
}
