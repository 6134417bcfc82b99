//! The embedded route's policy: the tools for a query, and the next action in the light of what has been observed.

use serde_json::{Value, json};

use super::planner::History;
use super::{PlannerInput, State};
use crate::answers::{Question, QuestionState};
use crate::context::Context;
use crate::query::{Ask, Attribute, Count, Event, Moment, Query, Selector, Sight, Test};

/// Every plan that makes masks ends with these.
const MASKING: [&str; 2] = ["identify", "segment"];
/// The share of the video that is its start, or its end, to look at.
const AN_END: f64 = 0.3;

/// A call that makes sense now.
pub struct Offer {
    pub tool: &'static str,
    /// A case of `prompts/offers.txt`.
    pub reason: &'static str,
    pub arguments: Value,
}

/// The tools that measure what a query asks.
fn measures(input: &PlannerInput, query: &Query) -> &'static [&'static str] {
    let wants_only_masks =
        input.question.as_ref().is_some_and(|asked| asked.ground && asked.offered(query).is_empty());
    match query.ask {
        Ask::Masks => &[],
        Ask::Describe(Attribute::Identity) if wants_only_masks => &[],
        Ask::Describe(_) => &["compare"],
        Ask::Count | Ask::Compare(..) => &["count"],
        Ask::Whether | Ask::When | Ask::Duration | Ask::Times | Ask::Earliest | Ask::Latest => &["locate"],
        Ask::Listen => &["audio", "locate", "inspect"],
        Ask::Look => &["inspect"],
    }
}

/// A choice among descriptions of several things can be made where they are best seen, unless their order matters.
fn needs_every_instance(question: Option<&Question>, query: &Query) -> bool {
    let is_choice = question.is_some_and(|asked| !asked.ground && !asked.offered(query).is_empty());
    let mut subject = query.subject.clone();
    if is_choice && matches!(query.ask, Ask::Describe(_) | Ask::Look) {
        subject.0.iter_mut().for_each(|target| target.count = Count::Exactly(1));
    }
    subject.speaks_of_all()
}

/// The tools for a query, in order.
pub fn tools(input: &PlannerInput, query: &Query) -> Vec<String> {
    let (subject, measures) = (&query.subject, measures(input, query));
    let is_passing = subject.cues().any(|cue| match cue.test {
        Test::Sight(Sight::Doing, _)
        | Test::Event(Event::Jumps | Event::Turns | Event::TurnsTo(_) | Event::Stops) => !cue.negated,
        _ => false,
    });
    // A search narrows the span, which is no use where every instance or every time counts.
    let is_narrowed = query.anchor.is_some() || measures.contains(&"locate");
    let narrows = input.has_parts && !needs_every_instance(input.question.as_ref(), query) && !is_narrowed;
    let first = [
        ("audio", subject.speaks_of_sound() && !measures.contains(&"locate")),
        ("locate", query.anchor.is_some()),
        ("coarse_search", narrows),
        ("fine_search", narrows && is_passing),
    ];
    let first = first.into_iter().filter_map(|(tool, is_wanted)| is_wanted.then_some(tool));
    let all = first.chain(measures.iter().copied()).chain(MASKING);
    all.filter(|tool| input.plannable().any(|known| known == *tool)).map(str::to_owned).collect()
}

/// The `arguments` with the times of the latest search's best match.
fn in_best_match(context: &Context, state: &State, mut arguments: Value) -> Value {
    let (from_s, to_s) = state.best_match.as_ref().map(|frames| context.clip.times(frames)).unzip();
    (arguments["from_s"], arguments["to_s"]) = (json!(from_s), json!(to_s));
    arguments
}

struct Turn<'a> {
    context: &'a Context,
    state: &'a State,
    history: &'a History<'a>,
}

impl Turn<'_> {
    fn there(&self, arguments: Value) -> Value {
        in_best_match(self.context, self.state, arguments)
    }

    fn inspect(&self, asked: &QuestionState) -> Value {
        let names_a_thing = asked.query.subject != Selector::verbatim("object");
        let is_close =
            names_a_thing && matches!(asked.query.ask, Ask::Look | Ask::Describe(Attribute::Colour(_)));
        let thing = Some(&asked.query.subject)
            .filter(|subject| is_close && !subject.speaks_of_all() || asked.query.ask.noun().is_some());
        let mut arguments = self.there(json!({ "question": asked.question.text, "selector": thing }));
        let (from_s, to_s) = self.context.clip.times(&self.context.clip.range);
        match asked.query.moment {
            Moment::AtStart => arguments["to_s"] = json!(from_s + AN_END * (to_s - from_s)),
            Moment::AtEnd => arguments["from_s"] = json!(to_s - AN_END * (to_s - from_s)),
            Moment::InAll | Moment::AtOnce => {}
        }
        arguments
    }

    fn identify(&self) -> Value {
        let state = self.state;
        let mut arguments = if state.selector.speaks_of_all() {
            json!({ "from_s": null, "to_s": null })
        } else {
            self.there(json!({}))
        };
        // Where a question does not describe the thing, its answer names it.
        let undescribed = state.question.as_ref().filter(|_| state.selector == Selector::verbatim("object"));
        if let Some((answer, _)) = undescribed.and_then(QuestionState::best) {
            arguments["selector"] = json!(Selector::verbatim(&answer));
        }
        arguments
    }

    /// The arguments for a step of the plan, unless it makes no sense now.
    fn planned(&self, tool: &str) -> Option<Value> {
        let (Self { context, state, .. }, asked) = (self, self.state.question.as_ref());
        let description = match asked {
            Some(asked) if state.selector == Selector::verbatim("object") => {
                [&asked.question.text, &asked.question.options.join(", ")].map(String::as_str).join(" ")
            }
            _ => context.describe_all(&state.selector),
        };
        Some(match (tool, asked) {
            ("audio", _) => json!({}),
            ("coarse_search", _) => json!({ "description": description }),
            ("fine_search", _) => self.there(json!({ "description": description })),
            ("locate", Some(asked)) => match &asked.query.anchor {
                Some((_, words)) if !state.has_called("locate") => json!({ "descriptions": [words] }),
                _ => self.there(json!({ "descriptions": asked.things_to_time() })),
            },
            (_, Some(asked)) if asked.untold.is_some() => return None,
            ("count", Some(asked)) => {
                self.there(json!({ "description": asked.topic, "selector": asked.query.subject }))
            }
            ("compare", Some(asked)) => {
                self.there(json!({ "selector": asked.query.subject, "claims": asked.claims }))
            }
            ("inspect", Some(asked)) => self.inspect(asked),
            ("identify", asked) if asked.is_none_or(|asked| !asked.is_denied) => self.identify(),
            ("segment", _) => json!({ "numbers": state.unsegmented()? }),
            _ => return None,
        })
    }

    /// The plan's first step that has not been taken, of those for which `is_due` holds.
    fn next_planned(&self, is_due: impl Fn(&str) -> bool) -> Option<Offer> {
        let bare = MASKING.map(String::from);
        let planned = self.history.plan.map_or(&bare[..], |plan| &plan.tools);
        planned.iter().enumerate().filter(|(_, tool)| is_due(tool)).find_map(|(at, tool)| {
            let turn = planned[..=at].iter().filter(|earlier| *earlier == tool).count();
            let tool = self.history.input.plannable().find(|known| known == tool)?;
            let arguments = self.planned(tool).filter(|_| self.state.calls(tool) < turn)?;
            Some(Offer { tool, reason: tool, arguments })
        })
    }

    /// A call of a `tool` that is at hand and has not been called.
    fn unused(&self, tool: &'static str, reason: &'static str) -> Option<Offer> {
        let is_free =
            self.history.input.plannable().any(|known| known == tool) && !self.state.has_called(tool);
        Some(Offer { tool, reason, arguments: self.planned(tool).filter(|_| is_free)? })
    }

    /// What a search or a measure that left things open calls for.
    fn react_to_measures(&self) -> Option<Offer> {
        let state = self.state;
        // A coarse miss is no absence: its few frames may have passed over the moment.
        let has_missed =
            state.has_called("coarse_search") && state.best_match.is_none() && state.verdict.is_none();
        let dense =
            self.unused("fine_search", "coarse_miss").filter(|_| has_missed && self.history.input.has_parts);
        dense.or_else(|| self.next_planned(|tool| !MASKING.contains(&tool))).or_else(|| {
            let asked = state.question.as_ref()?;
            let is_measured = !measures(self.history.input, &asked.query).is_empty();
            self.unused("inspect", "close_call").filter(|_| is_measured && !asked.is_settled())
        })
    }

    /// What an empty or a doubtful choice calls for.
    fn react_to_picks(&self) -> Option<Offer> {
        let verdict = self.state.verdict.as_ref()?;
        let doubted = self.state.segmented.as_ref().map(|made| made.doubted()).unwrap_or_default();
        let (reason, mut arguments) =
            (if verdict.picks().is_empty() { "identify_wider" } else { "identify_again" }, self.identify());
        if verdict.picks().is_empty() && !verdict.whole {
            (arguments["from_s"], arguments["to_s"]) = (Value::Null, Value::Null);
        } else if verdict.ruled_out.is_empty() && !doubted.is_empty() {
            arguments["rule_out"] = json!(doubted);
        } else {
            return Some(Offer { tool: "segment", reason: "segment", arguments: self.planned("segment")? });
        }
        Some(Offer { tool: "identify", reason, arguments })
    }

    fn end(&self) -> Option<Offer> {
        let Some(asked) = &self.state.question else {
            // Masks that were merely doubtful still beat none, if a second choice finds nothing better.
            let is_true =
                |(is_found, _): &(bool, &str)| self.state.objection(self.context, *is_found).is_none();
            let (_, status) = [(true, "found"), (false, "absent")].into_iter().find(is_true)?;
            return Some(Offer { tool: "finish", reason: status, arguments: json!({ "status": status }) });
        };
        let (answer, option) = asked.best().unwrap_or_default();
        let (answer, cannot_tell) = (asked.untold.clone().unwrap_or(answer), asked.untold.is_some());
        let arguments =
            json!({ "answer": answer, "option": option.map(|at| at + 1), "cannot_tell": cannot_tell });
        Some(Offer { tool: "answer", reason: "answer", arguments })
    }
}

/// The call to make now.
pub fn next(context: &Context, state: &State, history: &History) -> Option<Offer> {
    let turn = Turn { context, state, history };
    let identify = || turn.next_planned(|tool| tool == "identify");
    turn.react_to_measures().or_else(identify).or_else(|| turn.react_to_picks()).or_else(|| turn.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_about_several_things_allow_a_search_and_a_count_or_an_order_does_not() {
        let needs_all = |query: &str, options: &[&str]| {
            let options = options.iter().map(|option| option.to_string()).collect();
            needs_every_instance(Some(&Question { options, ..Question::new("") }), &query.parse().unwrap())
        };
        assert!(!needs_all(r#"which: all "hens""#, &["in a shed", "in a field"]));
        assert!(needs_all(r#"which: all "hens""#, &[]));
        assert!(needs_all(r#"count: all "hens""#, &["2", "3"]));
        assert!(needs_all(r#"way: two "hens" | enters first"#, &["left", "right"]));
    }
}
