//! Doing a benchmark's or a list's items into one folder, which several processes may share.
//!
//! The folder is the only record of what is done, so a run may be killed anywhere and repeated.

mod benchmark;
mod challenge;
mod folder;
mod item;
mod list;
mod receipts;
mod request;
mod review;
mod shard;
mod shift;
mod summary;
mod update;
mod videos;

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

pub use benchmark::Benchmark;
pub use challenge::Challenge;
pub use folder::RunFolder;
pub use item::Ledger;
pub use list::List;
pub use request::Request;
pub use review::Key;
pub use shard::Shard;
pub use update::{complete, update_run};

use self::item::{Standing, State};
use self::videos::Videos;
use super::{Dataset, Scores, score};
use crate::progress::Progress;
use crate::tasks::Job;
use crate::{Result, store};

/// One task on one video.
pub struct Entry {
    /// Unique in the run, and safe as one folder's name.
    id: String,
    /// Entries with the same video are done one after another, by one shard.
    video: String,
    request: Request,
    /// Its folder and outputs are the run's to set.
    job: Job,
}

/// Where entries come from, and what is made of their results. Entries are named by their position.
pub trait Source: Sync {
    fn entries(&self) -> &[Entry];
    /// The part of `run.json` that says what is run.
    fn identity(&self) -> Value;
    /// Whether a run with this `header` has these entries.
    fn is_run_in(&self, header: &Value) -> bool {
        let identity = self.identity();
        ["dataset", "sentences"].iter().all(|key| identity[key] == header[key])
    }
    /// Where its dataset is. A list has none, so only their paths name its videos.
    fn root(&self) -> Option<&Path> {
        None
    }
    /// Whether everything that it asks for is known to be in the video.
    fn targets_are_present(&self) -> bool {
        false
    }
    /// What to know before waiting for the results.
    fn notices(&self) -> Vec<String> {
        Vec::new()
    }
    /// Writes what is made of one finished entry.
    fn deliver(&self, _folder: &RunFolder, _entry: usize) -> Result<()> {
        Ok(())
    }
    /// Removes what was made of an entry's earlier result.
    fn withdraw(&self, _folder: &RunFolder, _entry: usize) -> Result<()> {
        Ok(())
    }
    fn is_delivered(&self, _folder: &RunFolder, _entry: usize) -> bool {
        true
    }
    /// Writes what is made of one video's entries together, whose lock the caller holds.
    fn close_video(&self, _folder: &RunFolder, _video: &str) -> Result<()> {
        Ok(())
    }
    /// Writes how each entry stands so far, and gives a line about each file.
    fn summarise(&self, _folder: &RunFolder, _standings: &[Standing]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
    /// Writes what can be submitted so far, and gives a line about each file.
    fn gather(&self, _folder: &RunFolder, _has_ended: bool, _progress: &Progress) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
    fn is_concluded(&self, _folder: &RunFolder) -> bool {
        true
    }
    /// Writes what is made of the whole run, once no entry is pending.
    fn conclude(&self, _folder: &RunFolder, _progress: &Progress) -> Result<Conclusion> {
        Ok(Conclusion::default())
    }
}

#[derive(Default)]
pub struct Conclusion {
    pub scores: Option<Scores>,
    /// A line about each file that was written.
    pub notes: Vec<String>,
}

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

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    pub finished: usize,
    pub failed: usize,
    pub pending: usize,
}

impl Counts {
    fn of<'a>(standings: impl IntoIterator<Item = &'a Standing>) -> Self {
        let mut counts = Self::default();
        for standing in standings {
            match standing.state {
                State::Finished(_) => counts.finished += 1,
                State::Failed(_) => counts.failed += 1,
                State::Pending => counts.pending += 1,
            }
        }
        counts
    }
}

pub struct Report {
    /// Of the whole run, as is the ledger.
    pub counts: Counts,
    pub ledger: Ledger,
    /// The id and cause of each failed item of this shard.
    pub failures: Vec<(String, String)>,
    /// Why this shard ended with items left.
    pub stopped: Option<String>,
    pub conclusion: Conclusion,
}

/// Does the items of one shard that have not finished.
pub fn run(
    source: &dyn Source,
    folder: &RunFolder,
    options: &Options,
    work: Work,
    progress: &Progress,
) -> Result<Report> {
    let mut header = source.identity();
    header["format"] = folder::FORMAT.into();
    (header["settings"], header["hashes"]) = (options.settings.clone(), options.hashes.clone());
    header["settings"]["limit"] = options.limit.into();
    folder.claim(&header, progress)?;
    if let Some(root) = source.root() {
        store::write_atomic(&folder.root_receipt(), store::resolve(root).to_string_lossy().as_bytes())?;
    }
    source.notices().iter().for_each(|notice| progress.say(notice));

    let entries = limited(source.entries(), options.limit);
    let (videos, inputs) =
        (options.shard.videos(entries), Videos::new(folder, source.root().is_none(), progress));
    let stopped = shift::work_through(source, folder, (&videos, &inputs), options, work, progress)?;

    let _lock = folder.lock(progress)?;
    let standings = standings(source, folder, options.limit, Some(&inputs))?;
    let (counts, ledger) = (Counts::of(&standings), standings.iter().map(|standing| standing.ledger).sum());
    folder.write_json(folder::LEDGER, &ledger)?;
    let failure = |&entry: &usize| match &standings[entry].state {
        State::Failed(cause) => Some((entries[entry].id.clone(), cause.clone())),
        _ => None,
    };
    let failures = videos.iter().flatten().filter_map(failure).collect();
    let mut conclusion =
        if counts.pending == 0 { source.conclude(folder, progress)? } else { Conclusion::default() };
    conclusion.notes.extend(source.summarise(folder, &standings)?);
    conclusion.notes.extend(folder.kept_note());
    Ok(Report { counts, ledger, failures, stopped, conclusion })
}

/// Changes whenever any of the things `asked` does.
fn digest(asked: impl Iterator<Item = Value>) -> String {
    let digests: String = asked.map(|asked| store::sha256_hex(asked.to_string().as_bytes())).collect();
    store::sha256_hex(digests.as_bytes())
}

fn without_truth(split: &str) -> String {
    format!("The split {split} has no truth here, so it will get a submission but no scores.")
}

fn record_scores(
    dataset: Dataset,
    root: &Path,
    folder: &RunFolder,
    splits: &str,
    progress: &Progress,
) -> Result<Scores> {
    let scores = score(dataset, root, &folder.file(""), Some(splits), progress)?;
    let record = json!({
        "dataset": dataset.name(),
        "version": scores.version,
        "splits": scores.splits,
        "scores": scores.flat(),
        "items": scores.items,
    });
    folder.write_json(folder::SCORES, &record)?;
    Ok(scores)
}

fn limited(entries: &[Entry], limit: Option<usize>) -> &[Entry] {
    &entries[..limit.unwrap_or(usize::MAX).min(entries.len())]
}

fn standings(
    source: &dyn Source,
    folder: &RunFolder,
    limit: Option<usize>,
    videos: Option<&Videos>,
) -> Result<Vec<Standing>> {
    (0..limited(source.entries(), limit).len())
        .map(|entry| Standing::of(source, folder, entry, videos))
        .collect()
}
