//! `mcp`, spoken to line by line. `tools/full/mcp` uses the official client.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::json;

use super::*;

struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
    notifications: Vec<Value>,
    calls: u64,
    folder: tempfile::TempDir,
}

impl Client {
    fn start(flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = referent();
        command.args(["mcp", "--quiet"]).arg(folder.path()).arg(FRAMES).args(flags);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut client = Self { server, replies, notifications: Vec::new(), calls: 0, folder };
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        client.request("initialize", hello);
        client.send(json!({ "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn next(&mut self) -> Value {
        serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap()
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        self.send(json!({ "id": self.calls, "method": method, "params": params }));
        loop {
            match self.next() {
                reply if reply["id"] == self.calls => return reply["result"].clone(),
                other => self.notifications.push(other),
            }
        }
    }

    fn call(&mut self, name: &str, arguments: Value) -> Value {
        let meta = json!({ "progressToken": self.calls });
        self.request("tools/call", json!({ "name": name, "arguments": arguments, "_meta": meta }))
    }

    fn close(mut self) {
        drop(self.server.stdin.take());
        assert!(self.server.wait().unwrap().success());
    }
}

fn sign(wait_s: f64) -> Value {
    json!({ "video": FRAMES, "boxes": [{ "frame": 1, "box": [231, 11, 306, 86] }], "from_s": 0.04, "to_s": 0.12, "wait_s": wait_s })
}

#[test]
fn a_long_call_gives_a_job_that_ends_in_a_summary_paths_and_a_preview() {
    let mut client = Client::start(&[]);
    for tool in client.request("tools/list", json!({}))["tools"].as_array().unwrap() {
        let mut described = tool["inputSchema"]["properties"].as_object().unwrap().values().chain([tool]);
        assert!(described.all(|part| part["description"].as_str().unwrap().len() > 10), "{tool}");
    }
    let begun = client.call("track", sign(0.0))["structuredContent"].clone();
    assert_eq!(begun["state"], "running");
    let ended = client.call("wait", json!({ "job": begun["job"], "wait_s": 600 }));
    let summary = &ended["structuredContent"];
    assert_eq!(
        json!([summary["state"], summary["objects"][0]["frames"], ended["content"][1]["type"]]),
        json!(["done", 2, "image"])
    );
    let masks = Path::new(summary["files"]["masks"].as_str().unwrap());
    assert!(masks.starts_with(client.folder.path().canonicalize().unwrap()) && masks.join("2.png").exists());
    assert!(client.notifications.iter().any(|note| note["method"] == "notifications/progress"));
    let probed = client.call("probe", json!({ "video": summary["files"]["overlay.mp4"], "frame": 1 }));
    let facts: Value = serde_json::from_str(probed["content"][0]["text"].as_str().unwrap()).unwrap();
    assert!(facts["width"] == 320 && probed["content"][1]["type"] == "image", "{facts}");
    assert!(probed.get("structuredContent").is_none(), "some clients would then drop the picture");
    client.close();
}

#[test]
fn bad_calls_and_paths_outside_are_refused_in_words() {
    let (mut client, outside) = (Client::start(&[]), tempfile::tempdir().unwrap());
    let elsewhere = json!(outside.path().join("x"));
    for (key, value, cause) in [
        ("video", &elsewhere, "outside"),
        ("audio", &elsewhere, "outside"),
        ("output", &elsewhere, "outside"),
        ("video", &json!("gone.mp4"), "gone.mp4"),
        ("wait_s", &json!(-1), "wait_s"),
        ("form_s", &json!(1), "no argument form_s"),
        ("boxes", &json!([{}]), "missing field"),
    ] {
        let mut arguments = sign(600.0);
        arguments[key] = value.clone();
        let reply = client.call("track", arguments);
        assert!(
            reply["isError"] == true && reply["content"][0]["text"].as_str().unwrap().contains(cause),
            "{reply}"
        );
    }
    for (tool, arguments, cause) in [
        ("ask", json!({ "video": FRAMES, "question": "Which?", "options": ["this"] }), "one option"),
        ("locate", json!({ "video": FRAMES, "names": ["a bang"], "sense": "sound" }), "no sound"),
    ] {
        assert!(client.call(tool, arguments)["structuredContent"]["error"].as_str().unwrap().contains(cause));
    }
    assert_eq!(client.call("probe", json!({ "video": elsewhere }))["isError"], true);
    assert_eq!(client.call("wait", json!({ "job": "none" }))["isError"], true);
    assert!(files_under(outside.path()).is_empty() && files_under(client.folder.path()).is_empty());
    client.close();
}

#[test]
fn running_waiting_and_withdrawn_jobs_are_cancelled_and_the_server_goes_on() {
    // A model server that never answers holds each job until it is cancelled.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client =
        Client::start(&["--model", "silent", "--base-url", &silent.local_addr().unwrap().to_string()]);
    let ball = |wait_s: u32| json!({ "video": FRAMES, "text": "the ball", "wait_s": wait_s });
    let [running, waiting] =
        [0, 0].map(|wait_s| client.call("segment", ball(wait_s))["structuredContent"]["job"].clone());
    let _held = silent.accept().unwrap();
    for job in [waiting, running] {
        assert_eq!(client.call("cancel", json!({ "job": job }))["structuredContent"]["state"], "cancelled");
    }
    client.send(json!({ "id": "withdrawn", "method": "tools/call", "params": { "name": "segment", "arguments": ball(600) } }));
    let _held_too = silent.accept().unwrap();
    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": "withdrawn" } }));
    assert_eq!(client.call("track", sign(120.0))["structuredContent"]["state"], "done");
    client.close();
}
