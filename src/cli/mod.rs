//! The command line: arguments, progress and exit codes.

mod config;
mod display;
mod doctor;
mod editing;
mod engine_flags;
mod flags;
mod help;
mod mcp;
mod measure;
mod models;
mod moved;
mod probe;
mod questions;
mod run;
mod score;
mod tally;
mod tasks;
mod values;
mod view;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::progress::Progress;
use crate::{Error, Result};

/// After an interrupt, work gets this long to close its trace.
const GRACE: Duration = Duration::from_millis(1500);
const INTERRUPTED: u8 = 130;

/// Finds what a sentence refers to in a video.
#[derive(Parser)]
#[command(
    name = "referent",
    version,
    after_help = "\
Examples:
  referent demo
  referent segment holiday.mp4 \"the child who waves first\" -o out
  referent track holiday.mp4 --box 0:120,80,260,300 -o out"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the answer as one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Show no progress and no steps
    #[arg(long, short, global = true)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Mask what a sentence refers to, on every frame
    Segment(tasks::Segment),
    /// Answer a question, with the spans that support the answer
    Ask(questions::Ask),
    /// Find when named actions or sounds happen
    Locate(questions::Locate),
    /// Follow boxed objects forwards and backwards
    Track(tasks::Track),
    /// Run a benchmark, or your own list of videos and sentences
    Run(run::Run),
    /// Score predictions against a benchmark's truth
    Score(score::Score),
    /// Open a task's reasoning, or a run's items, as a page or as text
    View(view::View),
    /// Run a task again from its recorded model replies, and compare
    Replay(tasks::Replay),
    /// Correct a result without starting again
    Fix(editing::Fixes),
    /// Write a result for other programs: a blurred video, YOLO, COCO, MOT, mattes and cut-outs
    Export(editing::Exporting),
    /// Show what is understood of a video, and save frames of it
    Probe(probe::Probe),
    /// List the models, or fetch them ahead
    Models(models::Models),
    /// List or clear what has been computed and kept
    Cache(models::Cache),
    /// Segment a sample video
    Demo(tasks::Demo),
    /// Check this machine and the configured model server
    Doctor(doctor::Doctor),
    /// Offer the tasks as MCP tools on stdin and stdout
    Mcp(mcp::Mcp),
    /// Choose for sentences on stdin without making masks, for the fitting scripts
    #[command(hide = true)]
    Measure(measure::Measure),
    /// Print a shell's completion script
    Completions(help::Completions),
}

/// What a command has to say, for people and for programs.
struct Printout {
    text: String,
    json: serde_json::Value,
    /// Why the exit code is 1 although there is an answer.
    failure: Option<String>,
}

impl Printout {
    fn new(text: String, json: impl serde::Serialize) -> Result<Self> {
        Ok(Self { text, json: serde_json::to_value(json).map_err(Error::failed)?, failure: None })
    }
}

/// Ignores SIGHUP from now on, and tells whether it was ignored already, as it is under `nohup`.
#[cfg(unix)]
fn ignore_hangups() -> bool {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) == libc::SIG_IGN }
}

fn cancel_on_signal(progress: Progress) {
    #[cfg(unix)]
    let is_detached = ignore_hangups();
    let handled = ctrlc::set_handler(move || {
        progress.cancel();
        std::thread::sleep(GRACE);
        display::clear_bar();
        display::complain("interrupted");
        std::process::exit(INTERRUPTED.into());
    });
    // `ctrlc` takes SIGHUP over whether or not it was ignored.
    #[cfg(unix)]
    if is_detached {
        ignore_hangups();
    }
    if let Err(cause) = handled {
        tracing::debug!("signals will end the process at once: {cause}");
    }
}

fn run(arguments: Vec<OsString>) -> Result<()> {
    let matches = config::with_defaults(help::with_examples(Arguments::command()))?
        .try_get_matches_from(arguments)
        .map_err(config::usage_error)?;
    let Arguments { command, json, quiet } =
        Arguments::from_arg_matches(&matches).map_err(config::usage_error)?;
    let progress =
        if quiet { Progress::default() } else { Progress::new(Arc::new(display::Terminal::default())) };
    cancel_on_signal(progress.clone());
    let answer = match command {
        Command::Segment(command) => command.run(progress),
        Command::Ask(command) => command.run(progress),
        Command::Locate(command) => command.run(progress),
        Command::Track(command) => command.run(progress),
        Command::Run(command) => command.run(progress),
        Command::Score(command) => command.run(progress),
        Command::View(command) => command.run(progress),
        Command::Replay(command) => command.run(progress),
        Command::Probe(command) => command.run(progress),
        Command::Models(command) => command.run(progress),
        Command::Cache(command) => command.run(),
        Command::Demo(command) => command.run(progress),
        Command::Fix(command) => command.run(progress),
        Command::Export(command) => command.run(&matches, progress),
        Command::Doctor(command) => command.run(progress),
        Command::Mcp(command) => return command.run(progress),
        Command::Measure(command) => return command.run(progress),
        Command::Completions(command) => command.run(),
    }?;
    display::clear_bar();
    let text = if json { answer.json.to_string() } else { display::printable(&answer.text) };
    match writeln!(std::io::stdout(), "{text}") {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot print the answer: {cause}")))
        }
        _ => answer.failure.map_or(Ok(()), |failure| Err(Error::failed(failure))),
    }
}

/// The `referent` command.
pub fn main() -> ExitCode {
    exit_code(std::env::args_os().collect()).into()
}

/// The command in a process that has other `arguments` of its own, as Python's has.
#[doc(hidden)]
pub fn exit_code(arguments: Vec<OsString>) -> u8 {
    let filter = tracing_subscriber::EnvFilter::try_from_env("REFERENT_LOG").unwrap_or_else(|_| "off".into());
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    let ended = run(arguments);
    display::clear_bar();
    let Err(error) = ended else { return 0 };
    display::complain(&error.to_string());
    match error {
        Error::Input(_) => 2,
        Error::Interrupted => INTERRUPTED,
        Error::Failed(_) | Error::Mistake(_) | Error::Stopped(_) => 1,
    }
}
