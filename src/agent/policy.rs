//! The embedded route's policy: the plan for an input, and the next action.

use serde_json::{Value, json};

use super::planner::History;
use super::{PlannerInput, State};
use crate::answering::{Approach, Query, Question, QuestionState};
use crate::grounding::Context;
use crate::selectors::{Event, Selector, Sight, Test};

/// Every plan that makes masks ends with these.
const MASKING: [&str; 2] = ["identify", "segment"];

/// A call that makes sense now.
pub struct Offer {
    pub tool: &'static str,
    /// A case of `prompts/offers.txt`.
    pub reason: &'static str,
    pub arguments: Value,
}

/// The plan for a sentence, with the case of `prompts/offers.txt` that says why. A category goes straight to all
/// its instances, an attribute to `identify`, and a passing event to a temporal search first.
pub fn sentence_plan(input: &PlannerInput, selector: &Selector) -> (&'static str, Vec<String>) {
    let is_passing = selector.cues().any(|cue| {
        !cue.negated
            && matches!(
                cue.test,
                Test::Sight(Sight::Doing, _)
                    | Test::Event(Event::Jumps | Event::Turns | Event::TurnsTo(_) | Event::Stops)
            )
    });
    let shape = match (is_passing, selector.cues().next()) {
        (true, _) => "plan_event",
        (_, Some(_)) => "plan_attribute",
        _ => "plan_category",
    };
    // A search narrows the span, which is no use where every instance counts.
    let narrows = input.has_parts && !selector.speaks_of_all();
    let steps = [
        ("audio", selector.speaks_of_sound()),
        ("coarse_search", is_passing || narrows),
        ("fine_search", is_passing && narrows),
    ];
    let steps = steps
        .into_iter()
        .filter(|(tool, is_wanted)| *is_wanted && input.plannable().any(|known| known == *tool));
    (shape, steps.map(|(tool, _)| tool).chain(MASKING).map(str::to_owned).collect())
}

/// The plan for a question.
pub fn question_plan(input: &PlannerInput, question: &Question, query: &Query) -> Vec<String> {
    use Approach::*;
    let measures: &[&str] = match query.approach {
        Look | Property | Colour => &["inspect"],
        Listen => &["audio", "locate", "inspect"],
        Count => &["count"],
        Which if question.ground && question.options.is_empty() => &[],
        Direction | Place | Which | Hidden => &["compare"],
        Times | Whether | When | Duration | First | Last | After | Before => &["locate"],
    };
    // A search narrows the span, which is no use where every instance counts, or tracks say when a thing is there.
    let narrows = match &query.thing {
        Some(thing) => !input.is_one_scene && !thing.speaks_of_all(),
        None => input.has_parts && !(query.topic.is_empty() && question.options.is_empty()),
    };
    let search = (narrows && !measures.contains(&"locate")).then_some("coarse_search");
    let masking = MASKING.into_iter().filter(|_| question.ground);
    search.into_iter().chain(measures.iter().copied()).chain(masking).map(str::to_owned).collect()
}

/// The measure whose turn it is for a question. What measuring has left open gets a look.
fn due<'h>(history: &History<'h>, state: &State, asked: &QuestionState) -> Option<&'h str> {
    let is_open =
        |name: &&str| !state.has_called(name) && history.input.plannable().any(|known| known == *name);
    let Question { ground, options, .. } = &asked.question;
    let picks_only = *ground && options.is_empty() && asked.approach() == Some(Approach::Which);
    let planned = history.plan.iter().flat_map(|plan| &plan.tools).map(String::as_str);
    let look = (!picks_only && !asked.is_settled()).then_some("inspect");
    planned.filter(|name| !MASKING.contains(name)).chain(look).find(is_open)
}

/// The times of the latest search's best match, as arguments.
fn in_best_match(context: &Context, state: &State, mut arguments: Value) -> Value {
    let (from_s, to_s) = state.best_match.as_ref().map(|frames| context.clip.times(frames)).unzip();
    (arguments["from_s"], arguments["to_s"]) = (json!(from_s), json!(to_s));
    arguments
}

fn identify(context: &Context, state: &State) -> Option<(&'static str, Value)> {
    let span = match state.selector.speaks_of_all() {
        true => json!({ "from_s": null, "to_s": null }),
        false => in_best_match(context, state, json!({})),
    };
    let doubted = state.segmented.as_ref().map(|made| made.doubted()).unwrap_or_default();
    let (reason, mut arguments) = match &state.verdict {
        None => ("identify", span),
        Some(verdict) if !verdict.whole && verdict.picks().is_empty() => ("identify_wider", json!({})),
        Some(verdict) if verdict.ruled_out.is_empty() && !doubted.is_empty() => {
            ("identify_again", json!({ "from_s": span["from_s"], "to_s": span["to_s"], "rule_out": doubted }))
        }
        _ => return None,
    };
    // Where a question does not describe the thing, its answer names it.
    let undescribed = state
        .question
        .as_ref()
        .filter(|asked| asked.query.as_ref().is_some_and(|query| query.thing.is_none()));
    if let Some((answer, _)) = undescribed.and_then(QuestionState::best) {
        arguments["selector"] = json!(Selector::verbatim(&answer));
    }
    Some((reason, arguments))
}

/// The reason and the arguments for calling `tool` now, if that makes sense.
fn offer(
    tool: &'static str,
    context: &Context,
    state: &State,
    history: &History,
) -> Option<(&'static str, Value)> {
    let (asked, selector) = (state.question.as_ref(), &state.selector);
    let due = asked.and_then(|asked| due(history, state, asked));
    if asked.is_some() && due != Some(tool).filter(|tool| !MASKING.contains(tool) && *tool != "answer") {
        return None;
    }
    let must_listen = selector.speaks_of_sound() && context.hears() && !state.has_called("audio");
    let may_search = state.verdict.is_none() && !must_listen && !state.has_called(tool);
    let description = match asked {
        Some(asked) if asked.topic().is_empty() => asked.question.options.join(", "),
        Some(asked) => asked.topic().to_owned(),
        None => context.describe_all(selector),
    };
    let there = |arguments| in_best_match(context, state, arguments);
    let arguments = match (tool, asked) {
        ("audio", None) if must_listen => json!({}),
        ("audio", Some(_)) => there(json!({})),
        ("coarse_search", _) if may_search => json!({ "description": description }),
        ("fine_search", _) if may_search => there(json!({ "description": description })),
        ("locate", Some(asked)) => there(json!({ "descriptions": asked.things_to_time() })),
        ("count", Some(asked)) => there(json!({ "description": asked.topic(), "selector": selector })),
        ("compare", Some(asked)) => {
            let claims =
                Vec::from_iter(asked.query.iter().flat_map(|read| &read.claims).map(|(_, claim)| claim));
            there(json!({ "description": asked.topic(), "selector": selector, "claims": claims }))
        }
        ("inspect", Some(asked)) => {
            let is_look =
                matches!(asked.approach(), Some(Approach::Look | Approach::Property | Approach::Colour));
            let thing = asked.query.as_ref().and_then(|query| query.thing.as_ref()).filter(|_| is_look);
            there(json!({ "question": asked.question.text, "selector": thing }))
        }
        ("identify" | "segment", Some(asked)) if asked.is_denied || asked.untold.is_some() => return None,
        ("identify", _) if !must_listen || state.verdict.is_some() => return identify(context, state),
        ("segment", _) => json!({ "numbers": state.unsegmented()? }),
        // Masks that were merely doubtful still beat none, if a second choice finds nothing better.
        ("finish", _) if state.unsegmented().is_none() => {
            let claims = [(true, "found"), (false, "absent")];
            let (_, status) =
                claims.into_iter().find(|(is_found, _)| state.objection(context, *is_found).is_none())?;
            return Some((status, json!({ "status": status })));
        }
        ("answer", Some(asked)) if !state.lacks_masks() && state.unsegmented().is_none() => {
            let (answer, option) = asked.best().unwrap_or_default();
            json!({ "answer": answer, "option": option.map(|at| at + 1) })
        }
        _ => return None,
    };
    Some((tool, arguments))
}

/// The call to make now: the plan's next if that makes sense, and else the first that does.
pub fn next(context: &Context, state: &State, history: &History) -> Option<Offer> {
    let planned = history
        .plan
        .iter()
        .flat_map(|plan| &plan.tools)
        .map(String::as_str)
        .filter(|tool| !state.has_called(tool));
    // A coarse miss is no absence: its few frames may have passed over the moment.
    let missed = history.input.has_parts && state.has_called("coarse_search") && state.best_match.is_none();
    let tools = || history.input.tools.iter().map(|tool| tool.name);
    let rest = Vec::from_iter(
        tools().filter(|tool| !["coarse_search", "fine_search"].contains(tool) || state.question.is_some()),
    );
    let order = Vec::from_iter(missed.then_some("fine_search").into_iter().chain(planned));
    order.into_iter().chain(rest).find_map(|wanted| {
        let tool = tools().find(|tool| *tool == wanted)?;
        offer(tool, context, state, history).map(|(reason, arguments)| Offer { tool, reason, arguments })
    })
}
