//! A run as a table with one row an item, worst first, perhaps beside another run.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::paths::hide_folders;
use super::record::read_json;
use super::{Expected, Opener, Record, list, page, stills};
use crate::Result;
use crate::progress::Progress;
use crate::query::{Selector, Sight, Test};
use crate::store::{PARTIAL, resolve, sha256_hex};

/// An item is judged by the first of these that it has. Only for `S` is less better.
pub const MEASURES: [&str; 8] = ["J&F", "HOTA", "top1", "IoU", "AJ", "mAP", "mIoU", "S"];
const MOST_SEGMENTS: usize = 40;

/// A run's folder, as the room that wrote it reads it.
pub struct Run {
    pub folder: PathBuf,
    /// `run.json`.
    pub header: Value,
    /// As in `scores.json`; null where there are none.
    pub scores: Value,
    /// Each item that was begun.
    pub items: BTreeMap<String, RunItem>,
}

#[derive(Default)]
pub struct RunItem {
    pub folder: PathBuf,
    /// The file of its failures.
    pub failures: PathBuf,
    /// It reused work that an earlier command left in the cache.
    pub is_cached: bool,
    /// Its entries of `scores.json` before the user corrected it.
    pub uncorrected: Vec<Value>,
}

/// What a task's page shows of the run that the task is an item of.
#[derive(Default)]
pub struct Placement<'a> {
    pub(super) expected: Option<&'a Expected>,
    /// Its id, its scores, and the way to the run's page.
    pub(super) item: Value,
}

impl Placement<'_> {
    pub(super) fn digest(&self) -> String {
        sha256_hex(json!([self.item, self.expected]).to_string())
    }

    /// Whether the page at `path` shows it already.
    pub fn is_on(&self, path: &Path) -> bool {
        std::fs::read_to_string(path).is_ok_and(|page| self.item.is_null() || page.contains(&self.digest()))
    }
}

/// The names that lead from the folder of the `page` to `target`.
fn way(page: &Path, target: &Path) -> Vec<String> {
    let target = resolve(target);
    let way = pathdiff::diff_paths(&target, resolve(page).with_file_name("")).unwrap_or(target);
    way.iter().map(|part| part.to_string_lossy().into_owned()).collect()
}

/// The mean of each value of an item's entries in `scores.json`.
fn mean_values(entries: &[&Value]) -> BTreeMap<String, f64> {
    let mut means = BTreeMap::new();
    for (name, value) in entries.iter().filter_map(|entry| entry["values"].as_object()).flatten() {
        *means.entry(name.clone()).or_default() += value.as_f64().unwrap_or(0.0) / entries.len() as f64;
    }
    means
}

/// The name and value of the measure by which an item is judged. More is better.
fn main_score(values: &BTreeMap<String, f64>) -> Option<(&'static str, f64)> {
    let (name, value) = MEASURES.iter().find_map(|&name| Some((name, *values.get(name)?)))?;
    Some(if name == "S" { ("1 − S", 1.0 - value) } else { (name, value) })
}

impl Run {
    fn name(&self) -> String {
        resolve(&self.folder).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn cache_notice(&self) -> Option<String> {
        let cached = self.items.values().filter(|item| item.is_cached).count();
        (cached > 0).then(|| {
            format!(
                "{}: {cached} of {} items reused work from the cache, so the time is not that of its settings. \
                 To compare times, give each run an empty --cache folder.",
                self.name(),
                self.items.len()
            )
        })
    }
}

/// How one run did on one item.
#[derive(Default, Serialize)]
pub(super) struct Attempt {
    #[serde(skip)]
    pub folder: PathBuf,
    /// Where its page belongs, if it has a result or a trace.
    #[serde(skip)]
    page: Option<PathBuf>,
    #[serde(skip)]
    pub video: String,
    #[serde(skip)]
    question: String,
    #[serde(skip)]
    cues: BTreeSet<&'static str>,
    pub status: String,
    /// From 0 to 1, and more is better.
    pub score: Option<f64>,
    measure: Option<&'static str>,
    pub is_corrected: bool,
    uncorrected_score: Option<f64>,
    pub confidence: Option<f64>,
    pub close_call: bool,
    is_cached: bool,
    values: BTreeMap<String, f64>,
    answer: Option<String>,
    segments: Vec<Value>,
    selector: Value,
    tools: Vec<Value>,
    notes: Vec<Value>,
    pub seconds: Option<f64>,
    tokens: Option<u64>,
    cost: Option<f64>,
}

/// Where a dataset gives items no kind, the planner's cues do.
fn kind_of(test: &Test) -> &'static str {
    match test {
        Test::Sight(Sight::Looks, _) => "looks",
        Test::Sight(Sight::Doing, _) => "action",
        Test::Sight(Sight::Where, _) | Test::Relation(..) => "position",
        Test::Rank(_) => "comparison",
        Test::Event(_) => "motion",
        Test::Sound(_) | Test::Sounds(_) | Test::Says(_) | Test::Silent => "sound",
    }
}

impl Attempt {
    fn of(record: &Record) -> Self {
        let (result, usage) = (&record.result, record.fact("usage", "end"));
        let cues = record.fact("selector", "plan").as_str().and_then(|text| text.parse::<Selector>().ok());
        let notes =
            [record.fact("error", "end"), &result["stopped"]].into_iter().chain(list(&result["warnings"]));
        let tokens = usage["prompt_tokens"].as_u64().zip(usage["completion_tokens"].as_u64());
        Self {
            video: record.input()["video"].to_string(),
            page: Some(record.page()),
            question: record.question(),
            cues: cues.iter().flat_map(Selector::cues).map(|cue| kind_of(&cue.test)).collect(),
            status: record.status().to_owned(),
            is_corrected: record.is_corrected(),
            confidence: result["confidence"].as_f64(),
            close_call: result["close_call"] == true,
            answer: record.answer(),
            segments: list(&result["segments"]).iter().take(MOST_SEGMENTS).cloned().collect(),
            selector: record.fact("selector", "plan").clone(),
            tools: record.events("action").map(|event| event["tool"].clone()).collect(),
            notes: notes.filter(|note| note.is_string()).cloned().collect(),
            seconds: result["seconds"]["total"].as_f64().or_else(|| record.events.last()?["at_s"].as_f64()),
            tokens: tokens.map(|(read, written)| read.saturating_add(written)),
            cost: usage["cost_usd"].as_f64(),
            ..Self::default()
        }
    }

    fn read(item: &RunItem, scores: &[&Value]) -> Self {
        let RunItem { folder, failures, .. } = item;
        let failure = read_json(failures).ok().map(|it| it["error"].clone()).filter(Value::is_string);
        // A failed attempt may lie beside an earlier result.
        let partial = Some(folder.join(PARTIAL)).filter(|it| failure.is_some() && Record::read(it).is_ok());
        let folder = partial.as_ref().unwrap_or(folder);
        let mut attempt = Record::read(folder).map(|record| Self::of(&record)).unwrap_or_else(|error| Self {
            status: "unreadable".into(),
            notes: Vec::from_iter(failure.is_none().then(|| error.to_string().into())),
            ..Self::default()
        });
        attempt.folder = folder.clone();
        if let Some(error) = failure {
            attempt.status = "failed".into();
            attempt.notes.retain(|note| *note != error);
            attempt.notes.insert(0, error);
        }
        attempt.is_cached = item.is_cached;
        attempt.values = mean_values(scores);
        (attempt.measure, attempt.score) = main_score(&attempt.values).unzip();
        let uncorrected = main_score(&mean_values(&Vec::from_iter(&item.uncorrected)));
        attempt.uncorrected_score = uncorrected.filter(|_| attempt.is_corrected).map(|(_, score)| score);
        attempt
    }

    fn overlap(&self, other: &Self) -> Option<f64> {
        if !(self.is_done() && other.is_done()) || self.score.and(other.score).is_some() {
            return None;
        }
        Record::read(&self.folder).ok()?.overlap(&Record::read(&other.folder).ok()?)
    }

    fn is_done(&self) -> bool {
        ["found", "absent", "answered"].contains(&self.status.as_str())
    }
}

#[derive(Serialize)]
pub(super) struct Row<'a> {
    pub id: &'a str,
    pub text: String,
    pub kind: String,
    pub expected: Option<&'a Expected>,
    /// One for each run; `None` where that run has not begun the item.
    pub attempts: Vec<Option<Attempt>>,
    /// Of two runs' masks, where there is no score to compare them by.
    pub overlap: Option<f64>,
}

impl Row<'_> {
    pub fn score(&self, run: usize) -> Option<f64> {
        self.attempts.get(run)?.as_ref()?.score
    }

    /// How far the second run's score is above the first's.
    pub fn change(&self) -> Option<f64> {
        Some(self.score(1)? - self.score(0)?)
    }

    /// Lower is worse: for one run its score, for two what the second lost or else their overlap. Failures lead.
    /// Where there is none of those, close calls come first, and then the lowest confidence.
    fn merit(&self) -> f64 {
        let is_failed = self.attempts.iter().flatten().any(|attempt| !attempt.is_done());
        let measure = if self.attempts.len() > 1 { self.change().or(self.overlap) } else { self.score(0) };
        let sureness =
            self.attempts.iter().flatten().last().map_or(1.0, |latest| {
                latest.confidence.unwrap_or(1.0) - f64::from(u8::from(latest.close_call))
            });
        if is_failed { -2.0 } else { measure.unwrap_or(3.0 + sureness) }
    }
}

pub struct TableItem<'a> {
    pub folder: PathBuf,
    pub has_failed: bool,
    pub placement: Placement<'a>,
}

pub struct Table<'a> {
    pub(super) runs: &'a [Run],
    pub(super) rows: Vec<Row<'a>>,
    pub notices: Vec<String>,
}

impl<'a> Table<'a> {
    pub fn of(runs: &'a [Run], truth: &'a HashMap<String, Expected>) -> Self {
        let by_id = |run: &'a Run| {
            list(&run.scores["items"]).iter().filter_map(|item| Some((item["id"].as_str()?, item))).collect()
        };
        let scores: Vec<HashMap<&str, &Value>> = runs.iter().map(by_id).collect();
        let row = |id: &'a String| {
            let expected = truth.get(id);
            let named = expected.map(|it| &it.score_ids[..]).filter(|ids| !ids.is_empty());
            let attempt = |(run, scores): (&Run, &HashMap<&str, &Value>)| {
                let ids = named.unwrap_or(std::slice::from_ref(id)).iter();
                let own: Vec<_> = ids.filter_map(|id| scores.get(id.as_str()).copied()).collect();
                Some(Attempt::read(run.items.get(id)?, &own))
            };
            let attempts: Vec<_> = runs.iter().zip(&scores).map(attempt).collect();
            let told = attempts.iter().flatten().find(|attempt| !attempt.question.is_empty());
            let text = expected.and_then(|it| it.text.clone()).or_else(|| Some(told?.question.clone()));
            let cues = told.map(|told| Vec::from_iter(told.cues.iter().copied()).join(" + "));
            let kind = expected.and_then(|it| it.kind.clone()).or(cues);
            let overlap = match &attempts[..] {
                [Some(first), Some(second)] => first.overlap(second),
                _ => None,
            };
            Row {
                id,
                text: text.unwrap_or_default(),
                kind: kind.unwrap_or_default(),
                expected,
                attempts,
                overlap,
            }
        };
        let ids: BTreeSet<&String> = runs.iter().flat_map(|run| run.items.keys()).collect();
        let mut rows: Vec<_> = ids.into_par_iter().map(row).collect();
        rows.sort_by(|a, b| a.merit().total_cmp(&b.merit()));
        let notices = runs.iter().filter(|_| runs.len() > 1).filter_map(Run::cache_notice).collect();
        Self { runs, rows, notices }
    }

    /// The items that have a result or a trace, worst first. Their pages are to link to `run_page`.
    pub fn worst(&self, run_page: Option<&Path>) -> Vec<TableItem<'a>> {
        let mut items = Vec::new();
        for row in &self.rows {
            for (run, attempt) in self.runs.iter().zip(&row.attempts) {
                let Some(attempt @ Attempt { page: Some(page), .. }) = attempt else { continue };
                let item = json!({
                    "id": row.id,
                    "run": run.name(),
                    "way": run_page.map(|run_page| way(page, run_page)),
                    "measure": attempt.measure,
                    "score": attempt.score,
                    "uncorrected_score": attempt.uncorrected_score,
                });
                items.push(TableItem {
                    folder: attempt.folder.clone(),
                    has_failed: attempt.status == "failed",
                    placement: Placement { expected: row.expected, item },
                });
            }
        }
        items
    }

    /// The page, to be saved as `path`, from where it links to the items' own pages.
    pub fn page(&self, path: &Path, open: Opener, progress: &Progress) -> Result<String> {
        let (stills, pictures) = stills::of(&self.rows, open, progress)?;
        let run =
            |run: &Run| json!({ "name": run.name(), "header": run.header, "totals": run.scores["scores"] });
        let row = |(row, stills): (&Row, Vec<Value>)| {
            let mut entry = json!(row);
            entry["stills"] = stills.into();
            for (at, attempt) in row.attempts.iter().enumerate() {
                if let Some(Attempt { page: Some(page), folder, .. }) = attempt {
                    entry["attempts"][at]["folder"] = json!(way(path, folder));
                    entry["attempts"][at]["page"] = json!(page.is_file().then(|| way(path, page)));
                }
            }
            entry
        };
        let mut data = json!({
            "runs": self.runs.iter().map(run).collect::<Vec<_>>(),
            "notices": self.notices,
            "rows": self.rows.iter().zip(stills).map(row).collect::<Vec<_>>(),
            "pictures": pictures,
        });
        hide_folders(&mut data);
        Ok(page::html(page::RUN, &data))
    }
}
