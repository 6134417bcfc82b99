//! What reaches a model server, and what a failing one does to a task.

use serde_json::json;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;

const KEY: &str = "sk-never-to-be-stored";

pub async fn serving(replies: impl IntoIterator<Item = ResponseTemplate>) -> MockServer {
    let server = MockServer::start().await;
    for reply in replies {
        Mock::given(any()).respond_with(reply).up_to_n_times(1).mount(&server).await;
    }
    server
}

pub fn says(content: Value) -> ResponseTemplate {
    let choice = json!({ "message": { "content": content.to_string() }, "finish_reason": "stop" });
    ResponseTemplate::new(200).set_body_json(
        json!({ "choices": [choice], "usage": { "prompt_tokens": 1000, "completion_tokens": 100 } }),
    )
}

fn script() -> [ResponseTemplate; 4] {
    let act = |tool: &str, arguments: Value| {
        says(json!({ "thought": format!("My key is {KEY}."), "tool": tool, "arguments": arguments }))
    };
    let plan = says(json!({ "selector": "one \"stop sign\"" }));
    [
        plan,
        act("identify", json!({})),
        act("segment", json!({ "numbers": [1] })),
        act("finish", json!({ "status": "found" })),
    ]
}

fn segment(server: &MockServer, out: &Path) -> Command {
    let mut command = referent();
    command
        .args([
            "segment",
            FRAMES,
            "the stop sign",
            "--to",
            "0.12",
            "--model",
            "remote",
            "--base-url",
            &server.uri(),
            "-o",
        ])
        .arg(out);
    command.env("REFERENT_API_KEY", KEY).env("REFERENT_LOG", "trace");
    command
}

#[tokio::test]
async fn the_key_reaches_its_server_and_no_file_or_log() {
    let accept = || {
        says(
            json!({ "verdicts": [{ "number": 1, "reason": "It says stop.", "verdict": "accept" }], "missed": [{ "frame": 0, "x1": 0, "y1": 0, "x2": 0, "y2": 0 }] }),
        )
    };
    let (planner, eyes, folder) =
        (serving(script()).await, serving([accept(), accept()]).await, tempfile::tempdir().unwrap());
    let mut command = segment(&planner, folder.path());
    let output = command
        .args(["--vision-model", "eyes", "--vision-base-url", &eyes.uri(), "--prices", "2,10", "--json"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    let usage = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["usage"];
    assert!(usage["calls"] == 6 && (usage["cost_usd"].as_f64().unwrap() - 0.018).abs() < 1e-9, "{usage}");
    for bytes in files_under(folder.path())
        .iter()
        .map(|file| std::fs::read(file).unwrap())
        .chain([output.stdout, output.stderr])
    {
        assert!(!String::from_utf8_lossy(&bytes).contains(KEY));
    }
    for (server, is_planner) in [(planner, true), (eyes, false)] {
        for request in server.received_requests().await.unwrap() {
            let body = String::from_utf8(request.body).unwrap();
            assert_eq!(
                request.headers.get("authorization").is_some_and(|sent| sent == &format!("Bearer {KEY}")),
                is_planner
            );
            assert_eq!(body.contains("data:image/jpeg"), !is_planner);
            assert!(!body.contains("references"), "a model is never shown a path");
        }
    }
}

#[tokio::test]
async fn a_text_only_server_can_plan_while_the_embedded_models_look() {
    let (server, folder) = (serving(script()).await, tempfile::tempdir().unwrap());
    let result = answer(segment(&server, folder.path()).args(["--vision-model", "embedded"]));
    assert!(
        result["status"] == "found"
            && result["presence"].as_f64().unwrap() > 0.5
            && result["usage"]["cost_usd"].is_null()
    );
    assert_eq!(server.received_requests().await.unwrap().len(), 4);
}

#[tokio::test]
async fn a_failing_server_is_an_error_never_absent() {
    let folder = tempfile::tempdir().unwrap();
    let stall = ResponseTemplate::new(200).set_delay(std::time::Duration::from_secs(30));
    for reply in [
        ResponseTemplate::new(401),
        ResponseTemplate::new(503),
        ResponseTemplate::new(200).set_body_string("{\"choi"),
        stall,
    ] {
        let server = serving(vec![reply; 20]).await;
        refused(
            segment(&server, folder.path()).args(["--timeout", "1"]).env_remove("REFERENT_LOG"),
            1,
            "referent: ",
        );
        assert!(!folder.path().join("result.json").exists());
    }
}

#[tokio::test]
async fn without_the_flags_nothing_is_sent_anywhere() {
    answer(referent().args(["models", "pull"]));
    let (listener, folder) = (serving([]).await, tempfile::tempdir().unwrap());
    let mut command = referent();
    command
        .args(["segment", FRAMES, "the stop sign", "--to", "0.12", "--cache-size", "0", "-o"])
        .arg(folder.path());
    for address in [
        "http_proxy",
        "https_proxy",
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "HF_ENDPOINT",
        "PIP_INDEX_URL",
        "OPENAI_BASE_URL",
    ] {
        command.env(address, listener.uri());
    }
    assert_eq!(
        answer(command.env("OPENAI_API_KEY", KEY).env_remove("no_proxy").env_remove("NO_PROXY"))["status"],
        "found"
    );
    assert!(listener.received_requests().await.unwrap().is_empty());
}
