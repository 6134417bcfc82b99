//! The steps that have one sensible outcome, and so are taken without asking a planner that costs a call.

use serde_json::json;

use super::Footage;
use super::planner::{Action, Decision, History};
use crate::Result;
use crate::calibration::agent_task::CLOSE_CALL;
use crate::judges::is_unsure;

/// The next action with its stock reason, if the plan and the last observation leave no choice.
pub fn obvious_step(footage: &Footage, history: &History) -> Result<Option<Decision>> {
    let History { input, plan, steps } = history;
    let (context, state) = (&footage.context, footage.state());
    let last = match steps.last() {
        Some(step) if step.is_mistake => return Ok(None),
        last => last.and_then(|step| step.decision.as_ref()).map(|decision| decision.action.tool.as_str()),
    };
    let planned = plan.map_or(&[][..], |plan| &plan.tools);
    let ahead =
        &planned[planned.iter().position(|tool| Some(tool.as_str()) == last).map_or(0, |at| at + 1)..];
    // A correction is planned only in case it is needed.
    let next = ahead.iter().map(String::as_str).find(|tool| *tool != "correct" && !state.has_called(tool));
    let is_sentence = input.question.is_none();
    let was_seen = context.judge.viewer().is_some();
    let is_settled = state.verdict.as_ref().is_some_and(|verdict| !verdict.judged.iter().any(is_unsure));
    let has_passed =
        state.segmented.as_ref().is_some_and(|made| made.doubts.is_empty() && made.shows_anything());
    // In a video of several parts, a few frames of each are too few, and the planner may search further.
    let is_sure = state.verdict.as_ref().is_some_and(|verdict| verdict.confidence >= Some(CLOSE_CALL));
    let is_surely_absent = is_sure && !input.has_parts && state.objection(context, false).is_none();
    let (tool, reason, arguments) = match (last, next, state.unsegmented()) {
        (None, Some("audio"), _) if is_sentence => ("audio", "audio", json!({})),
        (None, Some("identify"), _) if is_sentence => ("identify", "identify", json!({})),
        (Some("identify"), None | Some("segment"), Some(picks)) if was_seen && is_settled => {
            ("segment", "segment", json!({ "numbers": picks }))
        }
        (Some("identify"), None | Some("segment"), None) if is_sentence && was_seen && is_surely_absent => {
            ("finish", "absent", json!({ "status": "absent" }))
        }
        (Some("correct"), _, Some(picks)) if state.only_picks_changed => {
            ("segment", "segment", json!({ "numbers": picks }))
        }
        (Some("segment"), None, _) if is_sentence && has_passed => {
            ("finish", "found", json!({ "status": "found" }))
        }
        _ => return Ok(None),
    };
    let thought = context.client.phrase(
        "offers",
        reason,
        json!({ "observed": history.observed(), "subject": null }),
    )?;
    Ok(Some(Decision { thought, action: Action { tool: tool.into(), arguments } }))
}
