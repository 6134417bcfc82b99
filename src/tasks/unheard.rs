//! What kept a video's sound from being heard in full. A sound that may have been missed is not absent.

use crate::Result;
use crate::tools::{Context, Workspace};

pub const DAMAGED: &str = "some of the sound cannot be decoded, and was not heard";

/// Warnings for a task that has listened.
pub fn hindrances(context: &Context) -> Result<Vec<String>> {
    let (Context { perception, video, .. }, (from_s, to_s)) = (context, context.times(&context.range));
    let untagged = perception.why_untagged()?.map(|why| format!("there is no sound tagger: {why}"));
    let damaged = perception.listen(video, from_s, to_s)?.has_gaps.then(|| DAMAGED.to_owned());
    Ok(untagged.into_iter().chain(damaged).collect())
}

/// Warnings for a task whose selector may speak of sound.
pub fn about_selector(work: &Workspace) -> Result<Vec<String>> {
    let Context { perception, video, .. } = work.context;
    let cause = match (work.selector.speaks_of_sound(), video.has_audio()) {
        (false, _) => return Ok(Vec::new()),
        (true, false) => "the video has none",
        (true, true) if !perception.hears(video) => "hearing is turned off",
        (true, true) if work.verdict.is_none() => return Ok(Vec::new()),
        (true, true) => return hindrances(work.context),
    };
    Ok(vec![format!("the sentence speaks of sound, and {cause}")])
}
