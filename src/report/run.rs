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
use crate::store::PARTIAL;

/// An item is judged by the first of these that it has. Only for `S` is less better.
const MEASURES: [&str; 8] = ["J&F", "HOTA", "top1", "IoU", "AJ", "mAP", "mIoU", "S"];
const MOST_SEGMENTS: usize = 40;

/// A run's folder, as the room that wrote it reads it.
pub struct Run {
    pub folder: PathBuf,
    /// `run.json`.
    pub header: Value,
    /// As in `scores.json`; null where there are none.
    pub scores: Value,
    /// Each item that was begun: its folder, and the file of its failures.
    pub items: BTreeMap<String, (PathBuf, PathBuf)>,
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

    fn read((folder, failures): &(PathBuf, PathBuf), scores: &[&Value]) -> Self {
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
        for (name, value) in scores.iter().filter_map(|score| score["values"].as_object()).flatten() {
            *attempt.values.entry(name.clone()).or_default() +=
                value.as_f64().unwrap_or(0.0) / scores.len() as f64;
        }
        let judged = MEASURES.iter().find_map(|&name| Some((name, *attempt.values.get(name)?)));
        attempt.score = judged.map(|(name, value)| if name == "S" { 1.0 - value } else { value });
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
    fn merit(&self) -> f64 {
        let is_failed = self.attempts.iter().flatten().any(|attempt| !attempt.is_done());
        let measure = if self.attempts.len() > 1 { self.change().or(self.overlap) } else { self.score(0) };
        if is_failed { -2.0 } else { measure.unwrap_or(2.0) }
    }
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
        Self { runs, rows, notices: Vec::new() }
    }

    /// The folders of the items, worst first, with whether each has failed and what is expected of it.
    pub fn worst(&self) -> impl Iterator<Item = (&Path, bool, Option<&Expected>)> {
        self.rows.iter().flat_map(|row| {
            row.attempts.iter().flatten().map(|it| (&*it.folder, it.status == "failed", row.expected))
        })
    }

    /// The page, to be saved as `path`, from where it links to the items' own pages.
    pub fn page(&self, path: &Path, open: Opener, progress: &Progress) -> Result<String> {
        let (stills, pictures) = stills::of(&self.rows, open, progress)?;
        let real = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let here = real(path).with_file_name("");
        let way_to = |folder: &Path| {
            let way = pathdiff::diff_paths(real(folder), &here).unwrap_or_else(|| real(folder));
            way.iter().map(|part| part.to_string_lossy().into_owned()).collect::<Vec<_>>()
        };
        let run = |run: &Run| {
            let name = run.folder.canonicalize().ok().and_then(|real| Some(real.file_name()?.to_owned()));
            let (name, totals) = (name.unwrap_or_default(), &run.scores["scores"]);
            json!({ "name": name.to_string_lossy(), "way": way_to(&run.folder), "header": run.header, "totals": totals })
        };
        let row = |(row, stills): (&Row, Vec<Value>)| {
            let link = |it: &Option<Attempt>| {
                Some(way_to(it.as_ref()?.page.as_ref().filter(|page| page.is_file())?))
            };
            let mut entry = json!(row);
            (entry["stills"], entry["pages"]) =
                (stills.into(), json!(Vec::from_iter(row.attempts.iter().map(link))));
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
