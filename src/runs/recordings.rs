//! A run's results, read back for export.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::folder::{ITEMS, SUMMARY};
use super::item::ItemResult;
use super::{List, RunFolder, Source, list};
use crate::datasets::sheet::Sheet;
use crate::progress::Progress;
use crate::report::RunItem;
use crate::store::RLE_FILE;
use crate::tasks::{Recording, listing};
use crate::{Error, Result};

/// Which items of a run to take. Each field is the flag of its name.
pub struct Selection<'a> {
    pub root: Option<&'a Path>,
    pub with_absent: bool,
    pub with_close_calls: bool,
}

#[derive(Default)]
pub struct Selected {
    pub recordings: Vec<Recording>,
    /// The ids of the other items, by the reason.
    pub left_out: BTreeMap<&'static str, Vec<String>>,
    /// The ids of the items that are taken although their task was stopped.
    pub stopped: Vec<String>,
}

impl Selected {
    /// A line for each reason to leave items out, and one about those that may be incomplete.
    pub fn warnings(&self) -> Vec<String> {
        let left_out =
            self.left_out.iter().filter_map(|(why, ids)| listing(&format!("left out as {why}"), ids));
        left_out.chain(listing("stopped early, so objects may be missing", &self.stopped)).collect()
    }
}

impl RunFolder {
    /// The ids of the rows that a list had when it was last run, and still has. The folders of deleted rows stay in `items/`.
    fn listed_ids(&self) -> Result<Option<HashSet<String>>> {
        let path = self.file(SUMMARY);
        if self.header()?["dataset"] != List::NAME || !path.exists() {
            return Ok(None);
        }
        let (sheet, [column]) = Sheet::read(&path, ["result_folder"])?;
        let named = sheet.rows.iter().filter_map(|(_, cells)| cells[column].strip_prefix("items/"));
        // A row that was pending or failed names no folder, though it may have one by now.
        let derived = list::entries(&path, &sheet).unwrap_or_default().into_iter().map(|entry| entry.id);
        let last_run: HashSet<String> = named.map(str::to_owned).chain(derived).collect();
        let list_path = fs::read_to_string(self.list_receipt()).ok().map(PathBuf::from);
        let Some(list_path) = list_path.filter(|path| path.is_file()) else { return Ok(Some(last_run)) };
        let list = List::read(&list_path)?;
        let ids = list.entries().iter().map(|entry| entry.id.clone());
        let kept = HashSet::from_iter(ids.filter(|id| last_run.contains(id)));
        // With no row in common, the file now holds the list of another run.
        Ok(Some(if kept.is_empty() { last_run } else { kept }))
    }

    pub fn recordings(&self, selection: &Selection, progress: &Progress) -> Result<Selected> {
        let listed = self.listed_ids()?;
        let mut selected = Selected::default();
        for (id, RunItem { folder, .. }) in self.review()?.items {
            progress.check()?;
            let reason = if listed.as_ref().is_some_and(|ids| !ids.contains(&id)) {
                "not in the list"
            } else if ItemResult::decided(&folder).is_none() || !folder.join(RLE_FILE).exists() {
                "unfinished or without masks"
            } else {
                let recording =
                    Recording::read(&folder, None)?.under(selection.root).with_painted(progress)?;
                if recording.outcome.objects.is_empty() && !selection.with_absent {
                    "absent (see --with-absent)"
                } else if recording.outcome.is_close_call() && !selection.with_close_calls {
                    "close calls (see --with-close-calls)"
                } else {
                    selected.stopped.extend(recording.outcome.stopped.is_some().then_some(id));
                    selected.recordings.push(recording.without_steps());
                    continue;
                }
            };
            selected.left_out.entry(reason).or_default().push(id);
        }
        if selected.recordings.is_empty() {
            let lines = [vec!["holds no item to export".into()], selected.warnings()].concat();
            return Err(Error::in_file(&self.file(ITEMS), lines.join("; ")));
        }
        Ok(selected)
    }
}
