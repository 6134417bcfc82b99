//! The tools of the agent, one a file: arguments in, one call down, an observation out.

mod answer;
mod audio;
mod coarse_search;
mod compare;
mod correct;
mod count;
mod fine_search;
mod finish;
mod identify;
mod inspect;
mod locate;
mod segment;

use std::sync::Arc;

use crate::agent::{Tool, built_in};
use crate::answers::Question;
use crate::prompts::Prompts;
use crate::{Error, Result};

/// The tools that the agent cannot do without.
const NEEDED: [&str; 4] = ["identify", "segment", "finish", "answer"];

/// The tools for a sentence, or for a `question`.
pub fn toolbox(
    prompts: &Prompts,
    question: Option<&Question>,
    without: &[String],
) -> Result<Vec<Arc<dyn Tool>>> {
    let (asks, masks) = (question.is_some(), question.is_none_or(|question| question.ground));
    let all = [
        (true, built_in("audio", prompts, audio::call)?),
        (true, built_in("coarse_search", prompts, coarse_search::call)?),
        (true, built_in("fine_search", prompts, fine_search::call)?),
        (asks, built_in("locate", prompts, locate::call)?),
        (asks, built_in("count", prompts, count::call)?),
        (asks, built_in("compare", prompts, compare::call)?),
        (true, built_in("inspect", prompts, inspect::call)?),
        (masks, built_in("identify", prompts, identify::call)?),
        (masks, built_in("segment", prompts, segment::call)?),
        (masks, built_in("correct", prompts, correct::call)?),
        (!asks, built_in("finish", prompts, finish::call)?),
        (asks, built_in("answer", prompts, answer::call)?),
    ];
    let optional =
        Vec::from_iter(all.iter().map(|(_, tool)| tool.name()).filter(|name| !NEEDED.contains(name)));
    if let Some(name) = without.iter().find(|name| !optional.contains(&name.as_str())) {
        return Err(Error::input(format!(
            "cannot do without {name}: the optional tools are {}",
            optional.join(", ")
        )));
    }
    let wanted =
        all.into_iter().filter(|(serves, tool)| *serves && !without.iter().any(|name| name == tool.name()));
    Ok(wanted.map(|(_, tool)| tool).collect())
}
