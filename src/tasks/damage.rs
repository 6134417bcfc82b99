//! What a damaged video means for a result. A frame that the decoder patched up may have shown anything.

use super::job::TaskContext;
use super::outcome::TaskResult;
use super::{Engine, Status};
use crate::Result;

/// A sentence about the damage in the task's range, if it has any.
pub(super) fn describe(engine: &Engine, task: &TaskContext) -> Result<Option<String>> {
    let TaskContext { video, range, .. } = task;
    // Asked apart from the work, which may have come from the cache and decoded nothing.
    let first = engine
        .cache
        .get_or("damage", &(video.content_key()?, range), || video.first_damaged(range.clone()))?;
    Ok(first.map(|frame| {
        format!(
            "the video is damaged at frame {frame} ({:.2} s), so not all of it was seen",
            video.time_s(frame)
        )
    }))
}

/// Warns of damage, and takes back an "absent" that rests on it.
pub(super) fn allow_for(engine: &Engine, task: &TaskContext, mut result: TaskResult) -> Result<TaskResult> {
    let Some(damage) = describe(engine, task)? else { return Ok(result) };
    if result.status == Status::Absent {
        result.status = Status::Undecided;
        if let Some(reasoning) = &mut result.reasoning {
            reasoning.confidence = None;
            reasoning.close_call = false;
        }
    }
    if result.status == Status::Undecided {
        result.stopped.get_or_insert_with(|| damage.clone());
    }
    result.warnings.push(damage);
    Ok(result)
}
