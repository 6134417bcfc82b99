//! The result that a folder already holds, and whether a new one may take its place.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use serde::Deserialize;

use super::{Job, Outcome, Status};
use crate::store::{self, MANIFEST, Manifest, PARTIAL, RESULT};
use crate::{Error, Result};

/// The part of `result.json` that tells what would be lost.
#[derive(Deserialize)]
pub(super) struct Earlier {
    format: u32,
    task: String,
    status: Status,
    seconds: BTreeMap<String, f64>,
}

impl Earlier {
    pub fn read(folder: &Path) -> Option<Self> {
        let file = BufReader::new(File::open(folder.join(RESULT)).ok()?);
        serde_json::from_reader(file).ok().filter(|it: &Self| it.format > 0 && !it.task.is_empty())
    }

    /// Refuses a job that would discard corrections.
    pub fn check_job(&self, job: &Job) -> Result<()> {
        if job.force || job.keeps_corrections || !self.seconds.contains_key("fix") {
            return Ok(());
        }
        let cause = "holds corrections made with fix; choose another folder, or give --force to discard them";
        Err(Error::in_file(&job.folder, cause))
    }

    /// Fails if an answer would give way to none.
    pub fn check_outcome(&self, job: &Job, outcome: &Outcome) -> Result<()> {
        if job.force || outcome.status != Status::Undecided || self.status == Status::Undecided {
            return Ok(());
        }
        Err(Error::failed(format!(
            "undecided: {}; the earlier result is kept (--force replaces it), and this attempt is in {}",
            outcome.stopped.as_deref().unwrap_or("no answer was given"),
            job.folder.join(PARTIAL).display()
        )))
    }

    /// What referent wrote in the job's folder. If the list of that is lost, the files are known by their
    /// names alone, and none is known to be unchanged.
    pub fn manifest(earlier: Option<&Self>, job: &Job) -> Result<Manifest> {
        let folder = &job.folder;
        let mut manifest = Manifest::read(&folder.join(MANIFEST)).unwrap_or_default();
        if manifest.is_empty() && earlier.is_some() {
            for name in store::result_files(folder)? {
                let stem = name.file_stem().unwrap_or_default().to_string_lossy();
                let is_frame = name.ends_with(format!("masks/{stem}.png")) && stem.parse::<usize>().is_ok();
                if name.parent() == Some(Path::new("")) || is_frame || store::is_sha256(&stem) {
                    manifest.record_unproven(&name);
                }
            }
        }
        job.painted_images.iter().for_each(|name| manifest.record(folder, name));
        Ok(manifest)
    }
}
