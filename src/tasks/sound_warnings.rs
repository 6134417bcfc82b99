//! What kept a video's sound from being heard in full. A sound that may have been missed is not absent.

use crate::Result;
use crate::agent::State;
use crate::context::Context;

pub const DAMAGED: &str = "some of the sound cannot be decoded, and was not heard";

/// Warnings for a task that has listened.
pub fn obstacles(context: &Context) -> Result<Vec<String>> {
    let (Context { hearing, clip, .. }, (from_s, to_s)) = (context, context.clip.times(&context.clip.range));
    let untagged = hearing.why_untagged()?.map(|why| format!("there is no sound tagger: {why}"));
    let damaged = hearing.listen(&clip.video, from_s, to_s)?.has_gaps.then(|| DAMAGED.to_owned());
    Ok(untagged.into_iter().chain(damaged).collect())
}

/// Warnings for a task whose selector may speak of sound.
pub fn about_selector(context: &Context, state: &State) -> Result<Vec<String>> {
    let cause = match (state.selector.speaks_of_sound(), context.clip.video.has_audio()) {
        (false, _) => return Ok(Vec::new()),
        (true, false) => "the video has none",
        (true, true) if !context.hears() => "hearing is turned off",
        (true, true) if state.verdict.is_none() => return Ok(Vec::new()),
        (true, true) => return obstacles(context),
    };
    Ok(vec![format!("the sentence speaks of sound, and {cause}")])
}
