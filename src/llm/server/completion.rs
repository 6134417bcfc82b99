//! Reads a successful reply.

use serde_json::Value;

use super::Prices;
use super::dialect::Sent;
use super::text::split_thoughts;
use crate::llm::Response;

/// `None` when the body is not a chat completion, or one that the server broke off.
pub fn read(body: &Value, prices: Option<Prices>) -> Option<Response> {
    let choice = &body["choices"][0];
    let message = &choice["message"];
    let finish = choice["finish_reason"].as_str().unwrap_or_default().to_lowercase();
    let truncated = matches!(finish.as_str(), "length" | "max_tokens");
    let is_filtered =
        ["content_filter", "safety", "prohibited_content"].iter().any(|word| finish.contains(word));
    let is_refused =
        finish == "refusal" || message["refusal"].as_str().is_some_and(|words| !words.is_empty());
    let failure = match (is_filtered, is_refused) {
        (true, _) => Some("the server's content filter blocked the reply".to_owned()),
        (_, refused) => refused.then(|| "it refused".to_owned()),
    };
    if finish == "error" || !(message.is_object() || truncated || failure.is_some()) {
        return None;
    }
    let content = text_of(&message["content"]) + message["refusal"].as_str().unwrap_or_default();
    let (inline_thoughts, text) = split_thoughts(&content);
    let field = message["reasoning_content"].as_str().or(message["reasoning"].as_str());
    let parts = message["content"].as_array().into_iter().flatten();
    let thought_parts: String = parts.map(|part| text_of(&part["thinking"])).collect();
    let thoughts = field.into_iter().chain([thought_parts.as_str()]).chain(inline_thoughts);
    let thoughts: Vec<_> = thoughts.map(str::trim).filter(|thought| !thought.is_empty()).collect();
    Some(Response {
        text,
        reasoning: (!thoughts.is_empty()).then(|| thoughts.join("\n\n")),
        truncated,
        failure,
        ..tokens(&body["usage"], prices)
    })
}

fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part.as_str().or(part["text"].as_str())).collect()
        }
        _ => String::new(),
    }
}

fn tokens(usage: &Value, prices: Option<Prices>) -> Response {
    // No prompt is empty: a server that says 0 has not counted.
    let prompt_tokens = usage["prompt_tokens"].as_u64().filter(|&count| count > 0);
    let stated = usage["completion_tokens"].as_u64().filter(|&count| count > 0 || prompt_tokens.is_some());
    // Gemini counts thinking in the total alone.
    let implied = usage["total_tokens"].as_u64().and_then(|total| total.checked_sub(prompt_tokens?));
    let completion_tokens = stated.max(implied);
    let cost_usd = usage["cost"].as_f64().filter(|&cost| cost >= 0.0).or_else(|| {
        let prices = prices?;
        Some((prompt_tokens? as f64 * prices.prompt + completion_tokens? as f64 * prices.completion) / 1e6)
    });
    Response { prompt_tokens, completion_tokens, cost_usd, ..Response::default() }
}

/// Whether Ollama counted fewer prompt tokens than `sent` plausibly makes, as it does after dropping
/// what overflows its context. The estimate is low on purpose, so a small loss goes unseen.
pub fn ollama_dropped_input(body: &Value, sent: &Sent) -> bool {
    const MOST_BYTES_PER_TOKEN: u64 = 6;
    const MOST_PIXELS_PER_TOKEN: u64 = 32 * 32;
    const TOKENS_OF_A_FIXED_SIZE_ENCODER: u64 = 256;
    let image_tokens = sent.images.iter().map(|&(width, height)| {
        (u64::from(width) * u64::from(height) / MOST_PIXELS_PER_TOKEN).min(TOKENS_OF_A_FIXED_SIZE_ENCODER)
    });
    let least = sent.text_bytes as u64 / MOST_BYTES_PER_TOKEN + image_tokens.sum::<u64>();
    body["system_fingerprint"] == "fp_ollama"
        && tokens(&body["usage"], None).prompt_tokens.is_some_and(|counted| counted < least)
}
