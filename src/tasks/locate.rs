//! `locate`: when each of some named actions or sounds happens.

use serde_json::json;

use super::agent_task::check_text;
use super::folder::run_task;
use super::outcome::{Answers, TaskResult};
use super::{Engine, Job, Outcome, Segment, Status, sound_warnings};
use crate::audio::Hearing;
use crate::calibration::locate::*;
use crate::grounding::{Context, Located, Sense, Sighted, Span, locate_by_sight, located, spans};
use crate::trace::NO_ANSWER;
use crate::tracking::Masks;
use crate::{Error, Result};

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

/// Sight alone can tell that there is no dog, or that none jumps, but not that none barks or that there is no music.
fn needs_hearing(context: &Context, name: &str) -> Result<bool> {
    let said = context.statement(name)?;
    if said.action.is_empty() {
        Ok(context.hearing.may_be_heard(name)? && !context.kinds.kind(name)?.is_boxed())
    } else {
        Ok(said.change().is_none() && context.hearing.may_be_heard(&said.action)?)
    }
}

/// Why it cannot be said that none of the `names` is heard, if it cannot.
fn why_undeniable(context: &Context, names: &[String], sense: Sense) -> Result<Option<String>> {
    let Context { hearing, clip, .. } = context;
    if sense == Sense::Sight || !context.hears() || !names_a_sound(hearing, names)? {
        return Ok(None);
    }
    let (from_s, to_s) = clip.times(&clip.range);
    let track = hearing.listen(&clip.video, from_s, to_s)?;
    if track.has_gaps {
        return Ok(Some(sound_warnings::DAMAGED.into()));
    }
    for name in names.iter().filter(|_| !track.can_deny()) {
        if sense == Sense::Sound || needs_hearing(context, name)? {
            return Ok(Some(format!("\"{name}\" was not found, but its sound cannot be ruled out")));
        }
    }
    Ok(None)
}

/// Has the vision model look for each name that is not heard. Also gives why its look was incomplete, if it was.
fn by_vision_model(
    context: &Context,
    names: &[String],
    sense: Sense,
) -> Result<(Vec<Located>, Option<String>)> {
    let range = &context.clip.range;
    let (mut found, mut stopped) = (Vec::new(), None::<String>);
    for name in names {
        let heard =
            (sense == Sense::Auto).then(|| spans(context, range, std::slice::from_ref(name), Sense::Sound));
        let heard = heard
            .transpose()?
            .into_iter()
            .flatten()
            .find(|heard| heard.best() >= context.threshold.unwrap_or(0.5));
        let Sighted { spans, incomplete } = match heard {
            Some(heard) => Sighted { spans: heard.spans, incomplete: None },
            None if stopped.as_ref().is_some_and(|reason| reason.starts_with(NO_ANSWER)) => {
                Sighted::default()
            }
            None => locate_by_sight(context, range, name)?,
        };
        found.push(Located { spans, premise: 1.0 });
        stopped = incomplete.or(stopped);
    }
    Ok((found, stopped))
}

fn locate(context: &Context, names: &[String], sense: Sense) -> Result<TaskResult> {
    let (Context { hearing, client, clip, .. }, trace, tool) = (context, &context.client.trace, "locate");
    let started = trace.act(tool, json!({ "descriptions": names, "sense": sense }))?;
    let mut warnings = if sense == Sense::Sound { unknown_sounds(hearing, names)? } else { Vec::new() };
    let (found, mut stopped) = match context.judge.viewer() {
        Some(_) if sense != Sense::Sound => by_vision_model(context, names, sense)?,
        _ => (spans(context, &clip.range, names, sense)?, None),
    };
    let data = located(names, &found);
    trace.observe(tool, started, client.prompts.render("observations/locate", &data)?, data)?;
    if sense != Sense::Sight && context.hears() && names_a_sound(hearing, names)? {
        warnings.extend(sound_warnings::obstacles(context)?);
    }

    let mut segments = Vec::new();
    for (name, Located { spans, .. }) in names.iter().zip(found) {
        let best = spans.iter().map(|span| span.score).fold(0.0, f32::max);
        let least = ALSO * context.threshold.unwrap_or(best);
        let is_there = context.threshold.is_none_or(|threshold| best >= threshold);
        let segment =
            |Span { start_s, end_s, score, .. }| Segment { label: name.clone(), start_s, end_s, score };
        segments.extend(spans.into_iter().filter(|span| is_there && span.score >= least).map(segment));
    }
    segments.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
    if segments.is_empty() && stopped.is_none() {
        stopped = why_undeniable(context, names, sense)?;
    }
    let status = match (segments.is_empty(), &stopped) {
        (false, _) => Status::Found,
        (true, None) => Status::Absent,
        (true, Some(_)) => Status::Undecided,
    };
    let answers = Answers { segments, ..Answers::default() };
    Ok(TaskResult {
        stopped,
        warnings,
        answers,
        ..TaskResult::new(status, Masks::new(clip.video.size(), &context.scratch)?)
    })
}
