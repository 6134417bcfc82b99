//! A segmentation benchmark as a run's source: predictions in its layout, an archive and scores.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::item::ItemResult;
use super::score::record_scores;
use super::source::{digest, without_truth};
use super::{Conclusion, Entry, Request, RunFolder, Source};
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
        if let Some(archive) = self.splits.iter().find_map(Split::frames_archive) {
            return Err(Error::in_file(&archive, "has not been unpacked; run tar -xf on it in its folder"));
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
        folder.archive(&split.name, self.splits.len())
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
            let write = || split.archive(&folder.predictions(), &path);
            Ok(match folder.rewrite(std::slice::from_ref(&path), write)? {
                0 => format!("Submission: {}", path.display()),
                absent => format!("Submission, which lacks {absent} masks: {}", path.display()),
            })
        };
        self.splits.iter().map(pack).collect()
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

    fn root(&self) -> Option<&Path> {
        Some(&self.root)
    }

    fn targets_are_present(&self) -> bool {
        self.splits.iter().all(Split::targets_are_present)
    }

    fn notices(&self) -> Vec<String> {
        self.splits.iter().filter(|split| !split.has_truth).map(|split| without_truth(&split.name)).collect()
    }

    fn deliver(&self, folder: &RunFolder, entry: usize) -> Result<()> {
        let (split, item) = self.item(entry);
        let results = folder.item(&item.id);
        let masks = ItemResult::read(&results)?.masks(&results)?;
        // Ref-DAVIS's files are shared, and are written when their video is closed.
        let own = (self.dataset != Dataset::RefDavis17).then(|| split.files(&folder.predictions(), item));
        let write = || split.write_prediction(&folder.predictions(), item, masks.into_iter().map(Ok));
        folder.rewrite(&own.unwrap_or_default(), write)
    }

    fn withdraw(&self, folder: &RunFolder, entry: usize) -> Result<()> {
        let (split, item) = self.item(entry);
        folder.discard(&split.files(&folder.predictions(), item))
    }

    fn is_delivered(&self, folder: &RunFolder, entry: usize) -> bool {
        let (split, item) = self.item(entry);
        split.has_prediction(&folder.predictions(), item)
    }

    fn close_video(&self, folder: &RunFolder, video: &str) -> Result<()> {
        if self.dataset != Dataset::RefDavis17 {
            return Ok(());
        }
        let masks_of = |item: &Item| {
            let results = folder.item(&item.id);
            let answer = (item.video_id == video).then(|| ItemResult::decided(&results)).flatten();
            answer.map(|answer| answer.masks(&results)).transpose()
        };
        let predictions = folder.predictions();
        self.splits.iter().try_for_each(|split| {
            let is_written = |item: &&Item| {
                item.video_id == video && ItemResult::decided(&folder.item(&item.id)).is_some()
            };
            let files =
                split.items.iter().filter(is_written).flat_map(|item| split.files(&predictions, item));
            let files = Vec::from_iter(BTreeSet::from_iter(files));
            folder.rewrite(&files, || split.assemble(&predictions, masks_of))
        })
    }

    fn gather(&self, folder: &RunFolder, has_ended: bool, progress: &Progress) -> Result<Vec<String>> {
        if has_ended { self.pack(folder, progress) } else { Ok(Vec::new()) }
    }

    fn is_concluded(&self, folder: &RunFolder) -> bool {
        self.splits.iter().all(|split| self.archive(folder, split).exists())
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
