//! A segmentation benchmark as a run's source: predictions in its layout, an archive and scores.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::folder::SUBMISSION;
use super::item::Answer;
use super::{
    Conclusion, Counts, Entry, Request, RunFolder, Source, digest, record_scores, standings, without_truth,
};
use crate::datasets::Dataset;
use crate::datasets::segmentation::{Item, Split};
use crate::progress::Progress;
use crate::tasks::Job;
use crate::{Error, Result};

pub struct Benchmark {
    dataset: Dataset,
    root: PathBuf,
    splits: Vec<Split>,
    entries: Vec<Entry>,
}

impl Benchmark {
    pub fn open(dataset: Dataset, root: &Path, split: Option<&str>) -> Result<Self> {
        let splits = Split::open(dataset, root, split)?;
        let mut taken = HashSet::new();
        for split in &splits {
            if let Some(item) = split.items.iter().find(|item| taken.contains(&item.prediction)) {
                let cause = format!("two splits both have {}; run them into two folders", item.prediction);
                return Err(Error::in_file(root, cause));
            }
            taken.extend(split.items.iter().map(|item| &item.prediction));
        }
        let entry = |item: &Item| Entry {
            id: item.id.clone(),
            video: item.video_id.clone(),
            request: Request::Segment(item.text.clone()),
            job: Job {
                audio: item.audio.clone(),
                fps: item.fps,
                stems: Some(item.frame_stems.clone()),
                ..Job::new(&item.frames_folder, "")
            },
        };
        let entries = splits.iter().flat_map(|split| &split.items).map(entry).collect();
        Ok(Self { dataset, root: root.to_owned(), splits, entries })
    }

    /// Refuses a dataset without any frames, on which every item would fail.
    pub fn with_frames(self) -> Result<Self> {
        if self.entries.iter().any(|entry| entry.job.video.is_dir()) {
            return Ok(self);
        }
        Err(Error::in_file(&self.entries[0].job.video, "is missing, as are all the other videos' frames"))
    }

    fn item(&self, mut entry: usize) -> (&Split, &Item) {
        let mut split = 0;
        while entry >= self.splits[split].items.len() {
            entry -= self.splits[split].items.len();
            split += 1;
        }
        (&self.splits[split], &self.splits[split].items[entry])
    }

    fn archive(&self, folder: &RunFolder, split: &Split) -> PathBuf {
        let suffix = if self.splits.len() > 1 { format!("-{}", split.name) } else { String::new() };
        folder.file(&format!("{SUBMISSION}{suffix}.zip"))
    }

    /// Writes the files that span items, and returns a line about each archive.
    fn pack(&self, folder: &RunFolder, progress: &Progress) -> Result<Vec<String>> {
        if self.dataset == Dataset::RefDavis17 {
            for entries in self.entries.chunk_by(|a, b| a.video == b.video) {
                let _lock = folder.lock_video(&entries[0].video, progress)?;
                self.close_video(folder, &entries[0].video)?;
            }
        }
        let pack = |split: &Split| {
            let path = self.archive(folder, split);
            Ok(match split.archive(&folder.predictions(), &path)? {
                0 => format!("Submission: {}", path.display()),
                absent => format!("Submission, which lacks {absent} masks: {}", path.display()),
            })
        };
        self.splits.iter().map(pack).collect()
    }

    /// Packs a run of this data that was killed just short of doing so.
    pub(super) fn complete(
        dataset: Dataset,
        root: &Path,
        folder: &RunFolder,
        progress: &Progress,
    ) -> Result<()> {
        let header = folder.header()?;
        let splits: Vec<String> = serde_json::from_value(header["splits"].clone()).unwrap_or_default();
        let Ok(benchmark) = Self::open(dataset, root, Some(&splits.join(","))) else { return Ok(()) };
        let is_packed = benchmark.splits.iter().all(|split| benchmark.archive(folder, split).exists());
        if is_packed || !benchmark.is_run_in(&header) {
            return Ok(());
        }
        let limit = header["settings"]["limit"].as_u64().map(|limit| limit as usize);
        if Counts::of(&standings(&benchmark, folder, limit)?).pending == 0 {
            let _lock = folder.lock(progress)?;
            benchmark.pack(folder, progress)?.iter().for_each(|note| progress.say(note));
        }
        Ok(())
    }
}

impl Source for Benchmark {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn identity(&self) -> Value {
        let asked = self.entries.iter().map(|entry| json!([entry.id, entry.request, entry.job.stems]));
        let splits: Vec<_> = self.splits.iter().map(|split| &split.name).collect();
        json!({ "dataset": self.dataset.name(), "splits": splits, "sentences": digest(asked) })
    }

    fn notices(&self) -> Vec<String> {
        self.splits.iter().filter(|split| !split.has_truth).map(|split| without_truth(&split.name)).collect()
    }

    fn deliver(&self, folder: &RunFolder, entry: usize) -> Result<()> {
        let (split, item) = self.item(entry);
        let results = folder.item(&item.id);
        let masks = Answer::read(&results)?.masks(&results)?;
        split.write_prediction(&folder.predictions(), item, masks.into_iter().map(Ok))
    }

    fn is_delivered(&self, folder: &RunFolder, entry: usize) -> bool {
        let (split, item) = self.item(entry);
        split.has_prediction(&folder.predictions(), item)
    }

    fn close_video(&self, folder: &RunFolder, video: &str) -> Result<()> {
        let masks_of = |item: &Item| {
            let results = folder.item(&item.id);
            let answer = (item.video_id == video).then(|| Answer::decided(&results)).flatten();
            answer.map(|answer| answer.masks(&results)).transpose()
        };
        self.splits.iter().try_for_each(|split| split.assemble(&folder.predictions(), masks_of))
    }

    fn conclude(&self, folder: &RunFolder, progress: &Progress) -> Result<Conclusion> {
        let mut conclusion = Conclusion { scores: None, notes: self.pack(folder, progress)? };
        let scored: Vec<_> =
            self.splits.iter().filter(|split| split.has_truth).map(|split| &*split.name).collect();
        if !scored.is_empty() {
            conclusion.scores =
                Some(record_scores(self.dataset, &self.root, folder, &scored.join(","), progress)?);
        }
        Ok(conclusion)
    }
}
