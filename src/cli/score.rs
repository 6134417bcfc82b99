//! `score`: predictions against a benchmark's truth.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value};

use super::Answer;
use crate::datasets::run::{List, complete};
use crate::datasets::{Dataset, Format, items_table, score, table};
use crate::progress::Progress;
use crate::{Error, Result, store};

#[derive(Args)]
pub struct Score {
    /// mevis, ref-youtube-vos, ref-davis17, ref-avs, grounded-qa, mc-qa, object-tracking, point-tracking,
    /// action-localisation or sound-localisation
    dataset: String,
    /// The dataset's root, or one split's folder
    root: PathBuf,
    /// A run's folder or bare predictions; several are tabled together
    #[arg(value_name = "PRED", required = true)]
    predictions: Vec<PathBuf>,
    /// The splits to score, with commas between them [default: all with truth and predictions]
    #[arg(long, value_name = "S")]
    split: Option<String>,
    /// Print a table with one row for each PRED
    #[arg(long, value_name = "FORMAT", value_enum, ignore_case = true)]
    table: Option<Format>,
    /// Write each item's scores to this CSV file
    #[arg(long, value_name = "FILE")]
    items: Option<PathBuf>,
}

impl Score {
    pub fn run(self, progress: Progress) -> Result<Answer> {
        if self.dataset.eq_ignore_ascii_case(List::NAME) {
            return Err(Error::input("a list has no truth to score against; see summary.csv in its run"));
        }
        let (dataset, mut runs): (Dataset, Vec<_>) = (self.dataset.parse()?, Vec::new());
        for path in &self.predictions {
            complete(dataset, &self.root, path, &progress)?;
            let scores = score(dataset, &self.root, path, self.split.as_deref(), &progress)?;
            runs.push((path.display().to_string(), scores));
        }
        if let Some(path) = &self.items {
            store::write_atomic(path, items_table(&runs))?;
        }
        let text = match (&runs[..], self.table) {
            ([(_, scores)], None) => scores.to_string(),
            (_, format) => table(&runs, format.unwrap_or(Format::Text)).trim_end().to_owned(),
        };
        let json: Map<_, _> = match &runs[..] {
            [(_, scores)] => scores.flat(),
            _ => runs.iter().map(|(run, scores)| (run.clone(), Value::from(scores.flat()))).collect(),
        };
        Answer::new(text, json)
    }
}
