//! `doctor`: one line for each thing that a task depends on.

use serde_json::json;

use super::Answer;
use super::tasks::EngineFlags;
use crate::Result;
use crate::progress::Progress;
use crate::tasks::{Finding, checkup};

#[derive(clap::Args)]
pub struct Doctor {
    #[command(flatten)]
    flags: EngineFlags,
}

impl Doctor {
    pub fn run(self, progress: Progress) -> Result<Answer> {
        let findings = checkup(self.flags.settings, &self.flags.servers, &self.flags.machine, progress)?;
        let row = |Finding { name, ok, detail }: &Finding| {
            format!("{:5} {name:12} {detail}", if *ok { "ok" } else { "FAULT" })
        };
        let faults: Vec<_> =
            findings.iter().filter(|finding| !finding.ok).map(|finding| finding.name).collect();
        let failure = (!faults.is_empty()).then(|| format!("at fault: {}", faults.join(", ")));
        let text = findings.iter().map(row).collect::<Vec<_>>().join("\n");
        Ok(Answer { failure, ..Answer::new(text, json!({ "checks": findings }))? })
    }
}
