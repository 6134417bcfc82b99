//! What reaches a model server, and what a failing one does to a task.

mod sight;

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

fn script() -> [ResponseTemplate; 3] {
    let act = |tool: &str, arguments: Value| {
        says(json!({ "thought": format!("My key is {KEY}."), "tool": tool, "arguments": arguments }))
    };
    let plan = says(json!({ "selector": "one \"stop sign\"" }));
    [plan, act("identify", json!({})), act("segment", json!({ "numbers": [1] }))]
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
            json!({ "verdicts": [{ "number": 1, "reason": "It says stop.", "verdict": "accept" }], "corrections": [{ "frame": 0, "box": { "x1": 0, "y1": 0, "x2": 0, "y2": 0 } }] }),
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
    assert!(usage["calls"] == 4 && (usage["cost_usd"].as_f64().unwrap() - 0.012).abs() < 1e-9, "{usage}");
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
    assert_eq!(server.received_requests().await.unwrap().len(), 3);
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

/// A model that needs 20,000 tokens to think before each of its `replies`.
async fn thinker(replies: Vec<Value>) -> MockServer {
    let (server, replies) = (MockServer::start().await, std::sync::Mutex::new(replies.into_iter()));
    let respond = move |request: &wiremock::Request| {
        let room = request.body_json::<Value>().unwrap()["max_tokens"].as_u64().unwrap();
        let content = (room > 20_100).then(|| replies.lock().unwrap().next().unwrap().to_string());
        let finish = if content.is_some() { "stop" } else { "length" };
        let choice =
            json!({ "message": { "content": content, "reasoning_content": "Hm." }, "finish_reason": finish });
        let usage = json!({ "prompt_tokens": 1000, "completion_tokens": room.min(20_100) });
        ResponseTemplate::new(200).set_body_json(json!({ "choices": [choice], "usage": usage }))
    };
    Mock::given(any()).respond_with(respond).mount(&server).await;
    server
}

#[tokio::test]
async fn a_model_that_needs_20000_tokens_to_think_finishes_or_is_named_as_the_cause() {
    let plan = json!({ "selector": "one \"stop sign\"", "tools": ["identify", "segment"] });
    let accept = json!({ "verdicts": [{ "number": 1, "verdict": "accept" }] });
    let (server, folder) = (thinker(vec![plan, accept.clone(), accept]).await, tempfile::tempdir().unwrap());
    let [out, again, cramped] = ["out", "again", "cramped"].map(|name| folder.path().join(name));
    let result = answer(segment(&server, &out).args(["--reasoning-effort", "high"]));
    assert!(result["status"] == "found" && result["usage"]["completion_tokens"] == 60_300, "{result}");
    assert_eq!(answer(referent().arg("replay").arg(&out).arg("-o").arg(again))["objects"], result["objects"]);

    let mut command = segment(&server, &cramped);
    refused(
        command.env_remove("REFERENT_LOG").args(["--max-output-tokens", "4608"]),
        1,
        "raise --max-output-tokens",
    );
    let requests = server.received_requests().await.unwrap();
    assert_eq!(requests.len(), 4);
    assert_eq!(requests[0].body_json::<Value>().unwrap()["reasoning_effort"], "high");
}

#[tokio::test]
async fn a_run_stops_when_the_model_refuses_every_item() {
    let choice = json!({ "message": { "refusal": "Not this." }, "finish_reason": "stop" });
    let server =
        serving(vec![ResponseTemplate::new(200).set_body_json(json!({ "choices": [choice] })); 6]).await;
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (0..6).map(|frame| format!("{FRAMES}/{frame}.png,the sign\n")).collect();
    std::fs::write(folder.path().join("list.csv"), format!("video,text\n{rows}")).unwrap();
    let mut command = referent();
    command.args(["run", "list", "list.csv", "-o", "run", "--model", "remote", "--base-url", &server.uri()]);
    refused(command.current_dir(&folder), 1, "it refused (Not this.)");
    assert_eq!(server.received_requests().await.unwrap().len(), 3);
}

/// `segment --serve`, where `llama-server` is this shell `script`, if there is one.
fn served(folder: &Path, script: Option<&str>, model: &[&str]) -> Command {
    if let Some(script) = script {
        // Written by another process, since a file that this one holds open might not be run.
        let write =
            r#"printf '#!/bin/sh\nPATH=/usr/bin:/bin\n%s\n' "$1" >llama-server && chmod +x llama-server"#;
        assert!(
            Command::new("sh")
                .args(["-c", write, "sh", script])
                .current_dir(folder)
                .status()
                .unwrap()
                .success()
        );
    }
    let mut command = referent();
    command.args(["segment", FRAMES, "the stop sign", "-o", "out", "--serve"]).args(model);
    command.env("PATH", folder).current_dir(folder);
    command
}

#[test]
fn serve_says_what_is_missing_and_why_its_server_ended() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    refused(&mut served(folder, None, &[]), 1, "install llama.cpp");
    refused(&mut served(folder, None, &["gone.gguf"]), 2, "gone.gguf");
    refused(&mut served(folder, None, &["a model"]), 2, "a GGUF file or a hub name");
    refused(&mut served(folder, None, &["--model", "other"]), 2, "takes the place of --model");

    let script = Some(r#"printf '%s\n' "$@" >arguments; echo 'error: out of memory' >&2; exit 1"#);
    let arguments = || std::fs::read_to_string(folder.join("arguments")).unwrap();
    refused(&mut served(folder, script, &[]), 1, "ended before it was ready (error: out of memory)");
    assert!(
        arguments().starts_with("-hf\nunsloth/Qwen3.5-4B-GGUF:Q4_K_M\n--host\n127.0.0.1\n"),
        "{}",
        arguments()
    );
    assert!(!arguments().contains("--offline") && !arguments().contains("--image-min-tokens"));
    refused(served(folder, script, &[]).env("HF_HUB_OFFLINE", "1"), 1, "out of memory");
    assert!(arguments().contains("\n--offline\n"));
    let settings = Some(r#"echo "error: $LLAMA_ARG_CACHE_RAM $LLAMA_ARG_CTX_SIZE""#);
    refused(served(folder, settings, &[]).env("LLAMA_ARG_CTX_SIZE", "9000"), 1, "(error: 0 9000)");
    refused(&mut served(folder, script, &["--reasoning-effort", "some"]), 2, "none, minimal, low");
    for name in ["$(it) b.gguf", "mmproj-$(it).gguf", "mmproj-other.gguf"] {
        std::fs::write(folder.join(name), "").unwrap();
    }
    refused(&mut served(folder, script, &["$(it) b.gguf"]), 1, "out of memory");
    assert!(arguments().contains("/mmproj-$(it).gguf\n-m\n") && arguments().contains("/$(it) b.gguf\n"));
}

#[test]
fn a_download_that_the_server_keeps_quiet_about_is_shown() {
    let folder = tempfile::tempdir().unwrap();
    let script = "mkdir -p hub/models--some--model/blobs; sleep 1; head -c 3000000 /dev/zero >hub/models--some--model/blobs/a; sleep 60";
    let mut command = served(folder.path(), Some(script), &["some/model:Q4", "--timeout", "7"]);
    let output = command.env("LLAMA_CACHE", folder.path().join("hub")).output().unwrap();
    assert!(stderr(&output).contains("3 MB downloaded"), "{}", stderr(&output));
}

#[test]
fn the_server_ends_with_referent_however_that_ends() {
    use std::io::Read;
    for signal in ["INT", "KILL"] {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("alive");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let mut command = served(folder.path(), Some("exec >alive; sleep 60; echo outlived"), &[]);
        let mut task = command.arg("--quiet").stderr(std::process::Stdio::null()).spawn().unwrap();
        // Opening waits for the server to start, and reading for it and its child to end.
        let (mut alive, mut said) = (std::fs::File::open(pipe).unwrap(), String::new());
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{signal} {}", task.id())])
                .status()
                .unwrap()
                .success()
        );
        alive.read_to_string(&mut said).unwrap();
        assert!(said.is_empty() && !task.wait().unwrap().success());
    }
}

#[test]
fn a_served_model_that_dies_or_hangs_ends_the_task_with_its_last_words() {
    let folder = tempfile::tempdir().unwrap();
    let replies_once = r#"
import http.server, json, os, sys
class Handler(http.server.BaseHTTPRequestHandler):
    has_replied = False
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if Handler.has_replied:
            print("CUDA error: out of memory\nframe 0 of a backtrace", flush=True)
            os._exit(1)
        Handler.has_replied = True
        self.do_GET()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "No plan."}}]}).encode())
port = int(sys.argv[sys.argv.index("--port") + 1])
http.server.HTTPServer(("127.0.0.1", port), Handler).serve_forever()
"#;
    std::fs::write(folder.path().join("server.py"), replies_once).unwrap();
    refused(
        served(folder.path(), Some(r#"exec python3 server.py "$@""#), &[]).args(["--timeout", "60"]),
        1,
        "ended while it was in use (CUDA error: out of memory; frame 0 of a backtrace)",
    );
    refused(
        served(folder.path(), Some("echo loading tensors; sleep 120"), &[]).args(["--timeout", "3"]),
        1,
        "(loading tensors); raise --timeout",
    );
}

#[test]
fn a_run_goes_on_only_with_the_weights_that_it_began_with() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &str| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    };
    // Only for the `llama-server` that this writes.
    served(folder.path(), Some("echo 'error: it was started'"), &[]);
    let run = |out: &str, model: &str| {
        let mut command = referent();
        command.args(["run", "list", "list.csv", "-o", out, "--serve", model]);
        command.env("PATH", folder.path()).current_dir(&folder);
        command
    };
    write("list.csv", &format!("video,text\n{FRAMES}/0.png,the sign\n"));
    write("base/model.gguf", "base");
    write("moved/model.gguf", "base");
    write("tuned/model.gguf", "tune");
    refused(&mut run("whole", "base/model.gguf"), 1, "it was started");
    refused(&mut run("whole", "moved/model.gguf"), 1, "it was started");
    refused(&mut run("whole", "tuned/model.gguf"), 2, "hashes.served was");
    write("base/mmproj-model.gguf", "eyes");
    refused(&mut run("whole", "base/model.gguf"), 2, "hashes.served was");

    write("model-00001-of-00002.gguf", "header");
    write("model-00002-of-00002.gguf", "base");
    refused(&mut run("split", "model-00001-of-00002.gguf"), 1, "it was started");
    write("model-00002-of-00002.gguf", "tune");
    refused(&mut run("split", "model-00001-of-00002.gguf"), 2, "hashes.served was");
}
