//! A run's results, read back for export.

use std::path::Path;

use super::RunFolder;
use super::folder::ITEMS;
use super::item::ItemResult;
use crate::progress::Progress;
use crate::store::RLE_FILE;
use crate::tasks::Recording;
use crate::{Error, Result};

impl RunFolder {
    /// The items that have masks, with a warning if others do not. Their videos are now under `root`, if
    /// that is given.
    pub fn recordings(
        &self,
        root: Option<&Path>,
        progress: &Progress,
    ) -> Result<(Vec<Recording>, Option<String>)> {
        let (mut recordings, mut left_out) = (Vec::new(), Vec::new());
        for (id, (folder, _)) in self.review()?.items {
            progress.check()?;
            if ItemResult::decided(&folder).is_some() && folder.join(RLE_FILE).exists() {
                recordings.push(Recording::read(&folder, None)?.under(root).without_steps());
            } else {
                left_out.push(id);
            }
        }
        if recordings.is_empty() {
            return Err(Error::in_file(&self.file(ITEMS), "holds no finished item with masks"));
        }
        let warning = left_out.first().map(|id| {
            format!(
                "items that are unfinished or have no masks are left out: {}, such as {id}",
                left_out.len()
            )
        });
        Ok((recordings, warning))
    }
}
