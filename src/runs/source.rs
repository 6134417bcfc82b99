//! Where a run's entries come from, and how each stands.

use std::path::Path;

use serde_json::Value;

use super::item::{self, Failures, ItemResult, Ledger};
use super::videos::Videos;
use super::{Entry, RunFolder};
use crate::datasets::Scores;
use crate::progress::Progress;
use crate::{Result, store};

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
    /// The file that a list was read from.
    fn list_path(&self) -> Option<&Path> {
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
    fn summarise(&self, _folder: &RunFolder, _standings: &[ItemStatus]) -> Result<Vec<String>> {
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

pub enum State {
    Pending,
    Failed(String),
    Finished(Box<ItemResult>),
}

pub struct ItemStatus {
    pub state: State,
    pub ledger: Ledger,
}

impl ItemStatus {
    /// Without `videos`, each is taken to be what it was.
    pub fn of(
        source: &dyn Source,
        folder: &RunFolder,
        position: usize,
        videos: Option<&Videos>,
    ) -> Result<Self> {
        let entry @ Entry { id, .. } = &source.entries()[position];
        let (mut answer, failures) = (ItemResult::decided(&folder.item(id)), Failures::read(folder, id)?);
        let ledger = answer.iter().map(ItemResult::ledger).chain([failures.used]).sum();
        if let Some(videos) = videos.filter(|_| answer.is_some())
            && !videos.is_current(entry)?
        {
            answer = None;
        }
        answer =
            answer.filter(|it| item::is_delivered(folder, id, it) && source.is_delivered(folder, position));
        let state = match (answer, failures.error) {
            (Some(answer), None) => State::Finished(answer.into()),
            (None, Some(cause)) => State::Failed(cause),
            // An error beside a good answer is out of date, and the item's next turn clears it.
            _ => State::Pending,
        };
        Ok(Self { state, ledger })
    }
}

/// Changes whenever any of the things `asked` does.
pub(super) fn digest(asked: impl Iterator<Item = Value>) -> String {
    let digests: String = asked.map(|asked| store::sha256_hex(asked.to_string().as_bytes())).collect();
    store::sha256_hex(digests.as_bytes())
}

pub(super) fn without_truth(split: &str) -> String {
    format!("The split {split} has no truth here, so it will get a submission but no scores.")
}
