//! Choosing with a strong vision model: it sees the numbered tracks and accepts, rejects or looks again.

use std::collections::BTreeSet;

use serde_json::json;

use super::crops::Crops;
use super::facts::facts;
use super::verdict::Scope;
use super::visual_prompt::{Decision, Judgement, VisualPrompt};
use super::{Context, Judged, Verdict, listening, sound_sources};
use crate::Result;
use crate::geometry::{Mask, spread};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::crop;
use crate::llm::Model;
use crate::perception::Candidates;

/// More candidates than this are shown in turns.
const SHOWN_AT_ONCE: usize = 10;
/// The frames shown in each round; the second shows only the candidates that the first left open.
const FRAMES: [usize; 2] = [8, 16];
const MOST_MISSED: usize = 4;
const MOST_SOUNDS: usize = 12;
const CROP_SIDE: u32 = 256;

fn prompt(
    context: &Context,
    candidates: &Candidates,
    windows: &[usize],
    open: &[CandidateId],
    frames: usize,
) -> Result<VisualPrompt> {
    let mut prompt = VisualPrompt::default();
    let samples = open.iter().map(|&at| candidates.samples(at)).collect::<Result<Vec<_>>>()?;
    let mask = |position: usize, frame: FrameIndex| {
        let sample = samples[position].iter().find(|sample| sample.frame == frame);
        sample.map(|sample| &sample.mask).filter(|mask| !mask.is_empty())
    };
    let mut all: Vec<usize> =
        windows.iter().flat_map(|&window| candidates.windows[window].frames.clone()).collect();
    all.dedup();
    let count = frames.max(2 * windows.len()).min(2 * frames);
    let mut shown: BTreeSet<usize> = spread(0..all.len(), count).into_iter().map(|at| all[at]).collect();
    // A candidate that passes quickly must still be seen outlined once.
    for (position, &at) in open.iter().enumerate() {
        if shown.iter().all(|&frame| mask(position, frame).is_none()) {
            shown.insert(candidates[at].clearest.0);
        }
    }
    for frame in shown {
        let objects: Vec<(CandidateId, &Mask)> = open
            .iter()
            .enumerate()
            .filter_map(|(position, at)| Some((*at, mask(position, frame)?)))
            .collect();
        prompt.frame(context, frame, &candidates.picture(frame)?.image, &objects)?;
    }
    for (position, &at) in open.iter().enumerate() {
        let frame = candidates[at].clearest.0;
        if let Some(mask) = mask(position, frame) {
            prompt.crop(context, at, frame, crop(&candidates.picture(frame)?.image, mask, CROP_SIDE, 0.0))?;
        }
    }
    Ok(prompt)
}

fn consult(
    context: &Context,
    candidates: &Candidates,
    model: &dyn Model,
    scope: &Scope,
    windows: &[usize],
    open: &[CandidateId],
    round: usize,
) -> Result<Judgement> {
    let (mut sounds, mut heard) = (vec![Vec::new(); open.len()], None);
    if let Some(overheard) = &scope.heard {
        let seen = open.iter().map(|&at| Crops::of(candidates, at, 1)).collect::<Result<Vec<_>>>()?;
        sounds = sound_sources::attribute(context, candidates, overheard, &seen, &[])?.0;
        heard = Some(
            context
                .client
                .prompts
                .render("observations/audio", listening::account(context, overheard, None))?,
        );
    }
    let described = open.iter().zip(&sounds).map(|(&at, sounds)| {
        let own = sounds.iter().filter(|sound| sound.is_its_own()).take(MOST_SOUNDS);
        let own: Vec<_> = own.map(|sound| [sound.from_s, sound.to_s]).collect();
        Ok(json!({ "number": at, "facts": facts(context, &candidates[at].path)?, "sounds": own }))
    });
    let (described, first) = (described.collect::<Result<Vec<_>>>()?, round == 0);
    let values = json!({ "candidates": described, "heard": heard, "sentence": context.sentence, "may_defer": first, "may_add": first });
    let question = context.client.prompts.render("choose", values)?;
    prompt(context, candidates, windows, open, FRAMES[round])?.ask(
        context,
        model,
        "identify",
        question,
        open,
        if first { MOST_MISSED } else { 0 },
    )
}

pub fn judge(
    context: &Context,
    candidates: &mut Candidates,
    model: &dyn Model,
    scope: &Scope,
) -> Result<Verdict> {
    let mut labels = Vec::new();
    for target in scope.selector.0.clone() {
        let kind = sound_sources::kind(context, &target)?;
        let mut found = candidates.gather(&scope.windows, &kind)?;
        sound_sources::gather(context, candidates, scope, &kind, &mut found)?;
        labels.extend(found.into_iter().map(|at| (at, kind.name.clone())));
    }
    let mut open: BTreeSet<CandidateId> =
        labels.iter().map(|(at, _)| *at).filter(|at| !scope.ruled_out.contains(at)).collect();
    let (mut windows, mut verdict) = (scope.windows.clone(), Verdict::default());
    for round in 0..FRAMES.len() {
        let (numbers, mut votes, mut boxes) = (Vec::from_iter(open.iter().copied()), Vec::new(), Vec::new());
        for turn in 0..numbers.len().div_ceil(SHOWN_AT_ONCE).max(1) {
            let shown = numbers.chunks(SHOWN_AT_ONCE).nth(turn).unwrap_or_default();
            let Judgement { verdicts, missed, .. } =
                consult(context, candidates, model, scope, &windows, shown, round)?;
            votes.extend(verdicts);
            boxes.extend(missed);
        }
        for vote in
            votes.into_iter().filter(|vote| vote.verdict != Decision::Unsure && open.remove(&vote.number))
        {
            let (candidate, picked) = (vote.number, vote.verdict == Decision::Accept);
            let label = labels
                .iter()
                .find(|(at, _)| *at == candidate)
                .map_or(&scope.selector.0[0].subject, |(_, label)| label)
                .clone();
            verdict.judged.push(Judged {
                candidate,
                label,
                picked,
                score: f32::from(picked),
                reason: vote.reason,
            });
        }
        // The model's own boxes are tracked and shown back to it, since it may have drawn them badly.
        for missed in &boxes {
            if let Some(rect) = missed.rect(context.clip.video.size())
                && let Some(candidate) = candidates.adopt(missed.frame, rect)?
            {
                verdict.judged.retain(|judged| judged.candidate != candidate);
                open.insert(candidate);
            }
        }
        if open.is_empty() {
            break;
        }
        windows.retain(|window| open.iter().any(|&at| candidates.windows_of(at).contains(window)));
    }
    if context.threshold.is_none() && verdict.picks().is_empty() {
        // The user says that it is there: one left in doubt is the best guess, and then the most prominent.
        let prominence =
            |at: &CandidateId| candidates[*at].path.prominence() + candidates[*at].confidence.ln();
        let proposed = labels.iter().map(|(at, _)| *at).filter(|at| !scope.ruled_out.contains(at));
        let proposed = proposed.max_by(|a, b| prominence(a).total_cmp(&prominence(b)));
        if let Some(candidate) = open.pop_first().or(proposed) {
            let (label, reason) = (
                scope.selector.0[0].subject.clone(),
                context.client.phrase("reasons", "assumed", json!({}))?,
            );
            verdict.judged.retain(|judged| judged.candidate != candidate);
            verdict.judged.push(Judged { candidate, label, picked: true, score: 0.0, reason });
        }
    }
    if !open.is_empty() && verdict.picks().is_empty() {
        return Err(context.client.mistake("unsure", json!({ "numbers": open })));
    }
    verdict.judged.sort_by_key(|judged| !judged.picked);
    Ok(verdict)
}
