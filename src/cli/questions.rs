//! The commands that answer in words and times.

use clap::Args;

use super::Printout;
use super::tasks::{Destination, EngineFlags, Input, answer};
use crate::progress::Progress;
use crate::{Question, Result, Sense};

#[derive(Args)]
pub struct Ask {
    #[command(flatten)]
    input: Input,
    question: String,
    /// An answer to choose from; repeat for each
    #[arg(long = "option", value_name = "TEXT", allow_hyphen_values = true)]
    options: Vec<String>,
    /// Also track and mask what the answer is about
    #[arg(long)]
    ground: bool,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    flags: EngineFlags,
}

impl Ask {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        let job = self.destination.job(self.input);
        let question = Question { text: self.question, options: self.options, ground: self.ground };
        answer(&self.flags.engine(progress)?.ask(&job, &question)?, &job.folder)
    }
}

#[derive(Args)]
pub struct Locate {
    #[command(flatten)]
    input: Input,
    /// The actions or sounds to find
    #[arg(value_name = "TEXT", required = true)]
    names: Vec<String>,
    /// Where to look for them
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    by: Sense,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    flags: EngineFlags,
}

impl Locate {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        let job = self.destination.job(self.input);
        answer(&self.flags.engine(progress)?.locate(&job, &self.names, self.by)?, &job.folder)
    }
}
