//! Takes up a finished trace again, so that more events can follow it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use super::{BLOBS, FILE_NAME, Trace, Usage};
use crate::Result;
use crate::progress::Progress;
use crate::store::{FileContext, is_sha256};

impl Trace {
    /// A copy in `folder` of the trace in `earlier`, which ended after `step`, having used `usage` and `stages`.
    /// Its start event names `video` as the input, so that later commands find one that has moved.
    pub fn resume(
        folder: &Path,
        earlier: &Path,
        video: &Path,
        (step, usage, mut stages): (usize, Usage, BTreeMap<String, f64>),
        progress: &Progress,
    ) -> Result<Self> {
        let (mut trace, source) = (Self::create(folder, progress)?, earlier.join(FILE_NAME));
        let elapsed = Duration::try_from_secs_f64(stages.remove("total").unwrap_or(0.0)).unwrap_or_default();
        trace.started = trace.started.checked_sub(elapsed).unwrap_or(trace.started);
        // Line by line as it is, so that what a later release wrote stays, and a line cut short does not.
        let bytes = fs::read(&source).reading(&source)?;
        let mut state = trace.state();
        for line in bytes.split(|&byte| byte == b'\n') {
            let Ok(mut event) = serde_json::from_slice::<serde_json::Value>(line) else { continue };
            if let Some(path) = event.pointer_mut("/input/video") {
                *path = video.to_string_lossy().into();
            }
            writeln!(state.file, "{event}").writing(folder)?;
        }
        (state.step, state.usage, state.stages) = (step, usage, stages);
        drop(state);
        for blob in fs::read_dir(earlier.join(BLOBS)).into_iter().flatten() {
            let path = blob.reading(earlier)?.path();
            if path.is_file() && path.file_name().is_some_and(|name| is_sha256(&name.to_string_lossy())) {
                trace.store(&fs::read(&path).reading(&path)?)?;
            }
        }
        Ok(trace)
    }
}
