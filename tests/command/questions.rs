//! `ask` and `locate` with the embedded models, on drawn frames.

use super::*;

fn ask(folder: &Path, question: &str, options: &[&str]) -> Command {
    let mut command = referent();
    command.args(["ask", FRAMES, question, "-o"]).arg(folder);
    command.args(options.iter().flat_map(|option| ["--option", option]));
    command
}

#[test]
fn movement_is_measured_whatever_the_order_of_the_options_and_replays() {
    let folder = tempfile::tempdir().unwrap();
    let (out, mut options) = (folder.path().join("out"), ["to the left", "it stays still", "to the right"]);
    for expected in [2, 0] {
        let result = answer(&mut ask(&out, "Which way does the orange ball roll?", &options));
        assert!(result["status"] == "answered" && result["answer"] == "to the right", "{result}");
        assert!(
            result["option"] == expected && result["evidence"][0]["end_s"].as_f64() > Some(0.2),
            "{result}"
        );
        options.reverse();
    }
    assert!(!out.join("masks").exists());
    answer(referent().arg("replay").arg(&out).arg("-o").arg(folder.path().join("again")));
}

#[test]
fn a_free_answer_comes_from_looking_and_can_be_grounded() {
    let folder = tempfile::tempdir().unwrap();
    let result = answer(&mut ask(folder.path(), "What colour is the stop sign?", &[]));
    assert!(result["answer"].as_str().unwrap().to_lowercase().contains("red"), "{result}");
    let result = answer(ask(folder.path(), "Track the stop sign.", &[]).args(["--ground", "--to", "0.12"]));
    assert!(result["objects"][0]["boxes"]["2"][0].as_u64().unwrap().abs_diff(232) < 6, "{result}");
}

#[test]
fn a_brief_event_in_a_long_video_is_located_and_one_that_never_happens_is_absent() {
    let folder = tempfile::tempdir().unwrap();
    let (frames, sign) =
        (folder.path().join("frames"), image::open(format!("{FRAMES}/0.png")).unwrap().to_rgb8());
    let field = image::RgbImage::from_fn(320, 180, |x, y| sign[(if x < 220 { x } else { 0 }, y)]);
    std::fs::create_dir(&frames).unwrap();
    for frame in 0..400 {
        if (271..273).contains(&frame) { &sign } else { &field }
            .save(frames.join(format!("{frame}.png")))
            .unwrap();
    }
    let locate = |name: &str| {
        answer(
            referent()
                .arg("locate")
                .arg(&frames)
                .args([name, "--fps", "1", "-o"])
                .arg(folder.path().join("out")),
        )
    };
    let found = &locate("a red stop sign")["segments"];
    assert!(found[0]["start_s"] == 271.0 && found[0]["end_s"] == 273.0 && found[1].is_null(), "{found}");
    assert_eq!(locate("a giraffe eating leaves")["status"], "absent");
}

#[test]
fn what_is_no_question_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    refused(&mut ask(folder.path(), " ? ", &[]), 2, "the question is empty");
    refused(&mut ask(folder.path(), "What is it?", &["a ball"]), 2, "one option");
    refused(&mut ask(folder.path(), "What is it?", &["a ball", " "]), 2, "option 1");
    refused(&mut ask(folder.path(), "What is it?", &["a ball", &"long ".repeat(2000)]), 2, "8000 characters");
    let locate = |more: &[&str]| {
        let mut command = referent();
        command.args(["locate", FRAMES, "-o"]).arg(folder.path()).args(more);
        command
    };
    refused(&mut locate(&["rolling", ""]), 2, "a name is empty");
    refused(&mut locate(&["a bell", "--by", "sound"]), 2, "no sound");
}

#[tokio::test]
async fn a_servers_model_looks_then_answers_with_its_evidence() {
    use serde_json::json;
    let act = |tool: &str, arguments: Value| json!({ "thought": "", "tool": tool, "arguments": arguments });
    let cited = json!([{ "from_s": 0.0, "to_s": 0.2, "note": "The sign." }]);
    let script = [
        json!({ "selector": "one \"sign\"", "tools": ["inspect"] }),
        act("inspect", json!({ "question": "What does the sign say?" })),
        json!({ "answer": "It says STOP.", "option": null }),
        act("answer", json!({ "answer": "", "option": 7 })),
        act("answer", json!({ "answer": "Stop.", "evidence": cited })),
    ];
    let (server, folder) = (server::serving(script.map(server::says)).await, tempfile::tempdir().unwrap());
    let mut command = ask(folder.path(), "Which word is shown?", &["go", "stop", "slow"]);
    let result = answer(command.args(["--model", "remote", "--base-url", &server.uri()]));
    assert!(result["option"] == 1 && result["evidence"][0]["note"] == "The sign.", "{result}");
    let requests = server.received_requests().await.unwrap();
    let [looked, corrected] = [2, 4].map(|at| String::from_utf8_lossy(&requests[at].body).into_owned());
    assert_eq!(looked.matches("data:image/jpeg").count(), 9);
    assert!(
        corrected.contains("It says STOP.")
            && corrected.contains("from 1 to 3")
            && !corrected.contains(FRAMES)
    );
}
