//! Bringing what a run made of its items up to date, when they have changed or it was killed first.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::item::{self, Failures, ItemResult};
use super::review::DEPTH;
use super::{
    Benchmark, Challenge, Counts, Key, List, RunFolder, Source, corrections, limited, statuses, summary,
};
use crate::datasets::{Dataset, Task};
use crate::progress::Progress;
use crate::{Result, store};

/// The source of the run in `folder`, if `root` holds its data.
fn source_at(dataset: Dataset, root: &Path, folder: &RunFolder) -> Option<Box<dyn Source>> {
    let header = folder.header().ok()?;
    let splits = serde_json::from_value::<Vec<String>>(header["splits"].clone()).ok()?.join(",");
    let source: Box<dyn Source> = match Task::of(dataset) {
        Some(task) => {
            let classes = serde_json::from_value(header["classes"].clone()).ok();
            Box::new(Challenge::open(task, root, Some(&splits), classes).ok()?)
        }
        None => Box::new(Benchmark::open(dataset, root, Some(&splits)).ok()?),
    };
    source.is_run_in(&header).then_some(source)
}

/// Records what the `changed` items score, while the predictions still lack their first corrections.
fn keep_uncorrected_scores(
    source: &dyn Source,
    folder: &RunFolder,
    changed: &[&str],
    progress: &Progress,
) -> Result<()> {
    let is_due =
        |id: &&&str| corrections::is_corrected(folder, id) && !corrections::receipt(folder, id).exists();
    let due = Vec::from_iter(changed.iter().filter(is_due));
    if due.is_empty() {
        return Ok(());
    }
    let run = folder.review()?;
    let Ok(Some(key)) = Key::find(&run, source.root()) else { return Ok(()) };
    let entries = match &run.scores {
        Value::Null => json!(key.scores_now(&run, progress)?.map(|scores| scores.items)),
        recorded => recorded["items"].clone(),
    };
    for &id in due {
        let named = key.expected.get(id).map_or(&[][..], |expected| &expected.score_ids);
        let is_own = |entry: &&Value| entry["id"] == id || named.iter().any(|name| entry["id"] == *name);
        let own = Vec::from_iter(entries.as_array().into_iter().flatten().filter(is_own));
        store::write_json(&corrections::receipt(folder, id), &own)?;
    }
    Ok(())
}

/// Gives a line about each file that it wrote.
fn update(source: &dyn Source, folder: &RunFolder, progress: &Progress) -> Result<Vec<String>> {
    let limit = folder.header()?["settings"]["limit"].as_u64().map(|limit| limit as usize);
    let entries = limited(source.entries(), limit).iter().enumerate();
    let changed = Vec::from_iter(entries.filter(|(_, entry)| item::has_changed(folder, &entry.id)));
    let has_changed = !changed.is_empty();
    let ids = Vec::from_iter(changed.iter().map(|(_, entry)| entry.id.as_str()));
    keep_uncorrected_scores(source, folder, &ids, progress)?;
    for (position, entry) in changed {
        let _lock = folder.lock_video(&entry.video, progress)?;
        folder.reopen()?;
        Failures::clear_error(folder, &entry.id)?;
        item::deliver(folder, &entry.id, || source.deliver(folder, position))?;
        source.close_video(folder, &entry.video)?;
    }
    let mut notes = Vec::new();
    if has_changed || !source.is_concluded(folder) {
        let _lock = folder.lock(progress)?;
        let has_ended = Counts::of(&statuses(source, folder, limit, None)?).pending == 0;
        notes = match has_ended && has_changed {
            true => source.conclude(folder, progress)?.notes,
            false => source.gather(folder, has_ended, progress)?,
        };
    }
    notes.extend(folder.kept_note());
    Ok(notes)
}

/// Updates `predictions` if it is a run of this data. Anything else is left for scoring to judge.
pub fn complete(dataset: Dataset, root: &Path, predictions: &Path, progress: &Progress) -> Result<()> {
    if let Some(folder) = RunFolder::holding(predictions)
        && let Some(source) = source_at(dataset, root, &folder)
    {
        update(&*source, &folder, progress)?.iter().for_each(|note| progress.say(note));
    }
    Ok(())
}

/// Updates the run that the folder `item` belongs to, if any. Gives a line about each file.
pub fn update_run(item: &Path, progress: &Progress) -> Result<Vec<String>> {
    let Some((folder, id)) = RunFolder::around(item) else { return Ok(Vec::new()) };
    let (header, answer) = (folder.header()?, ItemResult::read(item)?);
    let name = header["dataset"].as_str().unwrap_or_default();
    if name == List::NAME {
        let _lock = folder.lock(progress)?;
        Failures::clear_error(&folder, &id)?;
        let note = item::deliver(&folder, &id, || summary::update(&folder, &id, answer))?;
        return Ok(note.into_iter().chain(folder.kept_note()).collect());
    }
    let (dataset, recorded) = (name.parse()?, fs::read_to_string(folder.root_receipt()).ok());
    let around = answer.video_path().ancestors().skip(1).take(DEPTH).map(Path::to_owned);
    let mut roots = recorded.map(PathBuf::from).into_iter().chain(around);
    match roots.find_map(|root| source_at(dataset, &root, &folder)) {
        Some(source) => update(&*source, &folder, progress),
        None => {
            folder.reopen()?;
            let run = folder.file("");
            let note = format!(
                "warning: the dataset was not found, so the run's predictions lack this fix and it has no \
                 scores or submission until: referent score {name} ROOT {}",
                run.display()
            );
            Ok([note].into_iter().chain(folder.kept_note()).collect())
        }
    }
}
