//! The tools for questions, and what they have learnt so far.

mod answer;
mod borrowed;
mod compare;
mod count;
mod inspect;
mod locate;
mod poll;

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::borrowed::Borrowed;
use super::audio::Audio;
use super::coarse_search::CoarseSearch;
use super::fine_search::FineSearch;
use super::identify::Identify;
use super::segment::Segment;
use super::{Context, Workspace};
use crate::Result;
use crate::agent::{Approach, Failure, Observation, Offer, Plan, Question, Reading, Tool, Toolbox};
use crate::prompts::Prompts;
use crate::selectors::Selector;

/// A measure settles a question when its best option leads by this many logits.
const CLEAR: f32 = 0.5;

/// A part of the video that an answer rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    pub start_s: f64,
    pub end_s: f64,
    pub note: String,
}

pub struct Inquiry<'a> {
    pub work: Workspace<'a>,
    question: &'a Question,
    /// Only the embedded planner gives one. It needs measures turned into leanings; a strong one reads them.
    reading: Option<Reading>,
    without: &'a [String],
    /// The measures that are still to be offered to the embedded planner, in order.
    agenda: VecDeque<String>,
    has_inspected: bool,
    /// For each option, the log-odds that the evidence gives it.
    leanings: Option<Vec<f32>>,
    /// The best free answer so far.
    guess: Option<String>,
    pub evidence: Vec<Evidence>,
    /// The answer once it is given, with its position among the options.
    given: Option<(String, Option<usize>)>,
}

/// The position of the greatest value; the first, of equals.
fn best_of(values: &[f32]) -> Option<usize> {
    (0..values.len()).rev().max_by(|&a, &b| values[a].total_cmp(&values[b]))
}

impl<'a> Inquiry<'a> {
    pub fn new(
        context: &'a Context<'a>,
        question: &'a Question,
        plan: Option<&Plan>,
        without: &'a [String],
    ) -> Self {
        let selector =
            plan.map_or_else(|| Selector::verbatim(context.sentence), |plan| plan.selector.clone());
        let mut agenda = plan.map_or_else(|| vec!["inspect".to_owned()], |plan| plan.tools.clone());
        agenda.retain(|tool| !without.contains(tool) && !["identify", "segment"].contains(&tool.as_str()));
        Self {
            work: Workspace::new(context, selector),
            question,
            reading: plan.and_then(|plan| plan.reading.clone()),
            without,
            agenda: agenda.into(),
            has_inspected: false,
            leanings: None,
            guess: None,
            evidence: Vec::new(),
            given: None,
        }
    }

    /// The answer, or the best so far, with its position among the options.
    pub fn best(&self) -> Option<(String, Option<usize>)> {
        let option = self.leanings.as_deref().and_then(best_of);
        let guess =
            self.guess.clone().filter(|_| self.question.options.is_empty()).map(|guess| (guess, None));
        self.given.clone().or(option.map(|at| (self.question.options[at].clone(), Some(at)))).or(guess)
    }

    fn approach(&self) -> Option<Approach> {
        self.reading.as_ref().map(|reading| reading.approach)
    }

    fn topic(&self) -> &str {
        self.reading.as_ref().map_or(&self.question.text, |reading| &reading.topic)
    }

    /// Adds one measure's log-odds for each option.
    fn lean(&mut self, odds: Vec<f32>) {
        if !odds.is_empty() && odds.len() == self.question.options.len() {
            let leanings = self.leanings.get_or_insert_with(|| vec![0.0; odds.len()]);
            leanings.iter_mut().zip(odds).for_each(|(leaning, more)| *leaning += more);
        }
    }

    fn cite(&mut self, (start_s, end_s): (f64, f64), note: impl Into<String>) {
        self.evidence.push(Evidence { start_s, end_s, note: note.into() });
    }

    fn is_settled(&self) -> bool {
        let Some(mut leanings) = self.leanings.clone() else { return self.guess.is_some() };
        leanings.sort_by(|a, b| b.total_cmp(a));
        leanings[0] - leanings[1] >= CLEAR
    }

    /// The tool whose turn it is. What measuring has left open gets a look.
    fn due(&self) -> Option<&str> {
        let picks_only = self.question.ground
            && self.question.options.is_empty()
            && self.approach() == Some(Approach::Which);
        let may_look =
            !(self.has_inspected || picks_only || self.without.iter().any(|tool| tool == "inspect"));
        self.agenda.front().map(String::as_str).or((may_look && !self.is_settled()).then_some("inspect"))
    }

    /// An offer of `tool` for the span that the searches point to, if it is its turn.
    fn offer(&self, tool: &'static str, mut arguments: Value) -> Option<Offer> {
        let (from_s, to_s) = self.work.lead();
        (arguments["from_s"], arguments["to_s"]) = (json!(from_s), json!(to_s));
        (self.due() == Some(tool)).then_some(Offer { reason: tool, arguments })
    }

    /// Takes `tool` off the agenda.
    fn begin(&mut self, tool: &str) -> &'a Context<'a> {
        self.agenda.retain(|planned| planned != tool);
        self.work.context
    }

    /// Points later tools to `frames`.
    fn attend(&mut self, tool: &'static str, frames: Range<usize>) {
        self.work.searches.push((tool, Some(frames)));
    }
}

/// Picks what `selector` means between two times, apart from the task's own candidates.
async fn identify<'c>(
    context: &'c Context<'c>,
    selector: &str,
    (from_s, to_s): (Option<f64>, Option<f64>),
) -> Result<(Workspace<'c>, Observation), Failure> {
    let mut work = Workspace::new(context, Selector::verbatim(context.sentence));
    let arguments = serde_json::from_value(json!({ "selector": selector, "from_s": from_s, "to_s": to_s }));
    let seen = Identify.call(arguments.map_err(crate::Error::failed)?, &mut work).await?;
    Ok((work, seen))
}

pub fn toolbox<'a>(prompts: &Prompts, without: &[String], ground: bool) -> Result<Toolbox<Inquiry<'a>>> {
    let mut toolbox = Toolbox::default();
    toolbox.add(Borrowed(Audio), prompts, without)?;
    toolbox.add(Borrowed(CoarseSearch), prompts, without)?;
    toolbox.add(Borrowed(FineSearch), prompts, without)?;
    toolbox.add(locate::Locate, prompts, without)?;
    toolbox.add(count::Count, prompts, without)?;
    toolbox.add(compare::Compare, prompts, without)?;
    toolbox.add(inspect::Inspect, prompts, without)?;
    if ground {
        toolbox.add(Borrowed(Identify), prompts, &[])?;
        toolbox.add(Borrowed(Segment), prompts, &[])?;
    }
    toolbox.add(answer::Answer, prompts, &[])?;
    Ok(toolbox)
}
