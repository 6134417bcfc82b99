//! `segment`: masks of what a sentence refers to.

use serde_json::json;

use super::engine::block_on;
use super::job::Sitting;
use super::outcome::{Findings, Reasoning, RunnerUp, corners};
use super::{Engine, Job, Object, Outcome, Status, unheard};
use crate::agent::{Agent, Counsel, Failure, Plan};
use crate::selectors::{Selector, words};
use crate::tools::{AUDIO, Context, Judged, MOST_OBJECTS, Masks, Workspace, make_masks, toolbox};
use crate::{Error, Result};

const MOST_CHARACTERS: usize = 8000;

/// Refuses a text that says nothing, or too much.
pub(super) fn check_text(text: &str, what: &str, advice: &str) -> Result<()> {
    if text.chars().count() > MOST_CHARACTERS {
        Err(Error::input(format!("{what} is longer than {MOST_CHARACTERS} characters")))
    } else if words(text).is_empty() {
        Err(Error::input(format!("{what} is empty: {advice}")))
    } else {
        Ok(())
    }
}

/// Why the agent's work ended early, if it did.
pub(super) fn ending(ended: Result<(), Failure>) -> Result<Option<String>> {
    match ended {
        Ok(()) => Ok(None),
        Err(Failure::Stopped(reason) | Failure::Mistake(reason)) => Ok(Some(reason)),
        Err(Failure::Fatal(error)) => Err(error),
    }
}

impl Engine {
    /// Finds what `sentence` refers to, and masks it on every frame.
    pub fn segment(&self, job: &Job, sentence: &str) -> Result<Outcome> {
        check_text(sentence, "the sentence", "say in words what to segment")?;
        let opened = job.open(&self.progress)?;
        self.sit(job, opened, ("segment", json!(sentence)), |sitting| {
            block_on(self.reason(sitting, sentence.trim()))
        })
    }

    pub(super) fn counsel<'a>(&'a self, sitting: &Sitting<'a>) -> Counsel<'a> {
        Counsel { trace: sitting.trace, prompts: &self.prompts, budget: self.settings.budget }
    }

    pub(super) fn context<'a>(
        &'a self,
        sitting: &Sitting<'a>,
        counsel: &'a Counsel<'a>,
        sentence: &'a str,
    ) -> Result<Context<'a>> {
        let (Sitting { video, range, trace, folder }, settings) = (sitting, &self.settings);
        Ok(Context {
            perception: &self.perception,
            counsel,
            eyes: self.eyes(),
            video,
            range: range.clone(),
            shots: trace.timed("shots", || self.perception.shots(video, range.clone()))?,
            sentence,
            scratch: folder,
            threshold: (!settings.assume_present).then_some(settings.threshold),
            every_frame: settings.every_frame,
        })
    }

    async fn reason(&self, sitting: &Sitting<'_>, sentence: &str) -> Result<Findings> {
        let (Sitting { video, trace, .. }, settings, counsel) =
            (sitting, &self.settings, self.counsel(sitting));
        let context = self.context(sitting, &counsel, sentence)?;
        let brief = context.brief()?;
        let mut without = settings.without.clone();
        without.extend((!self.perception.hears(video)).then(|| AUDIO.to_owned()));
        let agent = Agent {
            planner: &*self.planner,
            toolbox: self.with_own_tools(toolbox(&self.prompts, &without)?, sitting)?,
            counsel: &counsel,
            brief,
        };

        let (mut work, mut plan) = (Workspace::new(&context, Selector::verbatim(sentence)), None);
        let ended = async {
            plan = agent.plan(settings.plan).await?;
            plan.iter().for_each(|plan: &Plan| work.selector = plan.selector.clone());
            agent.run(plan.as_ref(), &mut work).await
        };
        let stopped = ending(ended.await)?;
        if let Some(picks) = work.unsegmented().filter(|_| stopped.is_some()) {
            work.segmented = Some(trace.timed("segment", || make_masks(&mut work, picks))?);
        }
        let about_sound = unheard::about_selector(&work)?;
        let mut findings = findings(work, plan, stopped)?;
        findings.warnings.extend(about_sound);
        Ok(findings)
    }
}

pub(super) fn findings(work: Workspace, plan: Option<Plan>, stopped: Option<String>) -> Result<Findings> {
    let Workspace { context, selector, candidates, verdict, segmented, found, .. } = work;
    let (verdict, segmented) =
        (verdict.unwrap_or_default(), segmented.filter(|made| found != Some(false) && made.shows_anything()));
    let (mut warnings, dropped) = plan.map(|plan| (plan.warnings, plan.dropped)).unwrap_or_default();
    let status = match (&segmented, found) {
        (Some(_), _) => Status::Found,
        (None, Some(false)) => Status::Absent,
        (None, _) => Status::Undecided,
    };
    let unsearched = segmented.as_ref().map_or(0, |segmented| segmented.unsearched);
    if unsearched > 0 {
        warnings
            .push(format!("{unsearched} parts of the video that matched worst were searched only coarsely"));
    }
    let picks = segmented.as_ref().map_or(&[][..], |segmented| &segmented.candidates);
    for (object, reason) in segmented.iter().flat_map(|segmented| &segmented.doubts) {
        warnings.push(format!("the masks of object {} failed their check: {reason}", object + 1));
    }
    if verdict.picks().len() > MOST_OBJECTS {
        warnings.push(format!(
            "{} objects fit, and only the first {MOST_OBJECTS} are masked",
            verdict.picks().len()
        ));
    }
    let object = |(id, &candidate): (usize, &usize)| {
        let judged = verdict.judged.iter().find(|judged| judged.candidate == candidate);
        let (label, score) =
            judged.map_or((&selector.0[0].subject, 0.0), |judged| (&judged.label, judged.score));
        Object { id, label: label.clone(), score, candidate: Some(candidate + 1), boxes: Default::default() }
    };
    let runner_up = |Judged { candidate, label, score, reason, .. }: &Judged| {
        let (frame, rect) = candidates.all[*candidate].clearest;
        let (label, reason) = (label.clone(), reason.clone());
        RunnerUp { candidate: candidate + 1, label, score: *score, reason, frame, rect: corners(rect) }
    };
    let objects = (1..).zip(picks).map(object).collect();
    let runners_up =
        verdict.judged.iter().filter(|judged| !picks.contains(&judged.candidate)).map(runner_up).collect();
    let unchecked = [verdict.unchecked, dropped].concat();
    let reasoning =
        Some(Reasoning { selector: selector.to_string(), presence: verdict.presence, runners_up, unchecked });
    let masks = segmented
        .map_or_else(|| Masks::new(context.video.size(), context.scratch), |segmented| Ok(segmented.masks))?;
    Ok(Findings { stopped, warnings, objects, reasoning, ..Findings::new(status, masks) })
}
