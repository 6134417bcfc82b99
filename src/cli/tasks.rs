//! The commands that run one task.

use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::Args;

use super::Printout;
pub use super::engine_flags::EngineFlags;
pub use super::values::{parse_box, parse_mark};
use super::values::{parse_point, rate, seconds};
use crate::Result;
use crate::progress::Progress;
use crate::tasks::{self, Job, Outcome, Output, Status};

const DEMO_SENTENCE: &str = "the black car driving away";
/// One shot of the sample video, in seconds. Several cars are in view, and this one throughout.
const DEMO_SPAN: Range<f64> = 5.48..7.48;

#[derive(Args)]
pub struct Input {
    /// A video file, a folder of frames or an image file
    video: PathBuf,
    /// Sound to use in place of the video's own
    #[arg(long, value_name = "FILE")]
    audio: Option<PathBuf>,
    /// The frame rate of images, such as 25 or 30000/1001 [default: frames over the sound's length, else 25]
    #[arg(long, value_name = "N", value_parser = rate)]
    fps: Option<f64>,
    /// Begin at this time, such as 90, 1:30 or 0.2s
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, value_parser = seconds)]
    from: Option<f64>,
    /// End at this time
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, value_parser = seconds)]
    to: Option<f64>,
}

impl Input {
    pub fn job(self, folder: PathBuf) -> Job {
        Job {
            audio: self.audio,
            fps: self.fps,
            from_s: self.from,
            to_s: self.to,
            ..Job::new(self.video, folder)
        }
    }
}

#[derive(Args)]
pub struct Destination {
    /// The folder for the results
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Which files to write [default: all]
    #[arg(long, value_name = "LIST", value_enum, value_delimiter = ',', ignore_case = true)]
    outputs: Vec<Output>,
    /// Replace the folder's result even if it was corrected or changed, or the new one is undecided
    #[arg(long)]
    force: bool,
}

impl Destination {
    pub fn job(self, input: Input) -> Job {
        let job = Job { force: self.force, ..input.job(self.output) };
        if self.outputs.is_empty() { job } else { Job { outputs: self.outputs, ..job } }
    }
}

pub fn answer(outcome: &Outcome, folder: &Path) -> Result<Printout> {
    let mut lines = vec![outcome.answer.clone().unwrap_or_else(|| outcome.status.to_string())];
    let span = |start_s: f64, end_s: f64| format!("  {start_s:.2} to {end_s:.2} s");
    lines.extend(
        outcome.evidence.iter().map(|cited| format!("{}: {}", span(cited.start_s, cited.end_s), cited.note)),
    );
    lines.extend(
        outcome.segments.iter().map(|found| {
            format!("{}: {} ({:.2})", span(found.start_s, found.end_s), found.label, found.score)
        }),
    );
    for object in &outcome.objects {
        let span = object.boxes.keys().next().zip(object.boxes.keys().next_back());
        let seen = span.map_or("never seen".into(), |(first, last)| {
            format!("on {} frames, from {first} to {last}", object.boxes.len())
        });
        lines.push(format!("  {} {}: {seen}", object.id, object.label));
    }
    lines.extend(outcome.points.iter().map(|point| format!("  {point}")));
    lines.extend(outcome.stopped.iter().map(|reason| format!("stopped: {reason}")));
    if outcome.guess {
        lines.push("a guess: nothing in the video decided among the options".into());
    } else if let Some(reasoning) = outcome.reasoning.as_ref().filter(|reasoning| reasoning.close_call) {
        let rival = reasoning.runners_up.first().map_or(String::new(), |other| {
            format!(
                "; the runner-up is candidate {} ({}), at {:?} on frame {}",
                other.candidate, other.label, other.rect, other.frame
            )
        });
        lines.push(format!("close call: {:.0}% sure{rival}", 100.0 * reasoning.confidence.unwrap_or(0.0)));
        lines.push("  check it in report.html, or let a stronger model choose with --serve".into());
    }
    let unchecked = outcome.reasoning.iter().filter(|reasoning| !reasoning.unchecked.is_empty());
    lines.extend(unchecked.map(|reasoning| format!("not checked: {}", reasoning.unchecked.join("; "))));
    lines.extend(outcome.warnings.iter().map(|warning| format!("warning: {warning}")));
    lines.push(format!("results in {}", folder.display()));
    let failure = outcome
        .stopped
        .as_ref()
        .filter(|_| outcome.status == Status::Undecided)
        .map(|reason| format!("undecided: {reason}"));
    Ok(Printout { failure, ..Printout::new(lines.join("\n"), outcome)? })
}

#[derive(Args)]
pub struct Segment {
    #[command(flatten)]
    input: Input,
    /// What to find, such as "the two goats on the left"
    text: String,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    flags: EngineFlags,
}

impl Segment {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        let job = self.destination.job(self.input);
        answer(&self.flags.engine(progress)?.segment(&job, &self.text)?, &job.folder)
    }
}

#[derive(Args)]
pub struct Track {
    #[command(flatten)]
    input: Input,
    /// An object to follow, boxed on one frame; repeat for more
    #[arg(long = "box", value_name = "FRAME:X1,Y1,X2,Y2", required_unless_present = "points", value_parser = parse_box)]
    boxes: Vec<(usize, [f32; 4])>,
    /// A point to follow, placed on one frame; repeat for more
    #[arg(long = "point", value_name = "FRAME:X,Y", value_parser = parse_point)]
    points: Vec<(usize, [f32; 2])>,
    /// A name for all boxes; repeat it to name each in turn
    #[arg(long = "label", value_name = "NAME")]
    labels: Vec<String>,
    /// Also follow the other things on each box's frame that look like it
    #[arg(long, requires = "boxes")]
    more_like: bool,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    flags: EngineFlags,
}

impl Track {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        let job = self.destination.job(self.input);
        let engine = self.flags.engine(progress)?;
        let mut marks = tasks::Marks::new(&self.boxes, &self.points).labelled(&self.labels)?;
        marks.more_like = self.more_like;
        answer(&engine.track_marks(&job, &marks)?, &job.folder)
    }
}

#[derive(Args)]
pub struct Replay {
    /// The folder of an earlier task
    #[arg(value_name = "DIR")]
    recording: PathBuf,
    /// The folder for the new results
    #[arg(long, short, value_name = "DIR2")]
    output: PathBuf,
    /// Replace the folder's result even if it was corrected or changed, or the new one is undecided
    #[arg(long)]
    force: bool,
    /// Where the video is now, if it has moved
    #[arg(long, value_name = "VIDEO")]
    video: Option<PathBuf>,
    #[command(flatten)]
    machine: super::flags::MachineFlags,
}

impl Replay {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        let (outcome, difference) = tasks::replay(
            &self.recording,
            (&self.output, self.force),
            self.video.as_deref(),
            &self.machine.into(),
            progress,
        )?;
        let mut answer = answer(&outcome, &self.output)?;
        if difference.is_none() {
            answer.text.push_str("\nevery step is as recorded");
        }
        Ok(Printout { failure: difference.or(answer.failure), ..answer })
    }
}

#[derive(Args)]
pub struct Demo {
    /// The folder for the results
    #[arg(long, short, value_name = "DIR", default_value = "referent-demo")]
    output: PathBuf,
    /// Replace the folder's result even if it was corrected or changed, or the new one is undecided
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    flags: EngineFlags,
}

impl Demo {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        let engine = self.flags.engine(progress.clone())?;
        engine.expect_segmenting();
        let Range { start, end } = DEMO_SPAN;
        let mut job = Job::new(engine.store.demo_video()?, self.output);
        (job.from_s, job.to_s, job.force) = (Some(start), Some(end), self.force);
        progress.say(&format!(
            "referent segment {} \"{DEMO_SENTENCE}\" --from {start} --to {end} -o {}",
            job.video.display(),
            job.folder.display()
        ));
        answer(&engine.segment(&job, DEMO_SENTENCE)?, &job.folder)
    }
}
