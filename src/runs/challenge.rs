//! A task of the Perception Test as a run's source: one official file of predictions, and its scores.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::folder::SCORES;
use super::item::ItemResult;
use super::source::digest;
use super::{Conclusion, Entry, Request, RunFolder, Source};
use crate::datasets::json;
use crate::datasets::perception::{Asked, Classes, MissingCuts, Task, TaskSplit};
use crate::datasets::segmentation::names::{Ids, portable};
use crate::progress::Progress;
use crate::store::FileContext;
use crate::{Error, Result, store};

pub struct Challenge {
    task: Task,
    root: PathBuf,
    agenda: TaskSplit,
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

    /// Refuses a dataset without any videos, on which every item would fail, or one that must be cut and cannot.
    pub fn with_videos(self) -> Result<Self> {
        if let Some(MissingCuts { file, is_needed: true }) = &self.agenda.uncut {
            let cause = format!(
                "has no {file}, without which videos show their answers; put it beside the annotations (it is \
                 a separate download), or a file of that name that holds {{}} if the videos are cut already"
            );
            return Err(Error::in_file(&self.root, cause));
        }
        if self.entries.iter().any(|entry| entry.job.video.exists()) {
            return Ok(self);
        }
        Err(Error::in_file(&self.entries[0].job.video, "is missing, as are all the other videos"))
    }

    fn predictions(&self, folder: &RunFolder) -> PathBuf {
        folder.predictions().join(self.task.results_name(&self.agenda.split))
    }

    /// Writes the predictions of the finished items, holding one video's at a time. The caller has the lock.
    fn write_predictions(&self, folder: &RunFolder) -> Result<PathBuf> {
        let (path, items) =
            (self.predictions(folder), Vec::from_iter(self.agenda.asked.iter().zip(&self.entries)));
        let (draft, mut separator) = (store::beside(&path, "building"), "");
        let mut file =
            fs::create_dir_all(folder.predictions()).and_then(|()| File::create(&draft)).writing(&path)?;
        let mut write = |text: &str| file.write_all(text.as_bytes()).writing(&path);
        write("{")?;
        for items in items.chunk_by(|a, b| a.0.video == b.0.video) {
            let results = items.iter().map(|&(asked, entry)| (asked, folder.item(&entry.id)));
            let finished = results.filter(|(_, results)| ItemResult::decided(results).is_some());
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
        folder.rewrite(std::slice::from_ref(&path), || store::install(&draft, &path))?;
        Ok(path)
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
        let (dataset, TaskSplit { split, classes, .. }) = (self.task.dataset, &self.agenda);
        let mut identity =
            json!({ "dataset": dataset.name(), "splits": [split], "sentences": digest(asked) });
        if dataset.is_localisation() {
            identity["classes"] = json!(classes);
        }
        identity
    }

    fn root(&self) -> Option<&Path> {
        Some(&self.root)
    }

    fn targets_are_present(&self) -> bool {
        self.entries.iter().all(|entry| matches!(&entry.request, Request::Ask(question) if question.ground))
    }

    fn notices(&self) -> Vec<String> {
        let uncut =
            self.agenda.uncut.iter().map(|it| format!("There is no {}, so no video is cut.", it.file));
        uncut
            .chain((!self.agenda.has_truth).then(|| super::source::without_truth(&self.agenda.split)))
            .collect()
    }

    fn gather(&self, folder: &RunFolder, has_ended: bool, _: &Progress) -> Result<Vec<String>> {
        let path = self.write_predictions(folder)?;
        Ok(Vec::from_iter(has_ended.then(|| format!("Submission: {}", path.display()))))
    }

    fn is_concluded(&self, folder: &RunFolder) -> bool {
        folder.file(SCORES).exists() && self.predictions(folder).exists()
    }

    fn conclude(&self, folder: &RunFolder, progress: &Progress) -> Result<Conclusion> {
        let notes = self.gather(folder, true, progress)?;
        let score = || {
            super::score::record_scores(self.task.dataset, &self.root, folder, &self.agenda.split, progress)
        };
        Ok(Conclusion { scores: self.agenda.has_truth.then(score).transpose()?, notes })
    }
}
