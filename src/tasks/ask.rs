//! `ask`: the answer to a question, with the spans that support it.

use serde_json::json;

use super::agent_task::{check_text, run_agent};
use super::folder::run_task;
use super::job::TaskContext;
use super::outcome::{Answers, TaskResult};
use super::{Engine, Job, Outcome, Status, damage, sound_warnings};
use crate::answers::Question;
use crate::calibration::agent_task::CLOSE_CALL;
use crate::store::sha256_hex;
use crate::{Error, Result};

impl Engine {
    /// Answers a question about the video.
    pub fn ask(&self, job: &Job, question: &Question) -> Result<Outcome> {
        check_text(&question.text, "the question", "ask something in words")?;
        check_text(
            &format!("{} {}", question.text, question.options.concat()),
            "the question with its options",
            "",
        )?;
        if question.options.len() == 1 {
            return Err(Error::input("one option is no choice: give two or more, or none for a free answer"));
        } else if let Some(position) = question.options.iter().position(|option| option.trim().is_empty()) {
            return Err(Error::input(format!("option {position}, counting from 0, is empty")));
        }
        // Models see the options in an order of their own, so the order given cannot change the answer.
        let mut shuffled = question.clone();
        shuffled.options.sort_by_cached_key(|option| sha256_hex(option));
        let job = &if question.ground { job.clone() } else { job.without_masks() };
        let opened = job.open(&self.progress)?;
        run_task(self, job, opened, ("ask", json!(question)), |task| {
            let mut result = answer(self, task, &shuffled)?;
            let chosen = result.answers.option.map(|at| &shuffled.options[at]);
            result.answers.option = question.options.iter().position(|option| Some(option) == chosen);
            Ok(result)
        })
    }
}

fn answer(engine: &Engine, task: &TaskContext, question: &Question) -> Result<TaskResult> {
    let (mut result, footage) = run_agent(engine, engine.context(task, &question.text)?, Some(question))?;
    let mut state = footage.state();
    if state.has_called("audio") && footage.context.hears() {
        result.warnings.extend(sound_warnings::obstacles(&footage.context)?);
    }
    let asked = state.asked()?;
    if asked.is_denied
        && let Some(damage) = damage::describe(engine, task)?
    {
        // Options still force a choice.
        asked.is_guess = !question.options.is_empty();
        asked.untold = question.options.is_empty().then_some(damage);
    }
    let ((answer, option), mut evidence) =
        (asked.best().filter(|_| asked.untold.is_none()).unzip(), asked.evidence.clone());
    evidence.dedup();
    result.status =
        if answer.is_some() || !result.objects.is_empty() { Status::Answered } else { Status::Undecided };
    if question.ground && result.objects.is_empty() && !asked.is_denied {
        result.warnings.push("no object was found to ground the answer in".into());
    }
    let is_guess = asked.is_guess && answer.is_some();
    if let Some(reasoning) = &mut result.reasoning {
        // Where masks are wanted too, either may be wrong.
        let weighed = asked.confidence().filter(|_| !engine.planner.writes_thoughts());
        let least = [reasoning.confidence, weighed].into_iter().flatten().reduce(f32::min);
        reasoning.confidence = least.filter(|_| result.status == Status::Answered);
        reasoning.close_call = is_guess || reasoning.confidence.is_some_and(|sure| sure < CLOSE_CALL);
    }
    let counted = std::mem::take(&mut asked.counted);
    result.answers =
        Answers { answer, option: option.flatten(), is_guess, evidence, counted, ..Answers::default() };
    Ok(result)
}
