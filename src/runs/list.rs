//! A user's own table of videos and sentences, questions or events as a run's source.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::source::{ItemStatus, State};
use super::{Entry, Request, RunFolder, Source, summary};
use crate::datasets::segmentation::names::{Ids, portable};
use crate::datasets::sheet::Sheet;
use crate::tasks::Job;
use crate::{Error, Question, Result, Sense, store};

/// The columns that say what a row asks. The first two are needed.
pub(super) const COLUMNS: [&str; 4] = ["video", "text", "task", "options"];

pub struct List {
    path: PathBuf,
    sheet: Sheet,
    entries: Vec<Entry>,
}

impl List {
    /// What stands for a list where a dataset's name is expected.
    pub const NAME: &str = "list";

    pub fn read(path: &Path) -> Result<Self> {
        let (sheet, [video, text]) = Sheet::read(path, ["video", "text"])?;
        let task = sheet.column(path, "task")?;
        // Words that spill into one of these two show as an unknown task or a missing video.
        let prose = [text].into_iter().chain(sheet.column(path, "options")?);
        prose
            .filter(|column| ![Some(video), task].contains(&Some(column + 1)))
            .try_for_each(|column| sheet.check_whole(path, column))?;
        let entries = entries(path, &sheet)?;
        if entries.is_empty() {
            return Err(Error::in_file(path, "has no rows below its header"));
        }
        Ok(Self { path: path.to_owned(), sheet, entries })
    }
}

/// One for each row of the `sheet` at `path`.
pub(super) fn entries(path: &Path, sheet: &Sheet) -> Result<Vec<Entry>> {
    let [video, text, task, options] = COLUMNS.map(|name| sheet.column(path, name));
    let (columns, mut ids, mut entries) = ([video?, text?, task?, options?], Ids::default(), Vec::new());
    for (line, cells) in &sheet.rows {
        let fault = |cause: &str| Err(Error::in_file(path, format!("line {line} {cause}")));
        let [video, text, task, options] = columns.map(|column| column.map_or("", |column| &cells[column]));
        // Pasted sentences bring line breaks and no-break spaces.
        let (text, options) = (&text.split_whitespace().collect::<Vec<_>>().join(" "), parts(options));
        let request = match task.to_lowercase().as_str() {
            _ if video.is_empty() => return fault("names no video"),
            _ if text.is_empty() => return fault("has no text"),
            "" if options.is_empty() => Request::Segment(text.clone()),
            "segment" => Request::Segment(text.clone()),
            "" | "ask" if options.len() == 1 => return fault("has one option; put | between two or more"),
            "" | "ask" => Request::Ask(Question { options, ..Question::new(text) }),
            "locate" => Request::Locate { names: parts(text), sense: Sense::Auto },
            task => {
                let advice =
                    "write segment, ask or locate, and put quotes around a cell that holds the separator";
                return fault(&format!("has the unknown task {task:?}; {advice}"));
            }
        };
        let (id, job) = (ids.claim(&id_of(video, text, &request)), Job::new(beside(path, video), ""));
        entries.push(Entry { id, video: video.to_owned(), request, job });
    }
    Ok(entries)
}

/// The options or names in one cell.
fn parts(cell: &str) -> Vec<String> {
    cell.split('|').map(str::trim).filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

/// The file that a list's `cell` names. A list from Windows has backslashes between folders.
fn beside(list: &Path, cell: &str) -> PathBuf {
    let folder = list.parent().unwrap_or(list);
    Some(folder.join(cell))
        .filter(|path| path.exists())
        .unwrap_or_else(|| folder.join(cell.replace('\\', "/")))
}

/// Follows from the row's content, so that rows can be edited, added and sorted between runs.
fn id_of(video: &str, text: &str, request: &Request) -> String {
    let name = Path::new(video).file_stem().unwrap_or_default().to_string_lossy();
    let digest = store::sha256_hex(json!([video, request]).to_string().as_bytes());
    portable(&format!("{name:.30}_{text:.40}_{digest:.10}"))
}

impl Source for List {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn identity(&self) -> Value {
        json!({ "dataset": Self::NAME })
    }

    fn list_path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn summarise(&self, folder: &RunFolder, statuses: &[ItemStatus]) -> Result<Vec<String>> {
        let states = statuses.iter().map(|status| &status.state).chain(std::iter::repeat(&State::Pending));
        Ok(vec![summary::write(
            folder,
            &self.sheet,
            self.entries.iter().map(|entry| &*entry.id).zip(states),
        )?])
    }
}
