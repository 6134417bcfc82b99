//! `mcp`: a server that lives as long as its client.

use std::path::PathBuf;

use super::tasks::EngineFlags;
use crate::Result;
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Mcp {
    /// The only folders that the client may have read or written. Relative paths start in the first
    #[arg(value_name = "FOLDER", required = true)]
    roots: Vec<PathBuf>,
    #[command(flatten)]
    flags: EngineFlags,
}

impl Mcp {
    pub fn run(self, progress: Progress) -> Result<()> {
        crate::mcp::serve(self.flags.engine(progress)?, &self.roots)
    }
}
