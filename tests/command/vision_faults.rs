//! A vision model whose replies say nothing: that is neither a finding nor an absence.

use serde_json::json;

use super::server::{says, serving};
use super::*;

const BLIND: &str = "I cannot see any images";

/// The task's exit code, its result if it has one, and its messages.
async fn task(arguments: &[&str], plans: &[Value], sights: &[Value]) -> (Option<i32>, Value, String) {
    let planner = serving(plans.iter().cloned().map(says)).await;
    let (eyes, folder) = (serving(sights.iter().cloned().map(says)).await, tempfile::tempdir().unwrap());
    let mut command = referent();
    command
        .arg(arguments[0])
        .arg(format!("{FRAMES}/0.png"))
        .args(&arguments[1..])
        .arg("-o")
        .arg(folder.path());
    command.args([
        "--model",
        "remote",
        "--base-url",
        &planner.uri(),
        "--outputs",
        "trace",
        "--json",
        "--quiet",
    ]);
    let output = command.args(["--vision-model", "eyes", "--vision-base-url", &eyes.uri()]).output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap_or_default(), stderr(&output))
}

fn act(tool: &str, arguments: Value) -> Value {
    json!({ "thought": "", "tool": tool, "arguments": arguments })
}

#[tokio::test]
async fn locate_takes_only_a_plain_no_for_absent_and_only_shown_frames_for_found() {
    let edges =
        |first: Value, last: Value| json!({ "first_frame": first, "last_frame": last, "confidence": 0.9 });
    let noted = |frame: usize| json!({ "occurrences": [{ "first_frame": frame, "last_frame": frame, "confidence": 0.1 }] });
    let locate = ["locate", "a red stop sign"];
    let blind = json!({ "first_frame": null, "last_frame": null, "confidence": 0, "error": BLIND });
    // The model gets three tries at each look, and any of them that passed would decide the result.
    for unusable in [
        vec![json!({ "occurrences": [], "error": BLIND }), noted(7), json!({})],
        vec![noted(0), edges(json!(0), Value::Null), blind, json!({ "confidence": 0 })],
    ] {
        let (code, result, said) = task(&locate, &[], &unusable).await;
        assert_eq!((code, &result["status"]), (Some(1), &json!("undecided")), "{said}");
        assert!(result["segments"][0].is_null() && said.contains("no usable reply"), "{result}");
    }
    for (sights, status) in [
        (vec![json!({ "occurrences": [] })], "absent"),
        (vec![noted(0), edges(Value::Null, Value::Null)], "absent"),
        (vec![noted(0), edges(json!(0), json!(0))], "found"),
    ] {
        let (code, result, said) = task(&locate, &[], &sights).await;
        assert_eq!((code, &result["status"]), (Some(0), &json!(status)), "{said}");
    }
}

#[tokio::test]
async fn masks_need_the_vision_models_word_and_say_when_they_went_unchecked() {
    let plans = [
        json!({ "selector": "one \"stop sign\"" }),
        act("identify", json!({})),
        act("segment", json!({ "numbers": [1] })),
        act("finish", json!({ "status": "found" })),
    ];
    let (segment, mut sights) = (["segment", "the stop sign"], vec![json!({ "error": BLIND }); 6]);
    let (code, result, said) = task(&segment, &plans, &sights).await;
    assert!(code == Some(1) && result.is_null() && said.contains(BLIND), "{result} {said}");

    sights[0] = json!({ "verdicts": [{ "number": 1, "verdict": "accept" }] });
    let plans = [&plans[..2], &plans[3..]].concat();
    let (_, result, said) = task(&segment, &plans, &sights).await;
    assert!(result["status"] == "found" && result["warnings"].to_string().contains(BLIND), "{result} {said}");
}

#[tokio::test]
async fn a_question_is_not_answered_once_looking_has_failed() {
    let plans = [
        json!({ "selector": "one \"sign\"" }),
        act("inspect", json!({ "question": "What does it say?" })),
        act("answer", json!({ "answer": "Go." })),
    ];
    let (code, result, said) =
        task(&["ask", "What does it say?"], &plans, &vec![json!({ "error": BLIND }); 3]).await;
    assert_eq!((code, &result["status"]), (Some(1), &json!("undecided")), "{said}");
}
