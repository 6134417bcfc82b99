//! `doctor`: one line for each thing that a task depends on.

use serde_json::json;

use super::Printout;
use super::tasks::EngineFlags;
use crate::Result;
use crate::progress::Progress;
use crate::tasks::{Finding, doctor};

#[derive(clap::Args)]
pub struct Doctor {
    #[command(flatten)]
    flags: EngineFlags,
}

impl Doctor {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        let result = doctor(self.flags.settings, &self.flags.servers, &self.flags.machine, progress)?;
        let row = |Finding { name, ok, detail }: &Finding| {
            format!("{:5} {name:12} {detail}", if *ok { "ok" } else { "FAULT" })
        };
        let faults: Vec<_> =
            result.iter().filter(|finding| !finding.ok).map(|finding| finding.name).collect();
        let failure = (!faults.is_empty()).then(|| format!("at fault: {}", faults.join(", ")));
        let text = result.iter().map(row).collect::<Vec<_>>().join("\n");
        Ok(Printout { failure, ..Printout::new(text, json!({ "checks": result }))? })
    }
}
