//! Choosing with a strong vision model: it sees the numbered tracks and accepts, rejects or looks again.

use std::collections::BTreeSet;

use serde_json::json;

use super::by_selector::Seen;
use super::{Judged, Scope, Verdict, facts, sources};
use crate::Result;
use crate::agent::Failure;
use crate::geometry::Mask;
use crate::llm::LanguageModel;
use crate::perception::{crop, spread};
use crate::tools::exhibit::{Answer, Exhibit, Opinion};
use crate::tools::{Workspace, audio};

const MOST_CANDIDATES: usize = 10;
/// The frames shown in each round; the second shows only the candidates that the first left open.
const FRAMES: [usize; 2] = [8, 16];
const MOST_MISSED: usize = 4;
const MOST_SOUNDS: usize = 12;
const CROP_SIDE: u32 = 256;

fn exhibit(work: &Workspace, scenes: &BTreeSet<usize>, open: &[usize], frames: usize) -> Result<Exhibit> {
    let (survey, mut exhibit) = (&work.survey, Exhibit::default());
    let mut scenes = Vec::from_iter(scenes.iter().copied());
    scenes.sort_by_key(|&scene| survey.scenes[scene].frames[0]);
    for &position in &scenes {
        let (scene, here) =
            (&survey.scenes[position], || open.iter().filter(|&&at| survey.candidates[at].scene == position));
        let mut moments = BTreeSet::from_iter(spread(0..scene.frames.len(), (frames / scenes.len()).max(2)));
        // A candidate that passes quickly must still be seen outlined once.
        for candidate in here().map(|&at| &survey.candidates[at]) {
            if moments.iter().all(|&moment| candidate.masks[moment].is_empty()) {
                moments.insert(candidate.origin.0);
            }
        }
        for moment in moments {
            let objects: Vec<(usize, &Mask)> =
                here().map(|&at| (at + 1, &survey.candidates[at].masks[moment])).collect();
            exhibit.frame(work.context, scene.frames[moment], &scene.pictures()?[moment], &objects)?;
        }
    }
    for &at in open {
        let candidate = &survey.candidates[at];
        let (scene, moment) = (&survey.scenes[candidate.scene], candidate.origin.0);
        let picture = crop(&scene.pictures()?[moment], &candidate.masks[moment], CROP_SIDE, 0.0);
        exhibit.crop(work.context, at + 1, scene.frames[moment], picture)?;
    }
    Ok(exhibit)
}

async fn consult(
    work: &Workspace<'_>,
    model: &dyn LanguageModel,
    scope: &Scope,
    scenes: &BTreeSet<usize>,
    open: &[usize],
    round: usize,
) -> Result<Opinion, Failure> {
    let (context, paths) = (work.context, work.survey.trajectories()?);
    let (mut sounds, mut heard) = (vec![Vec::new(); open.len()], None);
    if let Some(overheard) = &scope.heard {
        let seen = open.iter().map(|&at| Seen::of(work, at, 1)).collect::<Result<Vec<_>>>()?;
        sounds = sources::attribute(work, overheard, &seen, &[])?.0;
        heard = Some(audio::account(context, overheard, None)?.text);
    }
    let described = open.iter().zip(&sounds).map(|(&at, sounds)| {
        let own = sounds.iter().filter(|sound| sound.is_its_own()).take(MOST_SOUNDS);
        let own: Vec<_> = own.map(|sound| [sound.from_s, sound.to_s]).collect();
        Ok(json!({ "number": at + 1, "facts": facts(context, &paths[at])?, "sounds": own }))
    });
    let (candidates, first) = (described.collect::<Result<Vec<_>>>()?, round == 0);
    let values = json!({ "candidates": candidates, "heard": heard, "sentence": context.sentence, "may_defer": first, "may_add": first });
    let (question, numbers) =
        (context.counsel.prompts.render("choose", values)?, open.iter().map(|at| at + 1).collect::<Vec<_>>());
    exhibit(work, scenes, open, FRAMES[round])?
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
        let wanted = context.perception.describe(&context.portrayal(&kind.name, &target))?;
        let mut found = work.survey.gather(&scope.places, &kind, &wanted, MOST_CANDIDATES)?;
        sources::gather(work, scope, &kind, &mut found)?;
        labels.extend(found.into_iter().map(|at| (at, kind.name.clone())));
    }
    let mut open: BTreeSet<usize> =
        labels.iter().map(|(at, _)| *at).filter(|at| !scope.ruled_out.contains(at)).collect();
    let (mut scenes, mut verdict) =
        (BTreeSet::from_iter(scope.places.iter().map(|(scene, _)| *scene)), Verdict::default());
    for round in 0..FRAMES.len() {
        let opinion =
            consult(work, model, scope, &scenes, &Vec::from_iter(open.iter().copied()), round).await?;
        for ruling in opinion
            .verdicts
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
        for missed in &opinion.missed {
            let place = |&scene: &usize| {
                Some((
                    scene,
                    work.survey.scenes[scene].frames.iter().position(|&frame| frame == missed.frame)?,
                ))
            };
            if let Some((scene, moment)) = scenes.iter().find_map(place)
                && let Some(rect) = missed.rect(work.survey.scenes[scene].size)
            {
                let candidate = work.survey.adopt(scene, moment, rect)?;
                verdict.judged.retain(|judged| judged.candidate != candidate);
                open.insert(candidate);
            }
        }
        if open.is_empty() {
            break;
        }
        scenes = open.iter().map(|&at| work.survey.candidates[at].scene).collect();
    }
    if context.threshold.is_none() && verdict.picks().is_empty() {
        // The user says that it is there: one left in doubt is the best guess, and then the likeliest proposal.
        let proposed = labels.iter().map(|(at, _)| *at).find(|at| !scope.ruled_out.contains(at));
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
