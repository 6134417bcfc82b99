//! A run's folder: what is where, and whether it may be used.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;

use serde_json::Value;

use crate::datasets::splits::{entries, name_of};
use crate::datasets::{Dataset, Task, json};
use crate::progress::Progress;
use crate::store::{self, Lock};
use crate::{Error, Result};

pub const FORMAT: u32 = 1;
pub const ITEMS: &str = "items";
pub const LEDGER: &str = "ledger.json";
pub const SCORES: &str = "scores.json";
pub const SUMMARY: &str = "summary.csv";
const HEADER: &str = "run.json";
const PREDICTIONS: &str = "predictions";
const FAILURES: &str = "failures";

pub struct RunFolder {
    path: PathBuf,
    /// How many files and items this process has put under `kept/`.
    pub(super) kept: AtomicUsize,
}

impl RunFolder {
    fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), kept: AtomicUsize::new(0) }
    }

    /// Refuses a `path` that is not new, empty or a run, or that holds the `input`. Writes nothing.
    pub fn at(path: &Path, input: &Path) -> Result<Self> {
        let real = store::resolve(path);
        let listed = fs::read_dir(&real)
            .and_then(|found| found.map(|entry| Ok(name_of(&entry?.path()))).collect::<Result<Vec<_>, _>>());
        let mut names = match listed {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Self::new(path)),
            listed => listed.map_err(|cause| Error::in_file(path, cause))?,
        };
        names.sort();
        // Asked after the listing, because another shard writes the header before anything else.
        let header = Self::new(&real).header().unwrap_or_default();
        let is_run = header["format"].is_u64() && header["dataset"].is_string();
        let lock = name_of(&store::beside(Path::new(HEADER), "lock"));
        if let Some(name) = names.iter().find(|name| !(is_run || store::is_clutter(name) || **name == lock)) {
            let advice = "choose another folder, or give --force to write here";
            return Err(Error::in_file(
                path,
                format!("holds {name:?}, which is not part of a run; {advice}"),
            ));
        }
        Self::anywhere(path, input)
    }

    /// Refuses only a `path` that holds the `input`.
    pub fn anywhere(path: &Path, input: &Path) -> Result<Self> {
        if store::resolve(input).starts_with(store::resolve(path)) {
            return Err(Error::in_file(input, "is inside the output folder; choose another"));
        }
        Ok(Self::new(path))
    }

    /// The run that `path` is, or is the predictions of.
    pub fn holding(path: &Path) -> Option<Self> {
        let parent = path.parent().filter(|_| path.ends_with(PREDICTIONS));
        [path].into_iter().chain(parent).find(|run| run.join(HEADER).is_file()).map(Self::new)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn header(&self) -> Result<Value> {
        json::read(&self.file(HEADER))
    }

    /// Records `header` in a new run, and refuses a run that was made with another.
    pub(super) fn claim(&self, header: &Value, progress: &Progress) -> Result<()> {
        let path = self.file(HEADER);
        fs::create_dir_all(&self.path).map_err(|cause| Error::in_file(&self.path, cause))?;
        if !path.exists() {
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
        Err(Error::in_file(&self.path, cause))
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
        let header = self.header()?;
        let Ok(dataset) = header["dataset"].as_str().unwrap_or_default().parse::<Dataset>() else {
            return Ok(());
        };
        let splits: Vec<String> = serde_json::from_value(header["splits"].clone()).unwrap_or_default();
        let archived = splits.iter().filter(|_| Task::of(dataset).is_none());
        let archives = archived.map(|split| self.archive(split, splits.len()));
        self.discard(&Vec::from_iter(archives.chain([self.file(SCORES)])))
    }

    /// The submission of one of a run's `count` splits.
    pub(super) fn archive(&self, split: &str, count: usize) -> PathBuf {
        self.file(&if count > 1 {
            format!("submission-{}.zip", name_of(Path::new(split)))
        } else {
            "submission.zip".into()
        })
    }

    /// Holds the path at which the run last had its dataset.
    pub(super) fn root_receipt(&self) -> PathBuf {
        self.receipt("root", "")
    }

    /// Holds the path at which the run last had its list.
    pub(super) fn list_receipt(&self) -> PathBuf {
        self.receipt("list", "")
    }

    /// Is there if the item's time was shortened by what an earlier command left in the cache.
    pub(super) fn cached_receipt(&self, id: &str) -> PathBuf {
        self.receipt("cached", id)
    }

    /// Of every item that was begun, in order.
    pub(super) fn item_ids(&self) -> Vec<String> {
        let names =
            |folder: &str| entries(&self.file(folder)).unwrap_or_default().into_iter().map(|at| name_of(&at));
        let failed = names(FAILURES).filter_map(|name| name.strip_suffix(".json").map(str::to_owned));
        let ids = names(ITEMS).filter(|id| self.item(id).is_dir()).chain(failed);
        Vec::from_iter(BTreeSet::from_iter(ids.filter(|id| !store::is_clutter(id))))
    }

    pub(super) fn write_json(&self, name: &str, value: &impl serde::Serialize) -> Result<()> {
        self.rewrite(&[self.file(name)], || store::write_json(&self.file(name), value))
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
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
