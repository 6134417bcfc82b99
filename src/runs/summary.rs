//! `summary.csv`: a list's rows with their results, and any columns that the user has added to it.

use std::collections::HashMap;

use super::folder::{ITEMS, SUMMARY};
use super::item::ItemResult;
use super::source::State;
use super::{RunFolder, list};
use crate::datasets::sheet::{self, Sheet, guarded};
use crate::report::without_folders;
use crate::{Result, store};

/// New columns go last, for programs that count them.
const RESULT_COLUMNS: [&str; 8] = [
    "result_status",
    "result_objects",
    "result_folder",
    "result_notes",
    "result_answer",
    "result_confidence",
    "result_close_call",
    "result_corrected",
];

fn result_cells(id: &str, state: &State) -> [String; 8] {
    match state {
        State::Finished(answer) => {
            let stopped = answer.stopped.iter().map(|reason| format!("stopped: {reason}"));
            let notes: Vec<_> = stopped.chain(answer.warnings.iter().cloned()).collect();
            let spans = answer
                .segments
                .iter()
                .map(|at| format!("{}: {:.1} to {:.1} s", at.label, at.start_s, at.end_s));
            let yes_or_no = |is_so: bool| if is_so { "yes" } else { "no" }.to_owned();
            [
                answer.status.to_string(),
                answer.objects.len().to_string(),
                format!("{ITEMS}/{id}"),
                without_folders(&notes.join(". ")),
                answer.answer.clone().unwrap_or_else(|| spans.collect::<Vec<_>>().join(" | ")),
                // A percentage needs no decimal mark, which spreadsheets read by their locale.
                answer.confidence.map(|share| format!("{:.0}%", 100.0 * share)).unwrap_or_default(),
                yes_or_no(answer.close_call),
                yes_or_no(answer.is_corrected()),
            ]
        }
        State::Failed(cause) => {
            ["failed", "", "", &without_folders(cause), "", "", "", ""].map(str::to_owned)
        }
        State::Pending => ["pending", "", "", "", "", "", "", ""].map(str::to_owned),
    }
}

fn position(sheet: &Sheet, name: &str) -> Option<usize> {
    sheet.header.iter().rposition(|column| guarded(column).eq_ignore_ascii_case(&guarded(name)))
}

/// What each row asks, and how many rows have asked that before it.
fn row_keys(sheet: &Sheet) -> Vec<([Option<String>; 4], usize)> {
    let (columns, mut seen) = (list::COLUMNS.map(|name| position(sheet, name)), HashMap::new());
    let key = |(_, cells): &(u64, Vec<String>)| {
        let asked = columns.map(|at| Some(guarded(&cells[at?])).filter(|cell| !cell.is_empty()));
        (asked.clone(), *seen.entry(asked).and_modify(|count| *count += 1).or_insert(0))
    };
    sheet.rows.iter().map(key).collect()
}

/// Gives `new` the columns that only `old` has, as far as they say something about its rows.
/// Tells whether all that the user added to `old` is now in `new`.
fn carry_columns(old: &Sheet, new: &mut Sheet) -> bool {
    let last_result =
        RESULT_COLUMNS.iter().filter_map(|name| position(old, name)).max().unwrap_or(usize::MAX);
    let is_new = |column: usize| position(new, &old.header[column]).is_none();
    let added =
        Vec::from_iter((0..old.header.len()).filter(|&column| is_new(column) || column > last_result));

    let (old_keys, new_keys) = (row_keys(old), row_keys(new));
    let old_rows: HashMap<_, _> = old_keys.iter().zip(&old.rows).collect();
    let matches = Vec::from_iter(new_keys.iter().map(|key| old_rows.get(key).map(|row| &row.1)));
    let is_carried =
        |&column: &usize| is_new(column) && matches.iter().flatten().any(|cells| !cells[column].is_empty());
    for column in Vec::from_iter(added.iter().copied().filter(is_carried)) {
        new.header.push(old.header[column].clone());
        for ((_, cells), old) in new.rows.iter_mut().zip(&matches) {
            cells.push(old.map(|old| old[column].clone()).unwrap_or_default());
        }
    }

    let new_rows: HashMap<_, _> = new_keys.iter().zip(&new.rows).collect();
    old_keys.iter().zip(&old.rows).all(|(key, (_, cells))| {
        let mut notes = added.iter().map(|&column| &cells[column]).filter(|note| !note.is_empty());
        notes.all(|note| new_rows.get(key).is_some_and(|(_, cells)| cells.contains(note)))
    })
}

fn read(folder: &RunFolder) -> Result<Sheet> {
    Ok(Sheet::read(&folder.file(SUMMARY), [RESULT_COLUMNS[0]])?.0)
}

fn save(folder: &RunFolder, sheet: Sheet) -> Result<String> {
    let rows = Vec::from_iter([sheet.header].into_iter().chain(sheet.rows.into_iter().map(|row| row.1)));
    // Without the byte order mark, Excel reads UTF-8 as a legacy encoding.
    let (path, text) = (folder.file(SUMMARY), format!("\u{feff}{}", sheet::write(&rows, sheet.separator)));
    folder.rewrite(std::slice::from_ref(&path), || store::write_atomic(&path, text))?;
    Ok(format!("Summary: {}", path.display()))
}

/// Writes the `list` with each row's id and state, and gives a line about it.
pub fn write<'a>(
    folder: &RunFolder,
    list: &Sheet,
    states: impl Iterator<Item = (&'a str, &'a State)>,
) -> Result<String> {
    let mut sheet = list.clone();
    sheet.header.extend(RESULT_COLUMNS.map(str::to_owned));
    sheet.rows.iter_mut().zip(states).for_each(|(row, (id, state))| row.1.extend(result_cells(id, state)));
    // One that cannot be read is not as the run wrote it, and so is kept whole.
    if let Ok(old) = read(folder)
        && !carry_columns(&old, &mut sheet)
    {
        // Notes that were carried along before pass for the run's own writing, of which no copy is made.
        folder.set_aside(&folder.file(SUMMARY))?;
    }
    save(folder, sheet)
}

/// Gives the item `id` its new `answer` in the summary, if there is one. The list need not be at hand.
pub fn update(folder: &RunFolder, id: &str, answer: ItemResult) -> Result<Option<String>> {
    let path = folder.file(SUMMARY);
    if !path.exists() {
        return Ok(None);
    }
    let mut sheet = read(folder)?;
    let before = sheet.rows.clone();
    let (columns, new) = (
        RESULT_COLUMNS.map(|name| position(&sheet, name)),
        result_cells(id, &State::Finished(answer.into())),
    );
    let ([_, _, place, notes, ..], entries) = (columns, list::entries(&path, &sheet).unwrap_or_default());
    for (row, (_, cells)) in sheet.rows.iter_mut().enumerate() {
        // An undecided item's row names no folder.
        let was_undecided = notes.is_some_and(|at| cells[at].starts_with("undecided"))
            && entries.get(row).is_some_and(|entry| entry.id == id);
        if was_undecided || place.is_some_and(|at| cells[at] == new[2]) {
            columns.iter().zip(&new).for_each(|(at, new)| at.iter().for_each(|&at| cells[at] = new.clone()));
        }
    }
    // Saving it unchanged would make the user's edits pass for the run's own.
    (sheet.rows != before).then(|| save(folder, sheet)).transpose()
}
