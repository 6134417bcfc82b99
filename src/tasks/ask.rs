//! `ask`: the answer to a question, with the spans that support it.

use serde_json::json;

use super::engine::block_on;
use super::job::Sitting;
use super::outcome::{Findings, Told};
use super::segment::{check_text, ending, findings};
use super::{Engine, Job, Outcome, Output, Status, unheard};
use crate::agent::{Agent, Approach, Brief, Question};
use crate::store::sha256_hex;
use crate::tools::{Inquiry, ask_toolbox, make_masks};
use crate::{Error, Result};

impl Job {
    /// For a task that has no objects: an hour of empty masks would help nobody.
    pub(super) fn without_masks(&self) -> Self {
        let mut job = self.clone();
        job.outputs.retain(|output| ![Output::Masks, Output::Rle, Output::Overlay].contains(output));
        job
    }
}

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
        self.sit(job, opened, ("ask", json!(question)), |sitting| {
            let mut findings = block_on(self.inquire(sitting, &shuffled))?;
            let chosen = findings.told.option.map(|at| &shuffled.options[at]);
            findings.told.option = question.options.iter().position(|option| Some(option) == chosen);
            Ok(findings)
        })
    }

    async fn inquire(&self, sitting: &Sitting<'_>, question: &Question) -> Result<Findings> {
        let (counsel, without) = (self.counsel(sitting), &self.settings.without);
        let (topic, mut context);
        context = self.context(sitting, &counsel, question.text.trim())?;
        // A question takes for granted that what it is about is there.
        context.threshold = None;
        let brief = Brief { question: Some(question.clone()), ..context.brief()? };
        let toolbox = self.with_own_tools(ask_toolbox(&self.prompts, without, question.ground)?, sitting)?;
        let agent = Agent { planner: &*self.planner, toolbox, counsel: &counsel, brief };
        let (plan, planned) = match agent.plan(self.settings.plan).await {
            Ok(plan) => (plan, Ok(())),
            Err(failure) => (None, Err(failure)),
        };
        let reading = plan.as_ref().and_then(|plan| plan.reading.as_ref());
        topic =
            reading.filter(|reading| reading.approach != Approach::Look).map(|reading| reading.topic.clone());
        context.sentence = topic.as_deref().unwrap_or(context.sentence);
        let mut inquiry = Inquiry::new(&context, question, plan.as_ref(), without);
        let stopped = ending(match planned {
            Ok(()) => agent.run(plan.as_ref(), &mut inquiry).await,
            failed => failed,
        })?;
        if let Some(picks) = inquiry.work.unsegmented().filter(|_| stopped.is_some()) {
            inquiry.work.segmented =
                Some(sitting.trace.timed("segment", || make_masks(&mut inquiry.work, picks))?);
        }

        let ((answer, option), mut evidence) = (inquiry.best().unzip(), inquiry.evidence);
        evidence.dedup();
        let has_listened = inquiry.work.has_listened && self.perception.hears(sitting.video);
        let mut findings = findings(inquiry.work, plan, stopped)?;
        if has_listened {
            findings.warnings.extend(unheard::hindrances(&context)?);
        }
        findings.status = if answer.is_some() || !findings.objects.is_empty() {
            Status::Answered
        } else {
            Status::Undecided
        };
        if !question.ground {
            findings.reasoning = None;
        } else if findings.objects.is_empty() {
            findings.warnings.push("no object was found to ground the answer in".into());
        }
        findings.told = Told { answer, option: option.flatten(), evidence, ..Told::default() };
        Ok(findings)
    }
}
