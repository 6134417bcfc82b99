//! `locate`: when each of some named actions or sounds happens.

use serde_json::json;

use super::agent_task::check_text;
use super::folder::run_task;
use super::outcome::{Answers, Finding, Reasoning, TaskResult};
use super::{Engine, Job, Outcome, Segment, Status, sound_warnings};
use crate::audio::Hearing;
use crate::calibration::agent_task::CLOSE_CALL;
use crate::context::Context;
use crate::moments::{self, DOUBTFUL, Description, Located, Sense, Source, Span, located};
use crate::tracking::Masks;
use crate::{Error, Result};

/// Spans are given down to this share of the best one's score.
const ALSO: f32 = 0.7;

impl Engine {
    /// Finds the spans in which each of `names` is seen or heard.
    pub fn locate(&self, job: &Job, names: &[String], sense: Sense) -> Result<Outcome> {
        names.iter().try_for_each(|name| check_text(name, "a name", "say in words what to locate"))?;
        check_text(&names.join(" "), "the list of names", "say in words what to locate")?;
        let job = &job.without_masks();
        let opened = job.open(&self.progress)?;
        if sense == Sense::Sound && !self.hearing.hears(&opened.0) {
            return Err(Error::in_file(
                &job.video,
                "sounds cannot be located: there is no sound to listen to",
            ));
        }
        run_task(self, job, opened, ("locate", json!({ "names": names, "sense": sense })), |task| {
            locate(&self.context(task, "")?, names, sense)
        })
    }
}

/// A warning for each name that the tagger has no label for. Such a sound is not thereby absent.
fn unknown_sounds(hearing: &Hearing, names: &[String]) -> Result<Vec<String>> {
    if let Some(reason) = hearing.why_untagged()? {
        return Err(Error::failed(format!("sounds cannot be named: {reason}")));
    }
    let mut warnings = Vec::new();
    for name in names {
        if hearing.labels_for(name)?.is_none() {
            warnings.push(format!("the tagger knows no sound like \"{name}\", so it was not listened for"));
        }
    }
    if warnings.len() == names.len() { Err(Error::input(&warnings[0])) } else { Ok(warnings) }
}

fn names_a_sound(hearing: &Hearing, names: &[String]) -> Result<bool> {
    names.iter().try_fold(false, |any, name| Ok(any || hearing.may_be_heard(name)?))
}

/// What became of one description, and why that is undecided if it is.
fn finding(
    context: &Context,
    wanted: &Description,
    found: &Located,
    sense: Sense,
) -> Result<(Finding, Option<String>)> {
    let (best, words) = (found.best(), &wanted.words);
    let is_found = context.threshold.map_or(!found.spans.is_empty(), |threshold| best >= threshold);
    let obstacle = match context.threshold {
        _ if is_found => None,
        Some(threshold) if best >= DOUBTFUL * threshold => {
            Some(format!("\"{words}\" is too unclear to find or to deny"))
        }
        _ if found.incomplete.is_some() => found.incomplete.clone(),
        _ if wanted.may_be_unheard(context, &context.clip.range, sense)? => {
            let damaged =
                sound_warnings::obstacles(context)?.into_iter().find(|one| one == sound_warnings::DAMAGED);
            damaged.or(Some(format!("\"{words}\" was not found, but its sound cannot be ruled out")))
        }
        _ => None,
    };
    let (status, confidence) = match (is_found, &obstacle) {
        (true, _) => (Status::Found, Some(best * found.premise * found.placed)),
        (false, None) => (Status::Absent, Some((1.0 - best) * found.premise)),
        (false, Some(_)) => (Status::Undecided, None),
    };
    let close_call = confidence.is_none_or(|confidence| confidence < CLOSE_CALL);
    Ok((Finding { label: words.clone(), status, confidence, close_call }, obstacle))
}

fn locate(context: &Context, names: &[String], sense: Sense) -> Result<TaskResult> {
    let (Context { hearing, client, clip, .. }, trace, tool) = (context, &context.client.trace, "locate");
    let started = trace.act(tool, json!({ "descriptions": names, "sense": sense }))?;
    let mut warnings = if sense == Sense::Sound { unknown_sounds(hearing, names)? } else { Vec::new() };
    let all = names.iter().map(|name| Description::read(context, name)).collect::<Result<Vec<_>>>()?;
    let found = match context.judge.viewer() {
        Some(model) if sense != Sense::Sound => moments::locate_by_sight(context, model, &all, sense)?,
        _ => moments::locate(context, &mut context.candidates(), &clip.range, &all, sense)?,
    };
    let data = located(&all, &found);
    trace.observe(tool, started, client.prompts.render("observations/locate", &data)?, data)?;
    if sense != Sense::Sight && context.hears() && names_a_sound(hearing, names)? {
        warnings.extend(sound_warnings::obstacles(context)?);
    }

    let failure = found
        .iter()
        .filter(|found| found.source == Source::VisionModel)
        .find_map(|found| found.incomplete.clone());
    let (mut segments, mut findings, mut obstacles) = (Vec::new(), Vec::new(), Vec::new());
    for ((name, wanted), found) in names.iter().zip(&all).zip(found) {
        let (finding, obstacle) = finding(context, wanted, &found, sense)?;
        let least = (ALSO * found.best()).max(DOUBTFUL * context.threshold.unwrap_or(0.0));
        let segment =
            |Span { start_s, end_s, score, .. }| Segment { label: name.clone(), start_s, end_s, score };
        let most = if finding.status == Status::Found { usize::MAX } else { 1 };
        segments.extend(found.spans.into_iter().filter(|span| span.score >= least).take(most).map(segment));
        findings.push(Finding { label: name.clone(), ..finding });
        obstacles.extend(obstacle);
    }
    segments.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    let has = |status: &Status| findings.iter().any(|finding| finding.status == *status);
    let status = [Status::Found, Status::Undecided].into_iter().find(has).unwrap_or(Status::Absent);
    let stopped = failure.or(obstacles.into_iter().next().filter(|_| status == Status::Undecided));
    let reasoning = Reasoning {
        confidence: findings.iter().filter_map(|finding| finding.confidence).reduce(f32::min),
        close_call: findings.iter().any(|finding| finding.close_call),
        ..Reasoning::default()
    };
    Ok(TaskResult {
        stopped,
        warnings,
        reasoning: Some(reasoning),
        answers: Answers { segments, findings, ..Answers::default() },
        ..TaskResult::new(status, Masks::new(clip.video.size(), &context.scratch)?)
    })
}
