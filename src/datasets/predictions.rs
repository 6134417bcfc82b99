//! What is scored, and the loop over its items.

use std::path::PathBuf;
use std::sync::Mutex;

use rayon::prelude::*;

use crate::Result;
use crate::progress::{Progress, Unit};

pub struct Predictions {
    pub path: PathBuf,
    /// Whether a run wrote them, so that whatever is not there failed or was never reached.
    pub of_run: bool,
}

/// Does `work` on each of `items` in parallel, as one stage, and keeps their order.
pub(super) fn each<T: Sync, R: Send>(
    items: &[T],
    progress: &Progress,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let stage = Mutex::new(progress.stage("scoring", Unit::Items, items.len() as u64));
    let counted = |item| {
        let result = work(item)?;
        stage.lock().expect("advancing a stage does not panic").advance(1)?;
        Ok(result)
    };
    items.par_iter().map(counted).collect()
}
