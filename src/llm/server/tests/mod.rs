//! The client against mock servers on loopback.

mod failures;
mod local;
mod reasoning;
mod replies;
mod requests;
mod secrets;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::RgbImage;
use serde_json::{Value, json};
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;
use crate::Error;
use crate::llm::{Content, Form, Role, Turn};
use crate::progress::{Unit, Watcher};

#[derive(Default)]
struct Lines(Mutex<Vec<String>>);

impl Watcher for Lines {
    fn advanced(&self, label: &str, _: Unit, done: u64, total: u64) {
        self.said(&format!("{label}: {done} of {total}"));
    }

    fn said(&self, line: &str) {
        self.0.lock().unwrap().push(line.to_owned());
    }
}

/// A client, the mock that it talks to, and what it has said.
struct Fixture {
    server: Server,
    mock: MockServer,
    lines: Arc<Lines>,
}

impl Fixture {
    async fn new(respond: impl Fn(&Value) -> ResponseTemplate + Send + Sync + 'static) -> Self {
        Self::with(|_| {}, respond).await
    }

    async fn with(
        adjust: impl FnOnce(&mut ServerSettings),
        respond: impl Fn(&Value) -> ResponseTemplate + Send + Sync + 'static,
    ) -> Self {
        let mock = MockServer::builder().start().await;
        Mock::given(method("POST"))
            .and(path("/v1/chat/completions"))
            .respond_with(move |request: &wiremock::Request| respond(&request.body_json().unwrap()))
            .mount(&mock)
            .await;
        let mut settings = quick_settings(&mock.uri());
        adjust(&mut settings);
        let lines = Arc::new(Lines::default());
        Self { server: Server::new(settings, Progress::new(lines.clone())).unwrap(), mock, lines }
    }

    async fn bodies(&self) -> Vec<Value> {
        self.mock
            .received_requests()
            .await
            .unwrap()
            .iter()
            .map(|request| request.body_json().unwrap())
            .collect()
    }

    fn said(&self) -> String {
        self.lines.0.lock().unwrap().join("\n")
    }
}

fn quick_settings(base_url: &str) -> ServerSettings {
    ServerSettings {
        first_backoff: Duration::from_millis(1),
        deadline: Duration::from_secs(30),
        ..ServerSettings::new(base_url, "some-model")
    }
}

/// Gives `first`, then "Yes" ever after.
fn once(first: ResponseTemplate) -> impl Fn(&Value) -> ResponseTemplate + Send + Sync + 'static {
    let first = Mutex::new(Some(first));
    move |_| first.lock().unwrap().take().unwrap_or_else(yes)
}

fn completion(text: &str) -> Value {
    json!({ "choices": [{ "message": { "content": text }, "finish_reason": "stop" }] })
}

fn http(status: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(body)
}

fn yes() -> ResponseTemplate {
    http(200, completion("Yes"))
}

fn refuse(status: u16, message: &str) -> ResponseTemplate {
    http(status, json!({ "error": { "message": message } }))
}

fn question() -> Prompt {
    Prompt::new(vec![Turn::text(Role::User, "Which?")], Form::YesNo, 100)
}

fn json_question() -> Prompt {
    Prompt { schema: Some(json!({ "type": "object" })), ..question() }
}

fn frames(count: usize, width: u32, height: u32) -> Prompt {
    let picture = RgbImage::new(width, height);
    let image = |index| Content::picture(format!("Frame {index}"), &picture).unwrap();
    let parts = (0..count).flat_map(image).chain([Content::Text("Which?".into())]).collect();
    Prompt { turns: vec![Turn { role: Role::User, content: parts }], ..question() }
}

/// Each image of the first message: the text before it, and its decoded size.
fn images_in(body: &Value) -> Vec<(&str, (u32, u32))> {
    let pairs = body["messages"][0]["content"].as_array().unwrap().windows(2);
    pairs
        .filter_map(|pair| {
            let encoded = pair[1]["image_url"]["url"].as_str()?.strip_prefix("data:image/jpeg;base64,")?;
            let picture = image::load_from_memory(&BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
            Some((pair[0]["text"].as_str().unwrap(), (picture.width(), picture.height())))
        })
        .collect()
}

/// The one line with which the call fails.
async fn failure(server: &Server, request: &Prompt) -> String {
    let error = server.reply_async(request).await.unwrap_err();
    let line = error.to_string();
    assert!(matches!(error, Error::Failed(_)) && !line.contains(char::is_control), "{line}");
    line
}
