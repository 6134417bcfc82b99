//! `run`: a whole benchmark, or the user's own list.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::Printout;
use super::tasks::EngineFlags;
use crate::datasets::{Dataset, Scores, Task, read_classes};
use crate::progress::Progress;
use crate::runs::{
    Benchmark, Challenge, Counts, Ledger, List, Options, Report, Request, RunFolder, Shard, Source, run,
};
use crate::tasks::{Job, Output, Settings};
use crate::{Error, Result};

#[derive(Args)]
pub struct Run {
    /// mevis, ref-youtube-vos, ref-davis17, ref-avs, grounded-qa, mc-qa, object-tracking, point-tracking,
    /// action-localisation, sound-localisation, or list
    dataset: String,
    /// The dataset's root or one split's folder; for list, a CSV file with the columns video and text
    root: PathBuf,
    /// The run's folder; repeat the command to finish an earlier run in it
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// The splits to run, with commas between them
    #[arg(long, value_name = "S")]
    split: Option<String>,
    /// The classes to localise: a CSV file with the columns id and name [default: all that the split names]
    #[arg(long, value_name = "FILE")]
    classes: Option<PathBuf>,
    /// The rate of folders of frames [default: the dataset's own; 25 for a list]
    #[arg(long, value_name = "N", value_parser = super::values::rate)]
    fps: Option<f64>,
    /// Write in a folder that holds other things, and replace unfinished items' files that were changed
    #[arg(long)]
    force: bool,
    /// Do part I of N, counting from 0; the parts may share DIR
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    shard: Shard,
    /// Take only the first N items
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Work on N videos at once, which helps while a model server is waited for
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Which files each item gets [default: masks,rle,trace; trace for the Perception Test; with overlay for a list]
    #[arg(long, value_name = "LIST", value_enum, value_delimiter = ',', ignore_case = true)]
    outputs: Vec<Output>,
    /// Begin no further item once the run has cost this many US dollars
    #[arg(long, value_name = "USD", value_parser = parse_cost)]
    max_run_cost: Option<f64>,
    #[command(flatten)]
    flags: EngineFlags,
}

fn parse_cost(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&cost| cost > 0.0).ok_or("expected a number above 0, such as 2.50")
}

impl Run {
    fn source(&self) -> Result<(Box<dyn Source>, Vec<Output>)> {
        let asked_or =
            |usual: Vec<Output>| if self.outputs.is_empty() { usual } else { self.outputs.clone() };
        let is_list = self.dataset.eq_ignore_ascii_case(List::NAME);
        let dataset = (!is_list).then(|| self.dataset.parse::<Dataset>()).transpose()?;
        if self.classes.is_some() && !dataset.is_some_and(Dataset::is_localisation) {
            Err(Error::input("--classes is for action-localisation and sound-localisation"))
        } else if let Some(fps) = self.fps.filter(|fps| !(*fps > 0.0 && fps.is_finite())) {
            Err(Error::input(format!("the frame rate must be above 0, not {fps}")))
        } else if let Some(task) = dataset.and_then(Task::of) {
            let classes = self.classes.as_deref().map(read_classes).transpose()?;
            let challenge = Challenge::open(task, &self.root, self.split.as_deref(), classes)?;
            Ok((Box::new(challenge.with_videos()?), asked_or(vec![Output::Trace])))
        } else if let Some(dataset) = dataset {
            let benchmark = Benchmark::open(dataset, &self.root, self.split.as_deref())?;
            // Predictions are made from the RLE.
            let outputs = [asked_or(vec![Output::Masks, Output::Trace]), vec![Output::Rle]].concat();
            Ok((Box::new(benchmark.with_frames()?), outputs))
        } else if self.split.is_some() {
            Err(Error::input("a list has no splits; leave out --split"))
        } else {
            let usual = vec![Output::Masks, Output::Rle, Output::Overlay, Output::Trace];
            Ok((Box::new(List::read(&self.root)?), asked_or(usual)))
        }
    }

    pub fn run(mut self, progress: Progress) -> Result<Printout> {
        let (source, outputs) = self.source()?;
        let folder =
            (if self.force { RunFolder::anywhere } else { RunFolder::at })(&self.output, &self.root)?;
        let settings = &mut self.flags.settings;
        let has_usual_threshold = settings.threshold == Settings::default().threshold;
        settings.assume_present |= source.targets_are_present() && has_usual_threshold;
        let served = self.flags.servers.local.clone();
        let engine = self.flags.engine(progress.background())?;
        let mut hashes = engine.hashes()?;
        if let Some(served) = served {
            hashes["served"] = served.weights_hash(&progress)?.into();
        }
        if let Some(tagger) = engine.hearing.own_tagger_identity()? {
            hashes["sound_tagger"] = tagger.into();
        }
        let mut settings = json!(engine.settings);
        settings["fps"] = self.fps.into();
        let options = Options {
            shard: self.shard,
            limit: self.limit.map(|limit| limit as usize),
            jobs: self.jobs.into(),
            outputs,
            fps: self.fps,
            force: self.force,
            max_cost_usd: self.max_run_cost,
            settings,
            hashes,
        };
        let work = |job: &Job, request: &Request| request.perform(&engine, job).map(drop);
        answer(run(&*source, &folder, &options, &work, &progress)?)
    }
}

fn spent(Ledger { usage, seconds }: Ledger) -> String {
    let tokens = usage.prompt_tokens.zip(usage.completion_tokens);
    let tokens =
        tokens.map_or("tokens unknown".into(), |(read, written)| format!("{read} + {written} tokens"));
    let cost = usage.cost_usd.map_or("cost unknown".into(), |cost| format!("${cost:.2}"));
    format!("Used: {} model calls, {tokens}, {cost}, {seconds:.0} s of work.", usage.calls)
}

fn answer(Report { counts, ledger, failures, stopped, conclusion }: Report) -> Result<Printout> {
    let Counts { finished, failed, pending } = counts;
    let mut lines = Vec::from_iter(conclusion.scores.as_ref().map(Scores::to_string));
    lines.extend([format!("Run: {finished} finished, {failed} failed, {pending} pending."), spent(ledger)]);
    lines.extend(conclusion.notes);
    let failure = match (&stopped, failures.first()) {
        (Some(reason), _) => Some(format!("stopped: {reason}; repeat the command to go on")),
        (None, Some((id, cause))) => Some(format!(
            "{} failed, and repeating the command retries them; first {id}: {cause}",
            failures.len()
        )),
        (None, None) => None,
    };
    let scores = conclusion.scores.as_ref().map(Scores::flat);
    let json = json!({ "items": counts, "ledger": ledger, "stopped": stopped, "scores": scores });
    Ok(Printout { failure, ..Printout::new(lines.join("\n"), json)? })
}
