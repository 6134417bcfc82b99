//! `score`: predictions against a benchmark's truth.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value};

use super::Printout;
use crate::datasets::{Dataset, Format, Joint, Scores, items_table, table};
use crate::progress::Progress;
use crate::runs::score;
use crate::runs::{List, complete};
use crate::{Error, Result, store};

#[derive(Args)]
pub struct Score {
    /// mevis, ref-youtube-vos, ref-davis17, ref-avs, grounded-qa, mc-qa, object-tracking, point-tracking,
    /// action-localisation or sound-localisation; joint-tracking or joint-localisation for the mean of two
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
    /// Replace that file if there is one
    #[arg(long, requires = "items")]
    force: bool,
}

impl Score {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        if self.dataset.eq_ignore_ascii_case(List::NAME) {
            return Err(Error::input("a list has no truth to score against; see summary.csv in its run"));
        }
        let score = |dataset: Dataset, path: &PathBuf| {
            complete(dataset, &self.root, path, &progress)?;
            score(dataset, &self.root, path, self.split.as_deref(), &progress)
        };
        if let Some(joint) = Joint::named(&self.dataset) {
            if self.table.is_some() || self.items.is_some() {
                return Err(Error::input("--table and --items take one dataset; score the two one by one"));
            }
            let scores = joint.score(&self.predictions, score)?;
            return Printout::new(scores.to_string(), scores.flat());
        }
        let dataset = self.dataset.parse()?;
        let runs =
            self.predictions.iter().map(|path| Ok((path.display().to_string(), score(dataset, path)?)));
        let runs: Vec<(_, Scores)> = runs.collect::<Result<_>>()?;
        if let Some(path) = &self.items {
            store::write_output(path, items_table(&runs).as_bytes(), self.force)?;
        }
        let text = match (&runs[..], self.table) {
            ([(_, scores)], None) => scores.to_string(),
            (_, format) => table(&runs, format.unwrap_or(Format::Text)).trim_end().to_owned(),
        };
        let json: Map<_, _> = match &runs[..] {
            [(_, scores)] => scores.flat(),
            _ => runs.iter().map(|(run, scores)| (run.clone(), Value::from(scores.flat()))).collect(),
        };
        Printout::new(text, json)
    }
}
