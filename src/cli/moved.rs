//! Remembers where `view` was told that a video has moved to. Pages name no folders, so the commands that they
//! offer have to find it without a flag.

use std::path::{Path, PathBuf};

use crate::{Result, store};

const FILE_NAME: &str = ".referent-moved";

/// `place` is the video of a task's `folder`, or the root of a run's.
pub fn remember(folder: &Path, place: &Path) -> Result<()> {
    store::write_atomic(&folder.join(FILE_NAME), store::resolve(place).to_string_lossy().as_bytes())
}

/// The place that was remembered for `folder`, if it is still there.
pub fn recall(folder: &Path) -> Option<PathBuf> {
    std::fs::read_to_string(folder.join(FILE_NAME)).ok().map(PathBuf::from).filter(|place| place.exists())
}
