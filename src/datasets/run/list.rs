//! A user's own table of videos and sentences, questions or events as a run's source, and its summary.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::folder::{ITEMS, SUMMARY};
use super::item::{Standing, State};
use super::{Entry, Request, RunFolder, Source};
use crate::datasets::segmentation::names::{Ids, portable};
use crate::datasets::sheet::{self, Sheet};
use crate::tasks::Job;
use crate::{Error, Question, Result, Sense, store};

const ADDED_COLUMNS: [&str; 5] =
    ["result_status", "result_objects", "result_folder", "result_notes", "result_answer"];

pub struct List {
    sheet: Sheet,
    entries: Vec<Entry>,
}

impl List {
    /// What stands for a list where a dataset's name is expected.
    pub const NAME: &str = "list";

    pub fn read(path: &Path) -> Result<Self> {
        let (sheet, [video, text]) = Sheet::read(path, ["video", "text"])?;
        let (task, mut ids, mut entries) = (sheet.column(path, "task")?, Ids::default(), Vec::new());
        let options = sheet.column(path, "options")?;
        for (line, cells) in &sheet.rows {
            let fault = |cause: &str| Err(Error::in_file(path, format!("line {line} {cause}")));
            // Pasted sentences bring line breaks and no-break spaces.
            let (video, text) =
                (&cells[video], &cells[text].split_whitespace().collect::<Vec<_>>().join(" "));
            let request = match task.map_or(String::new(), |task| cells[task].to_lowercase()).as_str() {
                _ if video.is_empty() => return fault("names no video"),
                _ if text.is_empty() => return fault("has no text"),
                "" | "segment" => Request::Segment(text.clone()),
                "ask" => match options.map_or(Vec::new(), |options| parts(&cells[options])) {
                    options if options.len() == 1 => {
                        return fault("has one option; put | between two or more");
                    }
                    options => Request::Ask(Question { options, ..Question::new(text) }),
                },
                "locate" => Request::Locate { names: parts(text), sense: Sense::Auto },
                task => {
                    return fault(&format!("has the unknown task {task:?}; write segment, ask or locate"));
                }
            };
            let (id, job) = (ids.claim(&id_of(video, text, &request)), Job::new(beside(path, video), ""));
            entries.push(Entry { id, video: video.clone(), request, job });
        }
        if entries.is_empty() {
            return Err(Error::in_file(path, "has no rows below its header"));
        }
        Ok(Self { sheet, entries })
    }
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

fn added_cells(entry: &Entry, state: &State) -> [String; 5] {
    match state {
        State::Finished(answer) => {
            let stopped = answer.stopped.iter().map(|reason| format!("stopped: {reason}"));
            let notes: Vec<_> = stopped.chain(answer.warnings.iter().cloned()).collect();
            let folder = format!("{ITEMS}/{}", entry.id);
            let spans = answer
                .segments
                .iter()
                .map(|at| format!("{}: {:.1} to {:.1} s", at.label, at.start_s, at.end_s));
            let said = answer.answer.clone().unwrap_or_else(|| spans.collect::<Vec<_>>().join(" | "));
            [answer.status.to_string(), answer.objects.len().to_string(), folder, notes.join(". "), said]
        }
        State::Failed(cause) => ["failed", "", "", cause, ""].map(str::to_owned),
        State::Pending => ["pending", "", "", "", ""].map(str::to_owned),
    }
}

impl Source for List {
    fn entries(&self) -> &[Entry] {
        &self.entries
    }

    fn identity(&self) -> Value {
        json!({ "dataset": Self::NAME })
    }

    fn summarise(&self, folder: &RunFolder, standings: &[Standing]) -> Result<Vec<String>> {
        let mut rows = vec![[self.sheet.header.as_slice(), &ADDED_COLUMNS.map(str::to_owned)].concat()];
        for (position, ((_, cells), entry)) in self.sheet.rows.iter().zip(&self.entries).enumerate() {
            let state = standings.get(position).map_or(&State::Pending, |standing| &standing.state);
            rows.push([cells.as_slice(), &added_cells(entry, state)].concat());
        }
        // Without the byte order mark, Excel reads UTF-8 as a legacy encoding.
        let path = folder.file(SUMMARY);
        store::write_atomic(&path, format!("\u{feff}{}", sheet::write(&rows, self.sheet.separator)))?;
        Ok(vec![format!("Summary: {}", path.display())])
    }
}
