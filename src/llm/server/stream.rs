//! Gathers a reply that llama-server streams, and shows how far the model has read and written.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::progress::{Progress, Stage, Unit};

const REPORT_INTERVAL: Duration = Duration::from_secs(10);
/// An event holds a token or two. A longer line is skipped, since parsing it could take much memory.
const LONGEST_EVENT: usize = 64 << 10;

pub struct Stream<'a> {
    progress: &'a Progress,
    /// Lasts until the first token is written.
    reading: Option<Stage>,
    tokens_read: u64,
    tokens_written: u64,
    reported: Instant,
    content: String,
    reasoning: String,
    finish_reason: Option<String>,
    usage: Value,
    error: Option<Value>,
}

impl<'a> Stream<'a> {
    pub fn new(progress: &'a Progress) -> Self {
        Self {
            progress,
            reading: None,
            tokens_read: 0,
            tokens_written: 0,
            reported: Instant::now(),
            content: String::new(),
            reasoning: String::new(),
            finish_reason: None,
            usage: Value::Null,
            error: None,
        }
    }

    pub fn bytes_held(&self) -> usize {
        self.content.len() + self.reasoning.len()
    }

    /// Reads the whole lines of `received`, and leaves the rest there.
    pub fn take_lines(&mut self, received: &mut Vec<u8>) {
        let end = received.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        for line in received[..end].split(|byte| *byte == b'\n').filter(|line| line.len() <= LONGEST_EVENT) {
            if let Some(event) =
                line.strip_prefix(b"data:").and_then(|data| serde_json::from_slice(data).ok())
            {
                self.add(&event);
            }
        }
        received.drain(..end);
    }

    fn add(&mut self, event: &Value) {
        let (choice, prompt) = (&event["choices"][0], &event["prompt_progress"]);
        if let Some((read, total)) = prompt["processed"].as_u64().zip(prompt["total"].as_u64()) {
            let stage = self
                .reading
                .get_or_insert_with(|| self.progress.stage("the model reads", Unit::Items, total));
            // Whoever awaits the reply notices a cancellation.
            stage.advance(read.saturating_sub(self.tokens_read)).ok();
            self.tokens_read = self.tokens_read.max(read);
        }
        let held = self.bytes_held();
        self.content += choice["delta"]["content"].as_str().unwrap_or_default();
        self.reasoning += choice["delta"]["reasoning_content"].as_str().unwrap_or_default();
        if self.bytes_held() > held {
            self.count_token();
        }
        if let Some(reason) = choice["finish_reason"].as_str() {
            self.finish_reason = Some(reason.to_owned());
        }
        if event["usage"].is_object() {
            self.usage = event["usage"].clone();
        }
        self.error = self.error.take().or_else(|| event.get("error").cloned());
    }

    fn count_token(&mut self) {
        self.reading = None;
        self.tokens_written += 1;
        if self.reported.elapsed() >= REPORT_INTERVAL {
            self.reported = Instant::now();
            let doing = if self.content.is_empty() { "thinks" } else { "writes" };
            self.progress.narrate(&format!("the model {doing}: token {}", self.tokens_written));
        }
    }

    /// The body that the server would have sent at once. `None` if the stream broke off.
    pub fn into_body(self) -> Option<Value> {
        if let Some(error) = self.error {
            return Some(json!({ "error": error }));
        }
        let message = json!({ "content": self.content, "reasoning_content": self.reasoning });
        Some(
            json!({ "choices": [{ "message": message, "finish_reason": self.finish_reason? }], "usage": self.usage }),
        )
    }
}
