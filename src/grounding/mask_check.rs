//! Checks final masks for the ways in which a tracker goes wrong.

use serde_json::json;

use super::visual_prompt::{Decision, VisualPrompt};
use super::{Context, Segmented, VisionBackend};
use crate::calibration::mask_check::*;
use crate::geometry::{median, spread};
use crate::ids::{CandidateId, FrameIndex};
use crate::llm::Model;
use crate::perception::Candidates;
use crate::{Error, Result};

const FRAMES_SHOWN: usize = 6;

/// The case of `prompts/reasons.txt` that an object's masks are wrong by.
fn fault(candidates: &Candidates, segmented: &Segmented, object: usize) -> Result<Option<&'static str>> {
    let share = |frame: FrameIndex| {
        segmented.masks.get(object, frame).map(|mask| mask.area() as f32 / mask.size().pixels() as f32)
    };
    let (seen, candidate) = (&segmented.seen[object], &candidates[segmented.candidates[object]]);
    let shares = spread(0..seen.len(), FRAMES_SHOWN)
        .into_iter()
        .map(|at| share(seen[at]))
        .collect::<Result<Vec<_>>>()?;
    let floods = median(shares) > FLOOD && share(candidate.clearest.0)? < FLOOD / 2.0;
    Ok(if seen.is_empty() { Some("empty") } else { floods.then_some("flood") })
}

fn rejected(context: &Context, segmented: &Segmented, model: &dyn Model) -> Result<Vec<(usize, String)>> {
    let (numbers, mut prompt) = (&segmented.candidates, VisualPrompt::default());
    let each = (FRAMES_SHOWN / numbers.len()).max(2);
    let mut frames: Vec<FrameIndex> = segmented
        .seen
        .iter()
        .flat_map(|seen| spread(0..seen.len(), each).into_iter().map(|at| seen[at]))
        .collect();
    frames.sort_unstable();
    frames.dedup();
    for frame in context
        .clip
        .video
        .read(spread(0..frames.len(), 2 * FRAMES_SHOWN).into_iter().map(|at| frames[at]).collect())
    {
        let frame = frame?;
        let masks = (0..numbers.len())
            .map(|object| segmented.masks.get(object, frame.index))
            .collect::<Result<Vec<_>>>()?;
        prompt.frame(
            context,
            frame.index,
            &frame.image,
            &numbers.iter().copied().zip(&masks).collect::<Vec<_>>(),
        )?;
    }
    let question = context
        .client
        .prompts
        .render("verify", json!({ "sentence": &context.sentence, "numbers": numbers }))?;
    let judgement = prompt.ask(context, model, "verify", question, numbers, 0)?;
    let rejections = judgement.verdicts.into_iter().filter(|vote| vote.verdict == Decision::Reject);
    Ok(rejections
        .filter_map(|vote| Some((numbers.iter().position(|&number| number == vote.number)?, vote.reason)))
        .collect())
}

/// When the vision model cannot check masks: they are doubtful if it picked them, and no result if it never did.
fn unanswered(picks: &[CandidateId], segmented: &Segmented, cause: String) -> Result<Vec<(usize, String)>> {
    if !segmented.candidates.iter().all(|candidate| picks.contains(candidate)) {
        return Err(Error::failed(format!("the masks were neither chosen nor checked. {cause}")));
    }
    Ok((0..segmented.candidates.len()).map(|object| (object, cause.clone())).collect())
}

/// Each object whose masks are doubtful, with the reason.
pub fn doubts(
    context: &Context,
    candidates: &Candidates,
    segmented: &Segmented,
    picks: &[CandidateId],
) -> Result<Vec<(usize, String)>> {
    let mut doubts = Vec::new();
    for object in 0..segmented.candidates.len() {
        if let Some(case) = fault(candidates, segmented, object)? {
            doubts.push((object, context.client.phrase("reasons", case, json!({}))?));
        }
    }
    match &context.vision {
        VisionBackend::Strong(model) if doubts.is_empty() => match rejected(context, segmented, &**model) {
            Err(Error::Mistake(cause)) => unanswered(picks, segmented, cause),
            rejections => rejections,
        },
        _ => Ok(doubts),
    }
}
