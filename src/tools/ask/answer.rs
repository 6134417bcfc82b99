//! Ends the work with an answer, and the spans that support it.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::poll::Poll;
use super::{Evidence, Inquiry};
use crate::Result;
use crate::agent::{Failure, Observation, Offer, Tool};
use crate::selectors::words;
use crate::tools::Eyes;

pub struct Answer;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    #[serde(default)]
    answer: String,
    option: Option<usize>,
    #[serde(default)]
    evidence: Vec<Cited>,
}

#[derive(Deserialize, JsonSchema)]
struct Cited {
    from_s: f64,
    to_s: f64,
    #[serde(default)]
    note: String,
}

/// Whether masks are wanted and the search for their objects is not over.
fn lacks_masks(Inquiry { question, work, .. }: &Inquiry) -> bool {
    let found_nothing =
        work.verdict.as_ref().is_some_and(|verdict| verdict.whole && verdict.picks().is_empty());
    question.ground && work.segmented.is_none() && !found_nothing
}

/// What the masked objects look like, for a question that asks only which they are.
fn names(Inquiry { work, .. }: &Inquiry) -> Result<Option<String>> {
    let Some(segmented) = &work.segmented else { return Ok(None) };
    let (anything, mut names) = (work.context.perception.kind("object")?, Vec::new());
    for &candidate in &segmented.candidates {
        names.push(anything.likeliest(&work.candidates.looks(candidate, 1)?[0].1).to_owned());
    }
    Ok(Some(names.join(", ")))
}

#[async_trait]
impl<'a> Tool<Inquiry<'a>> for Answer {
    const NAME: &'static str = "answer";
    type Arguments = Arguments;

    fn offer(&self, inquiry: &Inquiry<'a>) -> Option<Offer> {
        let (answer, option) = inquiry.best().unwrap_or_default();
        let arguments = json!({ "answer": answer, "option": option.map(|at| at + 1) });
        let is_ready =
            inquiry.due().is_none() && !lacks_masks(inquiry) && inquiry.work.unsegmented().is_none();
        is_ready.then_some(Offer { reason: Self::NAME, arguments })
    }

    async fn call(&self, arguments: Arguments, inquiry: &mut Inquiry<'a>) -> Result<Observation, Failure> {
        let (context, options) = (inquiry.work.context, &inquiry.question.options);
        if lacks_masks(inquiry) {
            return Err(context.counsel.mistake("no_masks", json!({})));
        }
        let cited = |Cited { from_s, to_s, note }| {
            let (start_s, end_s) = context.times(&context.span(Some(from_s), Some(to_s))?);
            Ok(Evidence { start_s, end_s, note })
        };
        let evidence = arguments.evidence.into_iter().map(cited).collect::<Result<Vec<_>, Failure>>()?;
        let numbered =
            arguments.option.and_then(|number| number.checked_sub(1)).filter(|at| *at < options.len());
        let option =
            numbered.or_else(|| options.iter().position(|option| words(option) == words(&arguments.answer)));
        let text = arguments.answer.trim();
        inquiry.given = match (option, context.eyes) {
            (Some(at), _) => Some((options[at].clone(), Some(at))),
            _ if options.is_empty() && !text.is_empty() => Some((text.to_owned(), None)),
            _ if options.is_empty()
                && let Some(names) = names(inquiry)? =>
            {
                Some((names, None))
            }
            // Its tools were taken away, so the small model answers from the words alone.
            (None, Eyes::Small(model)) if text.is_empty() && !inquiry.question.ground => {
                let (counsel, question) = (context.counsel, &inquiry.question.text);
                let poll = Poll { counsel, model, shown: Vec::new(), question, speech: String::new() };
                inquiry.lean(poll.odds(options).await?);
                inquiry.guess = if options.is_empty() { Some(poll.free().await?) } else { None };
                inquiry.best()
            }
            _ => return Err(context.counsel.mistake("no_answer", json!({ "options": options.len() }))),
        };
        if !evidence.is_empty() {
            inquiry.evidence = evidence;
        }
        Ok(Observation { text: String::new(), data: Value::Null, ends: true })
    }
}
