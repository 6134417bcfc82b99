//! Checks final masks for the ways in which a tracker goes wrong, and lets a strong vision model mend them.

use std::collections::BTreeSet;

use serde_json::json;

use super::frames;
use super::make::make_masks;
use crate::calibration::mask_check::*;
use crate::context::{Context, Segmented};
use crate::geometry::{median, spread};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::llm::{Content, Model};
use crate::query::Selector;
use crate::sight::{
    Consultation, Decision, Edited, Judgement, MOST_EDITS, MOST_PICTURES, VisualPrompt, add_unless_near,
    grid, is_small, near_copy_gap, some_of,
};
use crate::{Error, Result};

const FRAMES_MEASURED: usize = 6;
/// A vision model may correct the masks at each look but the last.
const MOST_LOOKS: usize = 3;
/// Of each small object.
const CLOSE_VIEWS: usize = 3;

/// The case of `prompts/reasons.txt` that an object's masks are wrong by.
fn fault(candidates: &Instances, segmented: &Segmented, object: usize) -> Result<Option<&'static str>> {
    let share = |frame: FrameIndex| {
        segmented.masks.get(object, frame).map(|mask| mask.area() as f32 / mask.size().pixels() as f32)
    };
    let (seen, candidate) = (&segmented.seen[object], &candidates[segmented.candidates[object]]);
    let shares = spread(0..seen.len(), FRAMES_MEASURED)
        .into_iter()
        .map(|at| share(seen[at]))
        .collect::<Result<Vec<_>>>()?;
    let floods = median(shares) > FLOOD && share(candidate.clearest.0)? < FLOOD / 2.0;
    Ok(if seen.is_empty() { Some("empty") } else { floods.then_some("flood") })
}

/// The `frames` with their masks, and close views of small objects.
fn pictures(context: &Context, made: &Segmented, frames: Vec<FrameIndex>) -> Result<VisualPrompt> {
    let (numbers, mut prompt) = (&made.candidates, VisualPrompt::default());
    let mut small = Vec::new();
    for frame in context.clip.video.read(frames) {
        let frame = frame?;
        let masks = (0..numbers.len())
            .map(|object| made.masks.get(object, frame.index))
            .collect::<Result<Vec<_>>>()?;
        let objects = Vec::from_iter(numbers.iter().copied().zip(&masks));
        prompt.frame(context, frame.index, &frame.image, Some(&objects))?;
        let tiny = objects.into_iter().filter(|(_, mask)| !mask.is_empty() && is_small(mask));
        small.extend(tiny.map(|(number, _)| (number, frame.index)));
    }
    let mut views = Vec::new();
    for (object, &number) in numbers.iter().enumerate() {
        let own = Vec::from_iter(small.iter().filter(|(other, _)| *other == number).map(|(_, frame)| *frame));
        let mut frames = BTreeSet::new();
        add_unless_near(&mut frames, some_of(&own, CLOSE_VIEWS), near_copy_gap(context, &context.clip.range));
        views.extend(frames.into_iter().map(|frame| (object, frame)));
    }
    for at in spread(0..views.len(), MOST_PICTURES.saturating_sub(prompt.count())) {
        let (object, frame) = views[at];
        prompt.crop(context, numbers[object], frame, &made.masks.get(object, frame)?)?;
    }
    Ok(prompt)
}

/// The model's looks at the masks, between which its corrections are tracked.
struct Looks<'a> {
    context: &'a Context,
    model: &'a dyn Model,
    selector: &'a Selector,
    /// The candidates that it has picked or drawn itself.
    chosen: Vec<CandidateId>,
    /// Those that it drew during this check, which it may take back by rejecting them.
    drawn: Vec<CandidateId>,
    /// What came of its last edits.
    edited: Edited,
    shown: VisualPrompt,
}

impl Looks<'_> {
    fn ask(&mut self, candidates: &Instances, made: &Segmented, look: usize) -> Result<Judgement> {
        let (context, numbers, may_edit) = (self.context, &made.candidates, look + 1 < MOST_LOOKS);
        let cuts = frames::across_cuts(context, candidates, made);
        let mended = Vec::from_iter(self.edited.frames.iter().copied());
        let needed =
            cuts.iter().flat_map(|&(_, frame, best)| [frame, best]).chain(some_of(&mended, MOST_EDITS));
        self.shown = pictures(context, made, frames::frames(context, made, look, needed)?)?;
        let failures =
            Vec::from_iter(numbers.iter().filter_map(|at| Some((at, candidates.failures.get(at)?))));
        let values = json!({
            "sentence": context.sentence, "numbers": numbers, "cuts": cuts, "failures": failures,
            "may_add": may_edit, "grid": grid(context), "failed": self.edited.failed,
        });
        let question = context.client.prompts.render("verify", values)?;
        let cuts = Vec::from_iter(cuts.into_iter().map(|(number, frame, _)| (number, frame)));
        let consultation = Consultation {
            purpose: "verify",
            question,
            open: numbers,
            rivals: &[],
            cuts: &cuts,
            may_edit,
            also_asked: &[],
        };
        consultation.ask(context, self.model, &self.shown)
    }

    /// Takes one look, and says whether the masks need another.
    fn take(&mut self, candidates: &mut Instances, made: &mut Segmented, look: usize) -> Result<bool> {
        let Judgement { verdicts, edits, confidence, .. } = match self.ask(candidates, made, look) {
            // Masks that it cannot check are doubtful if it picked them, and no result if it never did.
            Err(Error::Mistake(cause)) if made.candidates.iter().all(|at| self.chosen.contains(at)) => {
                made.doubts = (0..made.candidates.len()).map(|object| (object, cause.clone())).collect();
                return Ok(false);
            }
            Err(Error::Mistake(cause)) => {
                return Err(Error::failed(format!("the masks were neither chosen nor checked. {cause}")));
            }
            judgement => judgement?,
        };
        self.chosen.extend(&made.candidates);
        made.candidates.iter().for_each(|at| drop(candidates.failures.remove(at)));
        let doubted = verdicts.into_iter().filter(|vote| vote.verdict != Decision::Accept);
        candidates.failures.extend(doubted.map(|vote| (vote.number, vote.reason)));

        let edited = edits.apply(self.context, candidates, Some(made))?;
        let is_replaced = |at: &CandidateId| {
            let is_given_up = candidates.failures.contains_key(at) && !edited.changed.contains(at);
            edited.split.contains(at)
                || edited.absorbed.contains(at)
                || (is_given_up && (self.drawn.contains(at) || !edited.added.is_empty()))
        };
        let mut numbers = Vec::from_iter(made.candidates.iter().copied().filter(|at| !is_replaced(at)));
        numbers.extend(&edited.added);
        if !numbers.is_empty() && (numbers != made.candidates || !edited.changed.is_empty()) {
            *made = make_masks(self.context, candidates, self.selector, &numbers)?;
        }
        let failure = |(object, at)| Some((object, candidates.failures.get(at)?.clone()));
        made.doubts = made.candidates.iter().enumerate().filter_map(failure).collect();
        self.chosen.extend(&edited.added);
        self.drawn.extend(&edited.added);
        made.confidence = confidence;
        // A mend to masks that it accepts is a small one, and needs no other look unless it failed.
        let is_settled = made.doubts.is_empty() && edited.added.is_empty() && edited.failed.is_empty();
        self.edited = edited;
        Ok(!edits.is_empty() && !is_settled)
    }
}

/// Sets the doubts of the masks that were `made`. A strong vision model may correct them meanwhile, and change
/// which objects they are of. Gives the pictures that it saw last.
pub fn check_masks(
    context: &Context,
    candidates: &mut Instances,
    selector: &Selector,
    made: &mut Segmented,
    picks: &[CandidateId],
) -> Result<Vec<Content>> {
    let mut shown = Vec::new();
    if let Some(model) = context.judge.viewer() {
        let chosen = picks.iter().copied().chain(candidates.marked()).collect();
        let mut looks = Looks {
            context,
            model,
            selector,
            chosen,
            drawn: Vec::new(),
            edited: Edited::default(),
            shown: VisualPrompt::default(),
        };
        for look in 0..MOST_LOOKS {
            if !looks.take(candidates, made, look)? {
                break;
            }
        }
        shown = looks.shown.into_parts();
    }
    if made.doubts.is_empty() {
        made.doubts = faults(context, candidates, made)?;
    }
    candidates
        .failures
        .extend(made.doubts.iter().map(|(object, why)| (made.candidates[*object], why.clone())));
    Ok(shown)
}

/// Each object whose masks are wrong by their size alone, with the reason.
fn faults(context: &Context, candidates: &Instances, made: &Segmented) -> Result<Vec<(usize, String)>> {
    let mut faults = Vec::new();
    for object in 0..made.candidates.len() {
        if let Some(case) = fault(candidates, made, object)? {
            faults.push((object, context.client.phrase("reasons", case, json!({}))?));
        }
    }
    Ok(faults)
}
