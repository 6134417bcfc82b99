//! Choosing with a strong vision model: it sees the numbered tracks and accepts, rejects or looks again.

use std::collections::BTreeSet;

use serde_json::json;

use super::by_selector::Seen;
use super::{Judged, Scope, Verdict, facts, sources};
use crate::Result;
use crate::agent::Failure;
use crate::geometry::{Mask, spread};
use crate::instances::crop;
use crate::llm::LanguageModel;
use crate::tools::exhibit::{Answer, Exhibit, Opinion};
use crate::tools::{Workspace, audio};

/// More candidates than this are shown in turns.
const SHOWN_AT_ONCE: usize = 10;
/// The frames shown in each round; the second shows only the candidates that the first left open.
const FRAMES: [usize; 2] = [8, 16];
const MOST_MISSED: usize = 4;
const MOST_SOUNDS: usize = 12;
const CROP_SIDE: u32 = 256;

fn exhibit(work: &Workspace, windows: &[usize], open: &[usize], frames: usize) -> Result<Exhibit> {
    let (candidates, mut exhibit) = (&work.candidates, Exhibit::default());
    let samples = open.iter().map(|&at| candidates.samples(at)).collect::<Result<Vec<_>>>()?;
    let mask = |position: usize, frame: usize| {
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
            shown.insert(candidates.all[at].clearest.0);
        }
    }
    for frame in shown {
        let objects: Vec<(usize, &Mask)> = open
            .iter()
            .enumerate()
            .filter_map(|(position, at)| Some((at + 1, mask(position, frame)?)))
            .collect();
        exhibit.frame(work.context, frame, &candidates.picture(frame)?.image, &objects)?;
    }
    for (position, &at) in open.iter().enumerate() {
        let frame = candidates.all[at].clearest.0;
        if let Some(mask) = mask(position, frame) {
            exhibit.crop(
                work.context,
                at + 1,
                frame,
                crop(&candidates.picture(frame)?.image, mask, CROP_SIDE, 0.0),
            )?;
        }
    }
    Ok(exhibit)
}

async fn consult(
    work: &Workspace<'_>,
    model: &dyn LanguageModel,
    scope: &Scope,
    windows: &[usize],
    open: &[usize],
    round: usize,
) -> Result<Opinion, Failure> {
    let context = work.context;
    let (mut sounds, mut heard) = (vec![Vec::new(); open.len()], None);
    if let Some(overheard) = &scope.heard {
        let seen = open.iter().map(|&at| Seen::of(work, at, 1)).collect::<Result<Vec<_>>>()?;
        sounds = sources::attribute(work, overheard, &seen, &[])?.0;
        heard = Some(audio::account(context, overheard, None)?.text);
    }
    let described = open.iter().zip(&sounds).map(|(&at, sounds)| {
        let own = sounds.iter().filter(|sound| sound.is_its_own()).take(MOST_SOUNDS);
        let own: Vec<_> = own.map(|sound| [sound.from_s, sound.to_s]).collect();
        Ok(json!({ "number": at + 1, "facts": facts(context, &work.candidates.all[at].path)?, "sounds": own }))
    });
    let (candidates, first) = (described.collect::<Result<Vec<_>>>()?, round == 0);
    let values = json!({ "candidates": candidates, "heard": heard, "sentence": context.sentence, "may_defer": first, "may_add": first });
    let (question, numbers) =
        (context.counsel.prompts.render("choose", values)?, open.iter().map(|at| at + 1).collect::<Vec<_>>());
    exhibit(work, windows, open, FRAMES[round])?
        .ask(context, model, "identify", question, &numbers, if first { MOST_MISSED } else { 0 })
        .await
}

pub async fn judge(
    work: &mut Workspace<'_>,
    model: &dyn LanguageModel,
    scope: &Scope,
) -> Result<Verdict, Failure> {
    let (context, mut labels) = (work.context, Vec::new());
    for target in work.selector.0.clone() {
        let kind = sources::kind(work, &target)?;
        let mut found = work.candidates.gather(&scope.windows, &kind)?;
        sources::gather(work, scope, &kind, &mut found)?;
        labels.extend(found.into_iter().map(|at| (at, kind.name.clone())));
    }
    let mut open: BTreeSet<usize> =
        labels.iter().map(|(at, _)| *at).filter(|at| !scope.ruled_out.contains(at)).collect();
    let (mut windows, mut verdict) = (scope.windows.clone(), Verdict::default());
    for round in 0..FRAMES.len() {
        let (numbers, mut rulings, mut boxes) =
            (Vec::from_iter(open.iter().copied()), Vec::new(), Vec::new());
        for turn in 0..numbers.len().div_ceil(SHOWN_AT_ONCE).max(1) {
            let shown = numbers.chunks(SHOWN_AT_ONCE).nth(turn).unwrap_or_default();
            let Opinion { verdicts, missed, .. } =
                consult(work, model, scope, &windows, shown, round).await?;
            rulings.extend(verdicts);
            boxes.extend(missed);
        }
        for ruling in rulings
            .into_iter()
            .filter(|ruling| ruling.verdict != Answer::Unsure && open.remove(&(ruling.number - 1)))
        {
            let (candidate, picked) = (ruling.number - 1, ruling.verdict == Answer::Accept);
            let label = labels
                .iter()
                .find(|(at, _)| *at == candidate)
                .map_or(&work.selector.0[0].subject, |(_, label)| label)
                .clone();
            verdict.judged.push(Judged {
                candidate,
                label,
                picked,
                score: f32::from(picked),
                reason: ruling.reason,
            });
        }
        // The model's own boxes are tracked and shown back to it, since it may have drawn them badly.
        for missed in &boxes {
            let holds = |window: &&usize| work.candidates.windows[**window].frames.contains(&missed.frame);
            if let Some(&window) = scope.windows.iter().find(holds)
                && let Some(rect) = missed.rect(work.candidates.windows[window].size)
                && let Some(candidate) = work.candidates.adopt(window, missed.frame, rect)?
            {
                verdict.judged.retain(|judged| judged.candidate != candidate);
                open.insert(candidate);
            }
        }
        if open.is_empty() {
            break;
        }
        windows.retain(|window| open.iter().any(|&at| work.candidates.windows_of(at).contains(window)));
    }
    if context.threshold.is_none() && verdict.picks().is_empty() {
        // The user says that it is there: one left in doubt is the best guess, and then the most prominent.
        let prominence = |at: &usize| {
            work.candidates.all[*at].path.prominence() + work.candidates.all[*at].confidence.ln()
        };
        let proposed = labels.iter().map(|(at, _)| *at).filter(|at| !scope.ruled_out.contains(at));
        let proposed = proposed.max_by(|a, b| prominence(a).total_cmp(&prominence(b)));
        if let Some(candidate) = open.pop_first().or(proposed) {
            let (label, reason) = (
                work.selector.0[0].subject.clone(),
                context.counsel.phrase("reasons", "assumed", json!({}))?,
            );
            verdict.judged.retain(|judged| judged.candidate != candidate);
            verdict.judged.push(Judged { candidate, label, picked: true, score: 0.0, reason });
        }
    }
    if !open.is_empty() && verdict.picks().is_empty() {
        return Err(context
            .counsel
            .mistake("unsure", json!({ "numbers": open.iter().map(|at| at + 1).collect::<Vec<_>>() })));
    }
    verdict.judged.sort_by_key(|judged| !judged.picked);
    Ok(verdict)
}
