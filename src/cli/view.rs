//! `view`: a task or a run as a page, or as text.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Printout, moved};
use crate::media::Video;
use crate::progress::{Progress, Unit};
use crate::report::{self, Placement, Record, Run, Table, TableItem};
use crate::runs::{Key, List, RunFolder};
use crate::store::{self, FileContext};
use crate::tasks::Job;
use crate::{Error, Result};

#[derive(Args, Default)]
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
    /// Where a run's dataset or videos are now [default: where they were]
    #[arg(long, value_name = "ROOT")]
    root: Option<PathBuf>,
    /// Leave the sound out of the pages
    #[arg(long)]
    no_audio: bool,
    /// Also write the pages of a run's N worst items
    #[arg(long, value_name = "N", default_value_t = 20)]
    pages: usize,
}

enum Shown {
    Text(String),
    Page(PathBuf),
}

/// Gives the page that `fix` has just written in `folder` its truth and its new score, if it is an item of a run.
pub fn renew_item_page(folder: &Path, progress: &Progress) -> Result<()> {
    if RunFolder::around(folder).is_some() && folder.join(report::PAGE).is_file() {
        View { dir: folder.to_owned(), ..View::default() }.task(progress)?;
    }
    Ok(())
}

impl View {
    /// The run that DIR is, or is an item of.
    fn run_folder(&self) -> Option<RunFolder> {
        RunFolder::holding(&self.dir).or_else(|| Some(RunFolder::around(&self.dir)?.0))
    }

    fn remembered_root(&self) -> Option<PathBuf> {
        moved::recall(self.run_folder()?.path())
    }

    fn find_key(&self, run: &Run) -> Result<Option<Key>> {
        let remembered = || Key::find(run, Some(&self.remembered_root()?)).ok()?;
        Ok(Key::find(run, self.root.as_deref())?.or_else(remembered))
    }

    fn open_input(&self, input: &Value, progress: &Progress) -> Result<Video> {
        let job = Job::deserialize(input).map_err(|_| Error::input("the folder does not say where it is"))?;
        let root = self.root.clone().or_else(|| self.remembered_root().filter(|_| !job.video.exists()));
        Ok(job.under(root.as_deref().filter(|_| self.video.is_none())).open(progress)?.0)
    }

    /// The very video of a task, wherever the flags say that it is.
    fn video_of(&self, record: &Record, progress: &Progress) -> Result<Video> {
        let mut input = record.input();
        let is_gone = !input["video"].as_str().is_some_and(|path| Path::new(path).exists());
        let remembered = || moved::recall(&record.folder).filter(|_| is_gone && self.root.is_none());
        if let Some(moved) = self.video.clone().or_else(remembered) {
            input["video"] = moved.to_string_lossy().into();
        }
        let video = record.open(&input, &|input| self.open_input(input, progress))?;
        video.check_recorded(input["sha256"].as_str(), None)?;
        Ok(video)
    }

    fn record(&self, folder: &Path) -> Result<Record> {
        Record::read(folder).map(|record| Record { is_silent: record.is_silent || self.no_audio, ..record })
    }

    /// Whether the page that lies beside a result will do. A result is installed whole, so that page is its own.
    fn has_page(&self, record: &Record, placement: &Placement) -> bool {
        let page = record.page();
        let is_edited = || page.is_file() && !self.force && !store::is_own_page(&page);
        self.wants_usual_page() && record.is_finished() && (placement.is_on(&page) || is_edited())
    }

    fn wants_usual_page(&self) -> bool {
        !self.no_audio && [&self.output, &self.video, &self.root].iter().all(|it| it.is_none())
    }

    /// The run that DIR is an item of, with that item alone.
    fn run_of_item(&self) -> Option<Run> {
        let (folder, id) = RunFolder::around(&self.dir)?;
        let mut run = folder.review().ok()?;
        run.items.retain(|other, _| *other == id);
        if folder.is_outdated(&run) {
            run.scores = Value::Null;
        }
        Some(run)
    }

    /// Writes a task's page in its folder.
    fn save(&self, record: &Record, video: Result<Video>, placement: &Placement) -> Result<()> {
        let has_moved = self.video.is_some() || self.root.is_some();
        let new_place = video.as_ref().ok().filter(|_| has_moved).map(|video| video.path().to_owned());
        let html = report::task_page(record, video, placement)?;
        if !record.is_finished() {
            // An atomic write would make `.partial` anew if the task has just finished.
            return std::fs::write(record.page(), html).writing(&record.page());
        }
        store::write_page(&record.page(), &html, self.force)?;
        new_place.map_or(Ok(()), |place| moved::remember(&record.folder, &place))
    }

    fn task(&self, progress: &Progress) -> Result<Shown> {
        let (record, partial) = (self.record(&self.dir)?, self.dir.join(store::PARTIAL));
        if record.is_finished() && Record::read(&partial).is_ok() {
            progress.say(&format!("a later attempt has not finished; to see it, view {}", partial.display()));
        }
        if self.text {
            return Ok(Shown::Text(report::task_text(&record)));
        }
        let run = self.run_of_item();
        let key = run.as_ref().map(|run| self.find_key(run)).transpose()?.flatten();
        let truth = key.map_or_else(HashMap::new, |key| key.expected);
        let run_page = run.as_ref().map(|run| run.folder.join(report::PAGE));
        let run_page = run_page.filter(|page| page.is_file() && self.output.is_none());
        let item = Table::of(run.as_slice(), &truth).worst(run_page.as_deref()).pop();
        let placement = item.map(|item| item.placement).unwrap_or_default();
        if self.has_page(&record, &placement) {
            return Ok(Shown::Page(record.page()));
        }
        let video = match self.video_of(&record, progress) {
            Err(error) if self.video.is_some() || matches!(error, Error::Interrupted) => return Err(error),
            // The page that is there may hold the only pictures left.
            Err(_) if self.wants_usual_page() && record.is_finished() && record.page().is_file() => {
                return Ok(Shown::Page(record.page()));
            }
            video => video,
        };
        match &self.output {
            Some(path) => {
                store::write_page(path, &report::task_page(&record, video, &placement)?, self.force)?
            }
            None => self.save(&record, video, &placement)?,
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

    fn write_worst(&self, table: &Table, run_page: &Path, progress: &Progress) -> Result<()> {
        let (mut room, mut due) = (self.pages, Vec::new());
        for TableItem { folder, has_failed, placement } in table.worst(Some(run_page)) {
            let record = (has_failed || room > 0).then(|| self.record(&folder).ok()).flatten();
            if let Some(record) = record.filter(|record| has_failed || record.is_finished()) {
                due.extend((!self.has_page(&record, &placement)).then_some((folder, room > 0, placement)));
                room = room.saturating_sub(1);
            }
        }
        let mut stage = progress.stage("writing the worst items' pages", Unit::Items, due.len() as u64);
        for (folder, is_among_worst, placement) in due {
            let record = self.record(&folder)?;
            // Every failure gets a page for its trace, but thousands of them cannot each hold a video.
            let video = match is_among_worst {
                true => self.video_of(&record, progress),
                false => Err(Error::input("it is beyond --pages")),
            };
            // Without its video, a result's page is left for a later call to make whole.
            if video.is_ok() || !record.is_finished() {
                self.save(&record, video, &placement)?;
            }
            stage.advance(1)?;
        }
        Ok(())
    }

    fn table(&self, progress: &Progress) -> Result<Shown> {
        let mut runs = self.read_runs()?;
        let key = self.find_key(&runs[0])?;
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
        }
        let name = if self.other.is_some() { report::COMPARISON } else { report::PAGE };
        let path = self.output.clone().unwrap_or_else(|| runs[0].folder.join(name));
        if self.output.is_none() {
            self.write_worst(&table, &path, progress)?;
            if let Some(root) = &self.root {
                runs.iter().try_for_each(|run| moved::remember(&run.folder, root))?;
            }
        }
        let html = table.page(&path, &|input| self.open_input(input, progress), progress)?;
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
        self.root
            .iter()
            .try_for_each(|root| root.read_dir().map(drop).map_err(|cause| Error::in_file(root, cause)))?;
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
