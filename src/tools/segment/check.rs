//! Checks final masks for the ways in which a tracker goes wrong.

use serde_json::json;

use super::Segmented;
use crate::agent::Failure;
use crate::geometry::median;
use crate::llm::LanguageModel;
use crate::perception::spread;
use crate::tools::exhibit::{Answer, Exhibit};
use crate::tools::{Eyes, Workspace};
use crate::{Error, Result};

const FLOOD: f32 = 0.9;
const FRAMES_SHOWN: usize = 6;

/// The case of `prompts/reasons.txt` that an object's masks are wrong by.
fn fault(work: &Workspace, segmented: &Segmented, object: usize) -> Result<Option<&'static str>> {
    let share = |frame: usize| {
        segmented.masks.get(object, frame).map(|mask| mask.area() as f32 / mask.size().pixels() as f32)
    };
    let (seen, candidate) = (&segmented.seen[object], &work.candidates.all[segmented.candidates[object]]);
    let shares = spread(0..seen.len(), FRAMES_SHOWN)
        .into_iter()
        .map(|at| share(seen[at]))
        .collect::<Result<Vec<_>>>()?;
    let floods = median(shares) > FLOOD && share(candidate.clearest.0)? < FLOOD / 2.0;
    Ok(if seen.is_empty() { Some("empty") } else { floods.then_some("flood") })
}

async fn rejected(
    work: &Workspace<'_>,
    segmented: &Segmented,
    model: &dyn LanguageModel,
) -> Result<Vec<(usize, String)>, Failure> {
    let (context, mut exhibit) = (work.context, Exhibit::default());
    let numbers: Vec<usize> = segmented.candidates.iter().map(|candidate| candidate + 1).collect();
    let each = (FRAMES_SHOWN / numbers.len()).max(2);
    let mut frames: Vec<usize> = segmented
        .seen
        .iter()
        .flat_map(|seen| spread(0..seen.len(), each).into_iter().map(|at| seen[at]))
        .collect();
    frames.sort_unstable();
    frames.dedup();
    for frame in context
        .video
        .read(spread(0..frames.len(), 2 * FRAMES_SHOWN).into_iter().map(|at| frames[at]).collect())
    {
        let frame = frame?;
        let masks = (0..numbers.len())
            .map(|object| segmented.masks.get(object, frame.index))
            .collect::<Result<Vec<_>>>()?;
        exhibit.frame(
            context,
            frame.index,
            &frame.image,
            &numbers.iter().copied().zip(&masks).collect::<Vec<_>>(),
        )?;
    }
    let question = context
        .counsel
        .prompts
        .render("verify", json!({ "sentence": context.sentence, "numbers": numbers }))?;
    let opinion = exhibit.ask(context, model, "verify", question, &numbers, 0).await?;
    let rejections = opinion.verdicts.into_iter().filter(|ruling| ruling.verdict == Answer::Reject);
    Ok(rejections
        .filter_map(|ruling| {
            Some((numbers.iter().position(|&number| number == ruling.number)?, ruling.reason))
        })
        .collect())
}

/// When the vision model cannot check masks: they are doubtful if it picked them, and no result if it never did.
fn unanswered(
    work: &Workspace,
    segmented: &Segmented,
    cause: String,
) -> Result<Vec<(usize, String)>, Failure> {
    let picks = work.verdict.as_ref().map(|verdict| verdict.picks()).unwrap_or_default();
    if !segmented.candidates.iter().all(|candidate| picks.contains(candidate)) {
        return Err(Error::failed(format!("the masks were neither chosen nor checked. {cause}")).into());
    }
    Ok((0..segmented.candidates.len()).map(|object| (object, cause.clone())).collect())
}

/// Each object whose masks are doubtful, with the reason.
pub async fn doubts(work: &Workspace<'_>, segmented: &Segmented) -> Result<Vec<(usize, String)>, Failure> {
    let mut doubts = Vec::new();
    for object in 0..segmented.candidates.len() {
        if let Some(case) = fault(work, segmented, object)? {
            doubts.push((object, work.context.counsel.phrase("reasons", case, json!({}))?));
        }
    }
    match work.context.eyes {
        Eyes::Strong(model) if doubts.is_empty() => match rejected(work, segmented, model).await {
            Err(Failure::Mistake(cause)) => unanswered(work, segmented, cause),
            rejections => rejections,
        },
        _ => Ok(doubts),
    }
}
