//! What `segment` and `ask` share: running the agent, and turning what it found into a result.

use super::Engine;
use super::outcome::{Object, Reasoning, RunnerUp, Status, TaskResult, corners};
use crate::agent::{Agent, Footage, Plan, PlannerInput, State};
use crate::answers::{Question, QuestionState};
use crate::calibration::agent_task::CLOSE_CALL;
use crate::context::{Context, Judged};
use crate::ids::CandidateId;
use crate::masks::make_masks;
use crate::query::{Ask, Query, Selector, words};
use crate::tools::toolbox;
use crate::tracking::{MOST_OBJECTS, Masks};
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
pub(super) fn ending(ended: Result<()>) -> Result<Option<String>> {
    match ended {
        Err(Error::Stopped(reason) | Error::Mistake(reason)) => Ok(Some(reason)),
        ended => ended.map(|()| None),
    }
}

/// Plans and acts until the work ends. Gives the result, and the state that it was made from.
pub(super) fn run_agent(
    engine: &Engine,
    mut context: Context,
    question: Option<&Question>,
) -> Result<(TaskResult, Footage)> {
    let mut tools = toolbox(&engine.prompts, question, &engine.settings.without)?;
    tools.retain(|tool| tool.name() != "audio" || question.is_some() || context.hears());
    for own in &engine.own_tools {
        if tools.iter().any(|tool| tool.name() == own.name()) {
            return Err(Error::input(format!("there is already a tool named {}", own.name())));
        }
        tools.push(own.clone());
    }
    let input = PlannerInput::new(&context, question.cloned(), &tools)?;
    let (agent, mut plan) =
        (Agent { planner: &*engine.planner, client: context.client.clone(), input }, None);
    let mut stopped = ending(agent.plan(engine.settings.plan).map(|made| plan = made))?;

    let verbatim = || {
        Query::new(
            if question.is_some() { Ask::Look } else { Ask::Masks },
            Selector::verbatim(&context.sentence),
        )
    };
    let (query, claims) = plan
        .as_ref()
        .map_or_else(|| (verbatim(), Vec::new()), |plan| (plan.query.clone(), plan.claims.clone()));
    let selector = query.subject.clone();
    let asked =
        question.map(|asked| QuestionState::new(&context, asked.clone(), query, claims)).transpose()?;
    // The fitted judge compares crops with the words for a thing, not with a question about it.
    if let Some(asked) = asked.as_ref().filter(|_| !engine.planner.writes_thoughts()) {
        context.sentence.clone_from(&asked.topic);
    }
    let state = State::new(&context, selector, asked);
    let footage = Footage::new(context, &tools, state);
    if stopped.is_none() {
        stopped = ending(agent.run(plan.as_ref(), &footage))?;
    }
    let result = result(&footage.context, &mut footage.state(), plan, stopped)?;
    Ok((result, footage))
}

fn result(
    context: &Context,
    state: &mut State,
    plan: Option<Plan>,
    stopped: Option<String>,
) -> Result<TaskResult> {
    if let Some(picks) = state.unsegmented().filter(|_| stopped.is_some()) {
        let make = || make_masks(context, &mut state.candidates, &state.selector, &picks);
        state.segmented = Some(context.client.trace.timed("segment", make)?);
    }
    let (verdict, segmented) = (
        state.verdict.clone().unwrap_or_default(),
        state.segmented.take().filter(|made| !state.is_absent && made.shows_anything()),
    );
    let (mut warnings, dropped) = plan.map(|plan| (plan.warnings, plan.dropped)).unwrap_or_default();
    let status = match (&segmented, state.is_absent) {
        (Some(_), _) => Status::Found,
        (None, true) => Status::Absent,
        (None, false) => Status::Undecided,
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
            "{} objects fit, and all from the {MOST_OBJECTS}th on share its id",
            verdict.picks().len()
        ));
    }
    let object = |(id, &candidate): (usize, &CandidateId)| {
        let judged = verdict.judged.iter().find(|judged| judged.candidate == candidate);
        let (label, score) =
            judged.map_or((&state.selector.0[0].subject, 0.0), |judged| (&judged.label, judged.score));
        Object { id, label: label.clone(), score, candidate: Some(candidate.0), boxes: Default::default() }
    };
    let runner_up = |Judged { candidate, label, score, reason, .. }: &Judged| {
        let (frame, rect) = state.candidates[*candidate].clearest;
        let (label, reason) = (label.clone(), reason.clone());
        RunnerUp { candidate: candidate.0, label, score: *score, reason, frame, rect: corners(rect) }
    };
    let objects = (1..).zip(picks).map(object).collect();
    let runners_up: Vec<_> =
        verdict.judged.iter().filter(|judged| !picks.contains(&judged.candidate)).map(runner_up).collect();
    let confidence = verdict.confidence.filter(|_| status != Status::Undecided);
    let reasoning = Some(Reasoning {
        selector: state
            .question
            .as_ref()
            .map_or_else(|| state.selector.to_string(), |asked| asked.query.to_string()),
        presence: verdict.presence,
        confidence,
        close_call: confidence.is_some_and(|confidence| confidence < CLOSE_CALL),
        runner_up: runners_up.first().map(|other| other.candidate),
        runners_up,
        unchecked: [verdict.unchecked, dropped].concat(),
    });
    let masks = segmented.map_or_else(
        || Masks::new(context.clip.video.size(), &context.scratch),
        |segmented| Ok(segmented.masks),
    )?;
    Ok(TaskResult { stopped, warnings, objects, reasoning, ..TaskResult::new(status, masks) })
}
