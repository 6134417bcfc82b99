//! The ways in which work can fail, told apart by who can mend them.

use std::fmt::Display;
use std::path::Path;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why work did not finish. Each variant prints as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is at fault; the message names it and says how.
    #[error("{0}")]
    Input(String),
    /// The user asked the work to stop.
    #[error("interrupted")]
    Interrupted,
    /// A model's mistake, which it is told of so that it can try again. No task ends with it.
    #[error("{0}")]
    Mistake(String),
    /// The agent must stop for this reason. The task then gives its best answer so far.
    #[error("{0}")]
    Stopped(String),
    /// The machinery failed: a download, a disk, a model or a server.
    #[error("{0:#}")]
    Failed(#[from] anyhow::Error),
}

impl Error {
    pub(crate) fn input(message: impl Display) -> Self {
        Self::Input(message.to_string())
    }

    /// A fault in a file or folder that the user gave.
    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }

    /// A failure of the machinery, such as a [`Model`](crate::Model) or a [`Tool`](crate::Tool) may report.
    pub fn failed(message: impl Display) -> Self {
        Self::Failed(anyhow::anyhow!("{message}"))
    }
}
