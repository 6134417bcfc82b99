//! A task of the Perception Test as a run's source: one official file of predictions, and its scores.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::folder::SCORES;
use super::item::Answer;
use super::{Conclusion, Entry, Request, RunFolder, Source, digest};
use crate::datasets::json;
use crate::datasets::perception::{Agenda, Asked, Classes, Task};
use crate::datasets::segmentation::names::{Ids, portable};
use crate::progress::Progress;
use crate::store::FileContext;
use crate::{Error, Result, store};

pub struct Challenge {
    task: Task,
    root: PathBuf,
    agenda: Agenda,
    entries: Vec<Entry>,
}

impl Challenge {
    pub fn open(task: Task, root: &Path, split: Option<&str>, classes: Option<Classes>) -> Result<Self> {
        let (agenda, mut ids) = (task.agenda(root, split, classes)?, Ids::default());
        let entry = |Asked { video, ids: numbers, request, job }: &Asked| {
            let question = matches!(request, Request::Ask(_)).then(|| format!("_{}", numbers[0]));
            let id = ids.claim(&(portable(video) + &question.unwrap_or_default()));
            Entry { id, video: video.clone(), request: request.clone(), job: job.clone() }
        };
        Ok(Self { entries: agenda.asked.iter().map(entry).collect(), task, root: root.to_owned(), agenda })
    }

    /// Refuses a dataset without any videos, on which every item would fail.
    pub fn with_videos(self) -> Result<Self> {
        if self.entries.iter().any(|entry| entry.job.video.exists()) {
            return Ok(self);
        }
        Err(Error::in_file(&self.entries[0].job.video, "is missing, as are all the other videos"))
    }

    fn predictions(&self, folder: &RunFolder) -> PathBuf {
        folder.predictions().join(self.task.results_name(&self.agenda.split))
    }

    /// Writes the predictions of the finished items, holding one video's at a time. The caller has the lock.
    fn gather(&self, folder: &RunFolder) -> Result<PathBuf> {
        let (path, items) =
            (self.predictions(folder), Vec::from_iter(self.agenda.asked.iter().zip(&self.entries)));
        let (draft, mut separator) = (store::beside(&path, "building"), "");
        let mut file =
            fs::create_dir_all(folder.predictions()).and_then(|()| File::create(&draft)).writing(&path)?;
        let mut write = |text: &str| file.write_all(text.as_bytes()).writing(&path);
        write("{")?;
        for items in items.chunk_by(|a, b| a.0.video == b.0.video) {
            let results = items.iter().map(|&(asked, entry)| (asked, folder.item(&entry.id)));
            let finished = results.filter(|(_, results)| Answer::decided(results).is_some());
            let finished =
                finished.map(|(asked, results)| Ok((asked, json::read(&results.join("result.json"))?)));
            let finished: Vec<_> = finished.collect::<Result<_>>()?;
            if !finished.is_empty() {
                write(&format!(
                    "{separator}\n{}:{}",
                    json!(items[0].0.video),
                    self.task.prediction(&finished)
                ))?;
                separator = ",";
            }
        }
        write("\n}\n")?;
        store::install(&draft, &path).map(|()| path)
    }

    /// Brings the predictions up to date if `folder` is a run of this data that has not been concluded.
    pub(super) fn complete(task: Task, root: &Path, folder: &RunFolder, progress: &Progress) -> Result<()> {
        let header = folder.header()?;
        let classes = serde_json::from_value(header["classes"].clone()).ok();
        let Ok(challenge) = Self::open(task, root, header["splits"][0].as_str(), classes) else {
            return Ok(());
        };
        let is_concluded = folder.file(SCORES).exists() && challenge.predictions(folder).exists();
        if !is_concluded && challenge.is_run_in(&header) {
            let _lock = folder.lock(progress)?;
            challenge.gather(folder)?;
        }
        Ok(())
    }
}

impl Source for Challenge {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn identity(&self) -> Value {
        let asked = self
            .agenda
            .asked
            .iter()
            .map(|asked| json!([asked.video, asked.ids, asked.request, asked.job.to_s]));
        let (dataset, Agenda { split, classes, .. }) = (self.task.dataset, &self.agenda);
        let mut identity =
            json!({ "dataset": dataset.name(), "splits": [split], "sentences": digest(asked) });
        if dataset.is_localisation() {
            identity["classes"] = json!(classes);
        }
        identity
    }

    fn notices(&self) -> Vec<String> {
        Vec::from_iter((!self.agenda.has_truth).then(|| super::without_truth(&self.agenda.split)))
    }

    fn conclude(&self, folder: &RunFolder, progress: &Progress) -> Result<Conclusion> {
        let notes = vec![format!("Submission: {}", self.gather(folder)?.display())];
        let score =
            || super::record_scores(self.task.dataset, &self.root, folder, &self.agenda.split, progress);
        Ok(Conclusion { scores: self.agenda.has_truth.then(score).transpose()?, notes })
    }
}
