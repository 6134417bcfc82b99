//! The four benchmarks in which a sentence refers to masks.

mod avs;
mod davis;
mod expected;
mod expressions;
mod layout;
mod mevis;
pub mod names;
mod picture;
mod score;
mod score_avs;
mod score_davis;
mod score_expressions;
mod write;
mod youtube_vos;

use std::path::{Path, PathBuf};

pub(super) use score::score;

use super::{Dataset, splits};
use crate::{Error, Result};

/// The second version's frames, as they are downloaded.
const FRAMES_ARCHIVE: &str = "JPEGImages.tar";

/// One split of a benchmark.
#[derive(Clone, Debug)]
pub struct Split {
    pub dataset: Dataset,
    pub name: String,
    pub version: &'static str,
    pub has_truth: bool,
    /// In the annotations' order.
    pub items: Vec<Item>,
    /// The file that lists the items.
    source: PathBuf,
    /// The file or folder of true masks.
    truth: PathBuf,
}

/// One sentence about one video.
#[derive(Clone, Debug)]
pub struct Item {
    /// Unique among the splits that are opened together, and safe as one folder's name.
    pub id: String,
    /// Safe as one folder's name.
    pub video_id: String,
    pub frames_folder: PathBuf,
    /// The frames that need a mask, in order. The folder may hold others too.
    pub frame_stems: Vec<String>,
    pub audio: Option<PathBuf>,
    /// The rate of `frame_stems`, where the dataset states one.
    pub fps: Option<f64>,
    pub text: String,
    /// The folder of its masks among the predictions, with `/` between checked names.
    pub prediction: String,
    /// The ids of the true masks or objects that it refers to, where the split tells.
    targets: Option<Vec<u64>>,
}

impl Split {
    /// Whether the benchmark promises that each sentence has a target. Ref-AVS does not: a method must
    /// treat all its splits alike, and one of them has none.
    pub fn targets_are_present(&self) -> bool {
        let has_no_target = |item: &Item| item.targets.as_ref().is_some_and(Vec::is_empty);
        self.dataset != Dataset::RefAvs && self.version != "v2" && !self.items.iter().any(has_no_target)
    }

    /// The archive of its frames, if that lies beside its expressions.
    pub fn frames_archive(&self) -> Option<PathBuf> {
        Some(self.source.with_file_name(FRAMES_ARCHIVE)).filter(|path| path.is_file())
    }
}

/// `root` itself if `is_split` holds for it, else those of its folders for which it does; with their names.
fn split_folders(root: &Path, is_split: impl Fn(&Path) -> bool) -> Result<Vec<(String, PathBuf)>> {
    if is_split(root) {
        return Ok(vec![(splits::name_of(&with_name(root)?), root.to_owned())]);
    }
    let folders = splits::entries(root)?.into_iter().filter(|folder| is_split(folder));
    Ok(folders.map(|folder| (splits::name_of(&folder), folder)).collect())
}

/// The folder that [`split_folders`] gave the name `name`.
fn split_folder(root: &Path, name: &str, is_split: impl Fn(&Path) -> bool) -> PathBuf {
    if is_split(root) { root.to_owned() } else { root.join(name) }
}

/// A path to `folder` that ends in its name and has a parent, as `.` does not.
fn with_name(folder: &Path) -> Result<PathBuf> {
    let path = if folder.file_name().is_some() { std::path::absolute(folder) } else { folder.canonicalize() };
    path.map_err(|cause| Error::in_file(folder, cause))
}
