//! What a run's folder says of one item.

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::RunFolder;
use crate::datasets::json;
use crate::geometry::{Mask, Rle, Size};
use crate::store::RLE_FILE;
use crate::tasks::{Segment, Status};
use crate::trace::{self, Event, Usage};
use crate::{Error, Result, store};

/// What attempts at items have used, failed ones included.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub usage: Usage,
    pub seconds: f64,
}

impl std::iter::Sum for Ledger {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut sum, part| {
            sum.usage += part.usage;
            sum.seconds += part.seconds;
            sum
        })
    }
}

impl Ledger {
    /// What the attempt that has just failed in an item's `folder` used, as far as its trace tells.
    pub(super) fn of_failed(folder: &Path, seconds: f64) -> Self {
        let mut usage = Usage::default();
        for line in trace::read(&folder.join(".partial")).unwrap_or_default() {
            if let Event::ModelCall { usage: call, .. } = line.event {
                usage += call;
            }
        }
        Self { usage, seconds }
    }
}

/// The part of `result.json` that a run needs.
#[derive(Deserialize)]
pub struct ItemResult {
    pub status: Status,
    pub stopped: Option<String>,
    pub warnings: Vec<String>,
    pub objects: Vec<IgnoredAny>,
    pub answer: Option<String>,
    pub confidence: Option<f64>,
    #[serde(default)]
    pub close_call: bool,
    #[serde(default)]
    pub segments: Vec<Segment>,
    video: Extent,
    usage: Usage,
    seconds: Seconds,
}

#[derive(Deserialize)]
struct Extent {
    #[serde(default)]
    path: PathBuf,
    frames: usize,
    width: u32,
    height: u32,
}

#[derive(Deserialize)]
struct Seconds {
    total: f64,
    /// Only a corrected result has this.
    fix: Option<f64>,
}

impl ItemResult {
    pub fn read(folder: &Path) -> Result<Self> {
        json::read(&folder.join("result.json"))
    }

    /// The answer in an item's `folder`, unless the item needs doing again.
    pub fn decided(folder: &Path) -> Option<Self> {
        Self::read(folder).ok().filter(|answer| answer.status != Status::Undecided)
    }

    pub fn is_corrected(&self) -> bool {
        self.seconds.fix.is_some()
    }

    pub fn video_path(&self) -> &Path {
        &self.video.path
    }

    pub fn ledger(&self) -> Ledger {
        Ledger { usage: self.usage, seconds: self.seconds.total }
    }

    /// The union of the objects on each frame.
    pub fn masks(&self, folder: &Path) -> Result<Vec<Mask>> {
        #[derive(Deserialize)]
        struct Line {
            frame: usize,
            rle: Rle,
        }
        let (path, size) = (folder.join(RLE_FILE), Size::new(self.video.width, self.video.height));
        let fault = |cause: &dyn std::fmt::Display| {
            Error::in_file(&path, format!("{cause}; delete its folder to have the item done again"))
        };
        let (mut masks, text) = (vec![Mask::empty(size); self.video.frames], json::read_text(&path)?);
        if text.lines().count() != self.video.frames * self.objects.len() {
            return Err(fault(&"lacks one mask for each object and frame"));
        }
        for line in text.lines() {
            let Line { frame, rle } = serde_json::from_str(line).map_err(|cause| fault(&cause))?;
            let mask = rle.decode().map_err(|cause| fault(&cause))?;
            let all = masks.get_mut(frame).filter(|_| mask.size() == size);
            let all =
                all.ok_or_else(|| fault(&format!("the mask of frame {frame} does not fit the video")))?;
            *all = all.union(&mask);
        }
        Ok(masks)
    }
}

/// Holds the hash of the `result.json` that the item's predictions were made of, and is empty until then.
fn delivery_receipt(folder: &RunFolder, id: &str) -> PathBuf {
    folder.receipt("delivered", id)
}

fn result_hash(folder: &RunFolder, id: &str) -> String {
    store::file_hash(&folder.item(id).join(store::RESULT)).unwrap_or_default()
}

/// Notes that nothing has been made of the item's next result.
pub fn expect_result(folder: &RunFolder, id: &str) -> Result<()> {
    store::write_atomic(&delivery_receipt(folder, id), "")
}

/// Notes which result `write` makes the item's predictions of.
pub fn deliver<T>(folder: &RunFolder, id: &str, write: impl FnOnce() -> Result<T>) -> Result<T> {
    let (hash, written) = (result_hash(folder, id), write()?);
    store::write_atomic(&delivery_receipt(folder, id), hash).map(|()| written)
}

pub fn is_delivered(folder: &RunFolder, id: &str, answer: &ItemResult) -> bool {
    // The first release left no receipts.
    fs::read_to_string(delivery_receipt(folder, id))
        .map_or(!answer.is_corrected(), |hash| hash == result_hash(folder, id))
}

/// Whether something other than the run, such as `fix`, has given the item a result since.
pub fn has_changed(folder: &RunFolder, id: &str) -> bool {
    let was_delivered = || delivery_receipt(folder, id).metadata().is_ok_and(|found| found.len() > 0);
    ItemResult::decided(&folder.item(id)).is_some_and(|answer| {
        !is_delivered(folder, id, &answer) && (answer.is_corrected() || was_delivered())
    })
}

/// An item's attempts that gave no answer.
#[derive(Default, Serialize, Deserialize)]
pub struct Failures {
    /// Why the latest attempt failed; `None` once another has begun.
    pub error: Option<String>,
    pub used: Ledger,
}

impl Failures {
    pub fn read(folder: &RunFolder, id: &str) -> Result<Self> {
        let path = folder.failure(id);
        if path.exists() { json::read(&path) } else { Ok(Self::default()) }
    }

    /// Forgets why the latest attempt failed, and gives what is left.
    pub fn clear_error(folder: &RunFolder, id: &str) -> Result<Self> {
        let mut failures = Self::read(folder, id)?;
        if failures.error.take().is_some() {
            failures.write(folder, id)?;
        }
        Ok(failures)
    }

    pub fn write(&self, folder: &RunFolder, id: &str) -> Result<()> {
        store::write_json(&folder.failure(id), self)
    }
}
