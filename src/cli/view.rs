//! `view`: a task or a run as a page, or as text.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Printout;
use crate::media::Video;
use crate::progress::{Progress, Unit};
use crate::report::{self, Expected, Record, Run, Table};
use crate::runs::{Key, List, RunFolder};
use crate::store::{self, FileContext};
use crate::tasks::Job;
use crate::{Error, Result};

#[derive(Args)]
pub struct View {
    /// The folder of a task, finished or not, or of a run
    dir: PathBuf,
    /// Another run of the same data, to compare with
    #[arg(value_name = "DIR2")]
    other: Option<PathBuf>,
    /// Print it as plain text, and write no page
    #[arg(long, conflicts_with_all = ["output", "video"])]
    text: bool,
    /// Write the page to this .html file [default: in DIR]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace a file that is not an unchanged page of referent's
    #[arg(long)]
    force: bool,
    /// Do not open the page in a browser
    #[arg(long)]
    no_open: bool,
    /// Where a task's video is now, if it has moved
    #[arg(long, value_name = "VIDEO")]
    video: Option<PathBuf>,
    /// A run's dataset [default: the one around its videos]
    #[arg(long, value_name = "ROOT")]
    root: Option<PathBuf>,
    /// Also write the pages of a run's N worst items
    #[arg(long, value_name = "N", default_value_t = 20)]
    pages: usize,
}

enum Shown {
    Text(String),
    Page(PathBuf),
}

fn open_input(input: &Value, progress: &Progress) -> Result<Video> {
    let job = Job::deserialize(input).map_err(|_| Error::input("the folder does not say where it is"))?;
    Ok(job.open(progress)?.0)
}

/// The very video of a task, which is at `moved` if that is given.
fn video_of(record: &Record, moved: Option<&Path>, progress: &Progress) -> Result<Video> {
    let mut input = record.input();
    if let Some(moved) = moved {
        input["video"] = moved.to_string_lossy().into();
    }
    let video = record.open(&input, &|input| open_input(input, progress))?;
    video.check_recorded(input["sha256"].as_str(), None)?;
    Ok(video)
}

fn save(record: &Record, html: String, force: bool) -> Result<()> {
    match record.is_finished() {
        true => store::write_page(&record.page(), &html, force),
        // An atomic write would make `.partial` anew if the task has just finished.
        false => std::fs::write(record.page(), html).writing(&record.page()),
    }
}

/// A result is installed whole, so a page that lies beside it is its own.
fn has_page(record: &Record) -> bool {
    record.is_finished() && record.page().is_file()
}

impl View {
    fn expected(&self) -> Result<Option<Expected>> {
        let Some((folder, id)) = RunFolder::around(&self.dir) else { return Ok(None) };
        let Ok(run) = folder.review() else { return Ok(None) };
        Ok(Key::find(&run, self.root.as_deref())?.and_then(|mut key| key.expected.remove(&id)))
    }

    fn task(&self, progress: &Progress) -> Result<Shown> {
        let (record, partial) = (Record::read(&self.dir)?, self.dir.join(store::PARTIAL));
        if record.is_finished() && Record::read(&partial).is_ok() {
            progress.say(&format!("a later attempt has not finished; to see it, view {}", partial.display()));
        }
        if self.text {
            return Ok(Shown::Text(report::task_text(&record)));
        } else if has_page(&record) && [&self.output, &self.video, &self.root].iter().all(|it| it.is_none()) {
            return Ok(Shown::Page(record.page()));
        }
        let video = video_of(&record, self.video.as_deref(), progress);
        let video = if self.video.is_some() { Ok(video?) } else { video };
        let html = report::task_page(&record, video, self.expected()?.as_ref())?;
        match &self.output {
            Some(path) => store::write_page(path, &html, self.force)?,
            None => save(&record, html, self.force)?,
        }
        Ok(Shown::Page(self.output.clone().unwrap_or_else(|| record.page())))
    }

    fn read_runs(&self) -> Result<Vec<Run>> {
        let read = |dir: &PathBuf| {
            let not_a_run = || Error::in_file(dir, "is not a run; only runs can be compared");
            RunFolder::holding(dir).ok_or_else(not_a_run)?.review()
        };
        let runs = [&self.dir].into_iter().chain(&self.other).map(read).collect::<Result<Vec<_>>>()?;
        let data = |run: &Run| ["dataset", "sentences"].map(|key| run.header[key].clone());
        match runs.iter().find(|run| data(run) != data(&runs[0])) {
            Some(other) => {
                Err(Error::in_file(&other.folder, format!("ran other data than {}", self.dir.display())))
            }
            None if self.video.is_some() => Err(Error::input("--video is for one task; a run takes --root")),
            None => Ok(runs),
        }
    }

    fn write_worst(&self, table: &Table, progress: &Progress) -> Result<()> {
        let records =
            table.worst().filter_map(|(folder, expected)| Some((Record::read(folder).ok()?, expected)));
        let mut worst: Vec<_> = records.filter(|(record, _)| record.is_finished()).take(self.pages).collect();
        worst.retain(|(record, _)| !has_page(record));
        let mut stage = progress.stage("writing the worst items' pages", Unit::Items, worst.len() as u64);
        for (record, expected) in worst {
            // Without its video, the page is left for a later call to make whole.
            if let Ok(video) = video_of(&record, None, progress) {
                save(&record, report::task_page(&record, Ok(video), expected)?, self.force)?;
            }
            stage.advance(1)?;
        }
        Ok(())
    }

    fn table(&self, progress: &Progress) -> Result<Shown> {
        let mut runs = self.read_runs()?;
        let key = Key::find(&runs[0], self.root.as_deref())?;
        let is_lost = key.is_none() && runs[0].header["dataset"] != List::NAME;
        key.iter().try_for_each(|key| runs.iter_mut().try_for_each(|run| key.score(run, progress)))?;
        let truth = key.map_or_else(HashMap::new, |key| key.expected);
        let mut table = Table::of(&runs, &truth);
        table
            .notices
            .extend(is_lost.then(|| "The dataset was not found. To see its truth, give --root.".into()));
        let is_outdated = |run: &Run| RunFolder::holding(&run.folder).is_some_and(|it| it.is_outdated(run));
        if runs[0].header["dataset"] != List::NAME && runs.iter().any(is_outdated) {
            table
                .notices
                .push("Items have changed since they were scored; referent score updates the run.".into());
        }
        if self.text {
            return Ok(Shown::Text(report::run_text(&table)));
        } else if self.output.is_none() {
            self.write_worst(&table, progress)?;
        }
        let name = if self.other.is_some() { report::COMPARISON } else { report::PAGE };
        let path = self.output.clone().unwrap_or_else(|| runs[0].folder.join(name));
        let html = table.page(&path, &|input| open_input(input, progress), progress)?;
        store::write_page(&path, &html, self.force)?;
        Ok(Shown::Page(path))
    }

    pub fn run(self, progress: Progress) -> Result<Printout> {
        // Elsewhere -o names a folder, and here it replaces a file.
        if let Some(path) = self.output.as_ref().filter(|path| path.extension().is_none_or(|it| it != "html"))
        {
            return Err(Error::in_file(path, "the page's name must end in .html"));
        }
        self.output
            .iter()
            .try_for_each(|path| store::check_destination(path, self.force, store::is_own_page))?;
        let is_run = self.other.is_some() || RunFolder::holding(&self.dir).is_some();
        match if is_run { self.table(&progress)? } else { self.task(&progress)? } {
            Shown::Text(text) => Printout::new(text.clone(), json!({ "text": text })),
            Shown::Page(path) => {
                if !self.no_open && std::io::stdout().is_terminal() {
                    let opened = std::path::absolute(&path).and_then(open::that_detached);
                    opened.unwrap_or_else(|_| progress.say("no browser could be started; --text needs none"));
                }
                Printout::new(path.display().to_string(), json!({ "page": path.to_string_lossy() }))
            }
        }
    }
}
