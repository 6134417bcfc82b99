//! Doing a benchmark's or a list's items into one folder, which several processes may share.
//!
//! The folder is the only record of what is done, so a run may be killed anywhere and repeated.

mod benchmark;
mod challenge;
mod corrections;
mod entry;
mod folder;
mod item;
mod list;
mod pace;
mod receipts;
mod recordings;
mod review;
mod score;
mod shard;
mod source;
mod summary;
#[cfg(test)]
mod tests;
mod update;
mod videos;
mod worker;

use serde::Serialize;

pub use crate::tasks::Request;
pub use benchmark::Benchmark;
pub use challenge::Challenge;
pub use entry::Entry;
pub use folder::RunFolder;
pub use item::Ledger;
pub use list::List;
pub use recordings::{Selected, Selection};
pub use review::Key;
pub use score::score;
pub use shard::Shard;
pub use source::{Conclusion, Source};
pub use update::{complete, update_run};
pub use worker::{Options, Work};

use self::source::{ItemStatus, State};
use self::videos::Videos;
use crate::progress::Progress;
use crate::{Result, store};

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Counts {
    pub finished: usize,
    pub failed: usize,
    pub pending: usize,
}

impl Counts {
    fn of<'a>(statuses: impl IntoIterator<Item = &'a ItemStatus>) -> Self {
        let mut counts = Self::default();
        for status in statuses {
            match status.state {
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
    if let Some(list) = source.list_path() {
        store::write_atomic(&folder.list_receipt(), store::resolve(list).to_string_lossy().as_bytes())?;
    }
    source.notices().iter().for_each(|notice| progress.say(notice));

    let entries = limited(source.entries(), options.limit);
    let (videos, inputs) =
        (options.shard.videos(entries), Videos::new(folder, source.root().is_none(), progress));
    let stopped = worker::work_through(source, folder, (&videos, &inputs), options, work, progress)?;

    let _lock = folder.lock(progress)?;
    let statuses = statuses(source, folder, options.limit, Some(&inputs))?;
    let (counts, ledger) = (Counts::of(&statuses), statuses.iter().map(|status| status.ledger).sum());
    folder.write_json(folder::LEDGER, &ledger)?;
    let failure = |&entry: &usize| match &statuses[entry].state {
        State::Failed(cause) => Some((entries[entry].id.clone(), cause.clone())),
        _ => None,
    };
    let failures = videos.iter().flatten().filter_map(failure).collect();
    let mut conclusion =
        if counts.pending == 0 { source.conclude(folder, progress)? } else { Conclusion::default() };
    conclusion.notes.extend(source.summarise(folder, &statuses)?);
    conclusion.notes.extend(folder.kept_note());
    Ok(Report { counts, ledger, failures, stopped, conclusion })
}

fn limited(entries: &[Entry], limit: Option<usize>) -> &[Entry] {
    &entries[..limit.unwrap_or(usize::MAX).min(entries.len())]
}

fn statuses(
    source: &dyn Source,
    folder: &RunFolder,
    limit: Option<usize>,
    videos: Option<&Videos>,
) -> Result<Vec<ItemStatus>> {
    (0..limited(source.entries(), limit).len())
        .map(|entry| ItemStatus::of(source, folder, entry, videos))
        .collect()
}
