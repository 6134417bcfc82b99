//! Writing predictions in each benchmark's layout, and packing them for submission.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use rayon::prelude::*;
use zip::write::SimpleFileOptions;

use super::picture::Picture;
use super::{Item, Split, avs, davis};
use crate::datasets::Dataset;
use crate::geometry::Mask;
use crate::metrics::ref_avs;
use crate::{Error, Result, store};

impl Split {
    /// Writes the files that are `item`'s alone, from one mask for each of its `frame_stems`.
    /// Ref-DAVIS has none: its files come from [`Split::assemble`].
    pub fn write_prediction(
        &self,
        predictions: &Path,
        item: &Item,
        mut masks: impl Iterator<Item = Result<Mask>>,
    ) -> Result<()> {
        if self.dataset == Dataset::RefDavis17 {
            return Ok(());
        }
        let (folder, names) = (predictions.join(&item.prediction), self.mask_names(item));
        // The last file goes first and comes back last, so that an unfinished item is never complete.
        names.last().map_or(Ok(()), |last| remove(&folder.join(last)))?;
        for (index, name) in names.iter().enumerate() {
            let mask = masks.next().ok_or_else(|| miscounted(item))??;
            if index + 1 == names.len() && masks.next().transpose()?.is_some() {
                return Err(miscounted(item));
            }
            let mask = if self.dataset == Dataset::RefAvs { mask.resized(ref_avs::SIZE) } else { mask };
            let mut picture = Picture::blank(mask.size());
            mask.paint(&mut picture.bytes, u8::MAX);
            replace(&folder, name, &picture.encode(None)?)?;
        }
        Ok(())
    }

    /// Whether [`Split::write_prediction`] has come to its end for `item`.
    pub fn has_prediction(&self, predictions: &Path, item: &Item) -> bool {
        let is_there = |name: &String| predictions.join(&item.prediction).join(name).is_file();
        self.dataset == Dataset::RefDavis17 || self.mask_names(item).last().is_some_and(is_there)
    }

    /// Writes the files that several items share, which only Ref-DAVIS has. `masks_of` gives `None` for an
    /// item that has not finished, which will then score as missing. Files none of whose items have
    /// finished are left alone; no two processes may write one video's files at once.
    pub fn assemble(
        &self,
        predictions: &Path,
        masks_of: impl Fn(&Item) -> Result<Option<Vec<Mask>>>,
    ) -> Result<()> {
        if self.dataset != Dataset::RefDavis17 {
            return Ok(());
        }
        let mut groups = BTreeMap::<&str, Vec<&Item>>::new();
        self.items.iter().for_each(|item| groups.entry(&item.prediction).or_default().push(item));
        for (folder, mut items) in groups {
            if items.len() >= usize::from(u8::MAX) {
                return Err(Error::in_file(
                    &self.source,
                    format!("{folder} has too many objects for a palette"),
                ));
            }
            items.sort_by_key(|item| &item.targets);
            let (mut layers, mut unfinished) = (Vec::new(), Vec::<u64>::new());
            for (index, item) in (1..u8::MAX).zip(&items) {
                match masks_of(item)? {
                    Some(masks) if masks.len() != item.frame_stems.len() => return Err(miscounted(item)),
                    Some(masks) => layers.push((index, masks)),
                    None => unfinished.extend(item.targets.iter().flatten()),
                }
            }
            if !layers.is_empty() {
                write_layers(&predictions.join(folder), &self.mask_names(items[0]), &layers, &unfinished)?;
            }
        }
        Ok(())
    }

    /// Zips this split's predictions for submission, and tells how many of the files due were not there.
    pub fn archive(&self, predictions: &Path, zip_path: &Path) -> Result<usize> {
        let top = if self.dataset == Dataset::RefYoutubeVos { "Annotations/" } else { "" };
        let files: BTreeSet<_> = (self.items.iter())
            .flat_map(|item| {
                self.mask_names(item).into_iter().map(|name| format!("{}/{name}", item.prediction))
            })
            .collect();
        let write = || -> anyhow::Result<usize> {
            let temporary = store::beside(zip_path, "building");
            fs::create_dir_all(temporary.with_file_name(""))?;
            let mut zip = zip::ZipWriter::new(BufWriter::new(fs::File::create(&temporary)?));
            let mut absent = 0;
            for file in &files {
                let path = predictions.join(file);
                if !path.is_file() {
                    absent += 1;
                    continue;
                }
                zip.start_file(format!("{top}{file}"), SimpleFileOptions::default())?;
                zip.write_all(&fs::read(&path).with_context(|| path.display().to_string())?)?;
            }
            zip.finish()?.flush()?;
            store::install(&temporary, zip_path)?;
            Ok(absent)
        };
        Ok(write().with_context(|| format!("cannot write {}", zip_path.display()))?)
    }

    /// The pictures that hold `item`'s masks.
    pub fn files(&self, predictions: &Path, item: &Item) -> Vec<PathBuf> {
        self.mask_names(item).iter().map(|name| predictions.join(&item.prediction).join(name)).collect()
    }

    /// The names of the files in `item`'s prediction folder, in frame order.
    pub(super) fn mask_names(&self, item: &Item) -> Vec<String> {
        match self.dataset {
            Dataset::RefAvs => (0..item.frame_stems.len()).map(avs::mask_name).collect(),
            _ => item.frame_stems.iter().map(|stem| format!("{stem}.png")).collect(),
        }
    }
}

/// One indexed picture a frame, in which the lowest index wins an overlap.
fn write_layers(
    folder: &Path,
    names: &[String],
    layers: &[(u8, Vec<Mask>)],
    unfinished: &[u64],
) -> Result<()> {
    if !unfinished.is_empty() {
        replace(folder, davis::UNFINISHED, serde_json::json!(unfinished).to_string().as_bytes())?;
    }
    let palette = davis_palette();
    names.par_iter().enumerate().try_for_each(|(frame, name)| {
        let mut picture = Picture::blank(layers[0].1[frame].size());
        for (index, masks) in layers.iter().rev() {
            if masks[frame].size() != picture.size {
                return Err(Error::failed(format!(
                    "{}: the masks differ in size",
                    folder.join(name).display()
                )));
            }
            masks[frame].paint(&mut picture.bytes, *index);
        }
        replace(folder, name, &picture.encode(Some(&palette))?)
    })?;
    if unfinished.is_empty() { remove(&folder.join(davis::UNFINISHED)) } else { Ok(()) }
}

/// An index's bits are dealt to red, green and blue in turn, from each colour's highest bit down.
fn davis_palette() -> Vec<u8> {
    let level = |index: u32, colour: u32| {
        (0..3).map(|bit| (index >> (3 * bit + colour) & 1) << (7 - bit)).sum::<u32>()
    };
    (0..256).flat_map(|index| [0, 1, 2].map(|colour| level(index, colour) as u8)).collect()
}

fn miscounted(item: &Item) -> Error {
    Error::failed(format!(
        "{} needs exactly one mask for each of its {} frames",
        item.id,
        item.frame_stems.len()
    ))
}

/// The temporary name is fixed, so that repeating a killed write leaves nothing of it behind.
fn replace(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    let (temporary, path) = (folder.join(format!(".{name}.partial")), folder.join(name));
    let written = fs::create_dir_all(folder)
        .and_then(|()| fs::write(&temporary, bytes))
        .and_then(|()| fs::rename(&temporary, &path));
    Ok(written.with_context(|| format!("cannot write {}", path.display()))?)
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        removed => Ok(removed.with_context(|| format!("cannot remove {}", path.display()))?),
    }
}
