//! `measure`: what the scripts in `tools/fit` train on.

use serde::Deserialize;

use super::tasks::EngineFlags;
use crate::progress::Progress;
use crate::tasks::Job;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Measure {
    #[command(flatten)]
    flags: EngineFlags,
}

#[derive(Deserialize)]
struct Item {
    path: std::path::PathBuf,
    text: String,
}

impl Measure {
    /// Answers each JSON line on stdin with one on stdout.
    pub fn run(self, progress: Progress) -> Result<()> {
        let engine = self.flags.engine(progress)?;
        for item in serde_json::Deserializer::from_reader(std::io::stdin()).into_iter() {
            let Item { path, text } = item.map_err(|cause| Error::input(format!("stdin: {cause}")))?;
            println!("{}", engine.measure(&Job::new(path, ""), &text)?);
        }
        Ok(())
    }
}
