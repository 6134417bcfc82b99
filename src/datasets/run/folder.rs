//! A run's folder: what is where, and whether it may be used.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::datasets::json;
use crate::datasets::splits::{entries, name_of};
use crate::progress::Progress;
use crate::store::{self, FileContext, Lock};
use crate::{Error, Result};

pub const FORMAT: u32 = 1;
pub const ITEMS: &str = "items";
pub const LEDGER: &str = "ledger.json";
pub const SCORES: &str = "scores.json";
pub const SUMMARY: &str = "summary.csv";
/// How the names of archives begin.
pub const SUBMISSION: &str = "submission";
const HEADER: &str = "run.json";
const PREDICTIONS: &str = "predictions";
pub const FAILURES: &str = "failures";

pub struct RunFolder(PathBuf);

impl RunFolder {
    /// Refuses a `path` that is not new, empty or a run, or that holds the `input`. Writes nothing.
    pub fn at(path: &Path, input: &Path) -> Result<Self> {
        let folder = Self(path.to_owned());
        let listed = fs::read_dir(path)
            .and_then(|found| found.map(|entry| Ok(name_of(&entry?.path()))).collect::<Result<Vec<_>, _>>());
        let mut names = match listed {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(folder),
            listed => listed.map_err(|cause| Error::in_file(path, cause))?,
        };
        names.sort();
        // Asked after the listing, because another shard writes the header before anything else.
        let is_run =
            folder.header().is_ok_and(|header| header["format"].is_u64() && header["dataset"].is_string());
        let lock = name_of(&store::beside(Path::new(HEADER), "lock"));
        let is_ours = |name: &str| store::is_clutter(name) || name == lock || is_run && is_part_of_run(name);
        if let Some(name) = names.iter().find(|name| !is_ours(name)) {
            let cause =
                format!("holds {name:?}, which is not part of a run; move it, or choose another folder");
            return Err(Error::in_file(path, cause));
        }
        let real = path.canonicalize().reading(path)?;
        if input.canonicalize().is_ok_and(|input| input.starts_with(real)) {
            return Err(Error::in_file(input, "is inside the output folder; choose another"));
        }
        Ok(folder)
    }

    /// The run that `path` is, or is the predictions of.
    pub fn holding(path: &Path) -> Option<Self> {
        let parent = path.parent().filter(|_| path.ends_with(PREDICTIONS));
        [path]
            .into_iter()
            .chain(parent)
            .find(|run| run.join(HEADER).is_file())
            .map(|run| Self(run.to_owned()))
    }

    pub fn header(&self) -> Result<Value> {
        json::read(&self.file(HEADER))
    }

    /// Records `header` in a new run, and refuses a run that was made with another.
    pub(super) fn claim(&self, header: &Value, progress: &Progress) -> Result<()> {
        let path = self.file(HEADER);
        if !path.exists() {
            fs::create_dir_all(&self.0).map_err(|cause| Error::in_file(&self.0, cause))?;
            let _lock = self.lock(progress)?;
            if !path.exists() {
                return store::write_json(&path, header);
            }
        }
        // Both sides pass through the parser, which may change a float's last bit.
        let wanted = serde_json::from_str(&header.to_string()).map_err(Error::failed)?;
        let found = differences("", &self.header()?, &wanted);
        if found.is_empty() {
            return Ok(());
        }
        let cause = format!("was made with other settings ({}); choose another folder", found.join("; "));
        Err(Error::in_file(&self.0, cause))
    }

    /// The right to write the files that span shards.
    pub(super) fn lock(&self, progress: &Progress) -> Result<Lock> {
        Lock::on(&self.file(HEADER), progress)
    }

    /// The right to write one video's items and predictions.
    pub(super) fn lock_video(&self, video: &str, progress: &Progress) -> Result<Lock> {
        Lock::on(&self.item(&format!("video-{:.16}", store::sha256_hex(video.as_bytes()))), progress)
    }

    /// Removes the scores and archives, which a change to any item makes stale.
    pub(super) fn reopen(&self) -> Result<()> {
        let is_stale = |path: &PathBuf| path.ends_with(SCORES) || is_archive(&name_of(path));
        entries(&self.0)?.into_iter().filter(is_stale).try_for_each(|path| store::remove(&path))
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn predictions(&self) -> PathBuf {
        self.file(PREDICTIONS)
    }

    pub(super) fn item(&self, id: &str) -> PathBuf {
        self.file(ITEMS).join(id)
    }

    pub(super) fn failure(&self, id: &str) -> PathBuf {
        self.file(FAILURES).join(format!("{id}.json"))
    }
}

fn is_archive(name: &str) -> bool {
    name.starts_with(SUBMISSION) && name.ends_with(".zip")
}

fn is_part_of_run(name: &str) -> bool {
    // The last two begin the names of our unfinished files, and of a spreadsheet's locks.
    [HEADER, ITEMS, PREDICTIONS, FAILURES, LEDGER, SCORES, SUMMARY].contains(&name)
        || [crate::report::PAGE, crate::report::COMPARISON].contains(&name)
        || is_archive(name)
        || name.starts_with(['.', '~'])
}

fn differences(name: &str, recorded: &Value, wanted: &Value) -> Vec<String> {
    let (Some(old), Some(new)) = (recorded.as_object(), wanted.as_object()) else {
        let name = name.trim_start_matches(".settings").trim_start_matches('.');
        return Vec::from_iter(
            (recorded != wanted).then(|| format!("{name} was {recorded} and is now {wanted}")),
        );
    };
    let keys = new.keys().chain(old.keys().filter(|key| !new.contains_key(*key)));
    keys.flat_map(|key| differences(&format!("{name}.{key}"), &recorded[key], &wanted[key])).collect()
}
