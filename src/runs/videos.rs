//! Whether an item's result is about the video that now has its name.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::{Entry, RunFolder};
use crate::Result;
use crate::datasets::splits::{entries, name_of};
use crate::progress::Progress;
use crate::store::{self, Fingerprint};
use crate::tasks::Job;

/// Stands for the hash of a video that is not there.
const MISSING: &str = "missing";

pub struct Videos<'a> {
    folder: &'a RunFolder,
    /// Whether videos are known only by their paths, so that a missing one may never have been seen.
    are_anonymous: bool,
    progress: &'a Progress,
    hashes: Mutex<HashMap<(PathBuf, Option<PathBuf>), String>>,
}

/// Changes whenever a file is written or replaced, even by a copy that keeps its time.
fn signature(found: &Metadata) -> String {
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (found.ino(), found.ctime(), found.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = found.created().ok();
    format!("{:?}", (found.len(), found.modified().ok(), changed))
}

/// A job's files, with the names that count: those of frames, which give their order.
fn files(job: &Job) -> Vec<(String, PathBuf)> {
    let is_frame = |path: &PathBuf| image::ImageFormat::from_path(path).is_ok();
    let mut files = match entries(&job.video) {
        Ok(all) => all.into_iter().filter(is_frame).map(|path| (name_of(&path), path)).collect(),
        Err(_) => vec![(String::new(), job.video.clone())],
    };
    files.retain(|(_, path)| path.is_file());
    if !files.is_empty() {
        files
            .extend(job.audio.iter().filter(|path| path.is_file()).map(|path| (String::new(), path.clone())));
    }
    files
}

impl<'a> Videos<'a> {
    pub fn new(folder: &'a RunFolder, are_anonymous: bool, progress: &'a Progress) -> Self {
        Self { folder, are_anonymous, progress, hashes: Mutex::default() }
    }

    /// Reads a video once, and trusts that for as long as its files' signatures stay the same.
    fn read(&self, job: &Job) -> Result<String> {
        let files = files(job);
        if files.is_empty() {
            return Ok(MISSING.into());
        }
        let signed =
            |(name, path): &(String, PathBuf)| (name.clone(), path.metadata().ok().map(|it| signature(&it)));
        let receipt = self.folder.receipt("hash", &format!("{:?}", Vec::from_iter(files.iter().map(signed))));
        if let Ok(hash) = fs::read_to_string(&receipt) {
            return Ok(hash);
        }
        let mut parts = Vec::new();
        for (name, path) in files {
            self.progress.check()?;
            match Fingerprint::of(&path, "", &Progress::default()) {
                Ok(found) => parts.push(format!("{name}/{}", found.sha256)),
                // The task will say what is wrong with it.
                Err(_) => return Ok(MISSING.into()),
            }
        }
        let hash = store::sha256_hex(parts.join("/"));
        store::write_atomic(&receipt, &hash).map(|()| hash)
    }

    fn hash(&self, job: &Job) -> Result<String> {
        let hashes = || self.hashes.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (job.video.clone(), job.audio.clone());
        let known = hashes().get(&key).cloned();
        known.map_or_else(|| self.read(job).inspect(|hash| drop(hashes().insert(key, hash.clone()))), Ok)
    }

    pub fn is_missing(&self, entry: &Entry) -> Result<bool> {
        Ok(self.hash(&entry.job)? == MISSING)
    }

    /// Notes which video the entry's next result will be about.
    pub fn record(&self, entry: &Entry) -> Result<()> {
        store::write_atomic(&self.folder.receipt("video", &entry.id), self.hash(&entry.job)?)
    }

    /// Whether the entry's result is about the video that is there now.
    pub fn is_current(&self, entry: &Entry) -> Result<bool> {
        let now = self.hash(&entry.job)?;
        let is_same =
            fs::read_to_string(self.folder.receipt("video", &entry.id)).is_ok_and(|then| then == now);
        Ok(is_same || (now == MISSING && !self.are_anonymous))
    }
}
