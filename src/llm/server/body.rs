//! Writes a request in a server's dialect.

use std::io::Cursor;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::imageops::FilterType;
use image::{ImageFormat, ImageReader};
use minijinja::{Environment, UndefinedBehavior, context};
use serde_json::{Value, json};

use super::ServerSettings;
use super::dialect::{Dialect, JsonMode, Sent};
use crate::geometry::{Size, spread};
use crate::llm::chat::jpeg;
use crate::llm::{Content, Prompt, Role, Turn};
use crate::{Error, Result};

/// Anthropic refuses a schema with more unions than this.
const MOST_UNIONS: usize = 16;

pub fn render_reply_form(template: &str, schema: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
        .render_str(template, context! { schema => schema.to_string() })
        .map_err(|cause| Error::input(format!("reply_form.txt: {cause}")))
}

/// `request` with at most one system message, which comes first, and with its schema told last,
/// where a server that drops early messages keeps it.
pub fn portable(request: &Prompt, reply_form: &str) -> Result<Prompt> {
    let (system, mut messages): (Vec<_>, Vec<_>) =
        request.turns.iter().cloned().partition(|message| message.role == Role::System);
    if !system.is_empty() {
        let parts = system.into_iter().flat_map(|message| message.content).collect();
        messages.insert(0, Turn { role: Role::System, content: parts });
    }
    if let Some(schema) = &request.schema {
        let note = render_reply_form(reply_form, schema)?;
        match messages.last_mut() {
            Some(last) if last.role == Role::User => last.content.push(Content::Text(note)),
            _ => messages.push(Turn::text(Role::User, note)),
        }
    }
    Ok(Prompt { turns: messages, form: request.form.clone(), schema: request.schema.clone(), ..*request })
}

/// `schema` without bounds on numbers and lengths. Replies are checked against those anyway.
fn unbounded(schema: &Value) -> Value {
    const BOUNDS: [&str; 6] = ["minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength"];
    match schema {
        Value::Object(fields) => {
            // A property of such a name holds a schema, not a number.
            let kept =
                fields.iter().filter(|(key, value)| !(BOUNDS.contains(&key.as_str()) && value.is_number()));
            kept.map(|(key, value)| (key.clone(), unbounded(value))).collect()
        }
        Value::Array(items) => items.iter().map(unbounded).collect(),
        other => other.clone(),
    }
}

/// How many parts of `schema` allow more than one type.
fn unions(schema: &Value) -> usize {
    match schema {
        Value::Object(fields) => {
            let is_union = schema["anyOf"].is_array() || schema["type"].is_array();
            usize::from(is_union) + fields.values().map(unions).sum::<usize>()
        }
        Value::Array(items) => items.iter().map(unions).sum(),
        _ => 0,
    }
}

/// Adds llama-server's own fields: it is to report its progress, and to stop thinking in time to answer.
fn add_local_fields(body: &mut Value, dialect: &Dialect, sent: &Sent) {
    let thinking = dialect.reasoning_tokens.min(sent.room - sent.reply_room.min(sent.room.div_ceil(2)));
    body["chat_template_kwargs"] = json!({ "enable_thinking": thinking > 0 });
    body["thinking_budget_tokens"] = thinking.into();
    body["stream"] = true.into();
    body["stream_options"] = json!({ "include_usage": true });
    body["return_progress"] = true.into();
}

pub fn write(
    request: &Prompt,
    settings: &ServerSettings,
    dialect: &Dialect,
    is_openai: bool,
) -> Result<(Vec<u8>, Sent)> {
    let mut sent = Sent::default();
    let max_pixels = settings.local.as_ref().and_then(|local| local.max_image_pixels());
    let messages = messages(request, dialect, max_pixels, &mut sent)?;
    let mut body = json!({ "model": settings.model.trim(), "messages": messages });
    // `max_tokens` is the usual start, because Ollama ignores the newer name without complaint.
    let limit = if is_openai == dialect.limit_renamed { "max_tokens" } else { "max_completion_tokens" };
    let room = request.max_tokens.saturating_add(dialect.reasoning_tokens);
    sent.room = room.min(settings.max_output_tokens.unwrap_or(room));
    sent.reply_room = request.max_tokens;
    body[limit] = sent.room.into();
    if settings.local.is_some() {
        add_local_fields(&mut body, dialect, &sent);
    }
    if dialect.sends_effort {
        body["reasoning_effort"] = json!(settings.reasoning_effort);
    }
    if let Some(temperature) = dialect.temperature {
        // Widened as it is, 0.2 would be sent as 0.20000000298.
        body["temperature"] = ((f64::from(temperature) * 1e6).round() / 1e6).into();
    }
    if let Some(seed) = dialect.seed {
        body["seed"] = seed.into();
    }
    if let Some(schema) = &request.schema {
        sent.asks_for_json = true;
        match dialect.json_mode {
            // Only this request does without, since a refusal would cost all later ones their schemas too.
            JsonMode::UnboundedSchema if unions(schema) > MOST_UNIONS => sent.asks_for_json = false,
            JsonMode::Schema | JsonMode::UnboundedSchema => {
                let plain = unbounded(schema);
                let schema = if dialect.json_mode == JsonMode::Schema { schema } else { &plain };
                sent.has_bounds = *schema != plain;
                let schema = json!({ "name": "reply", "strict": true, "schema": schema });
                body["response_format"] = json!({ "type": "json_schema", "json_schema": schema });
            }
            JsonMode::Object => body["response_format"] = json!({ "type": "json_object" }),
            JsonMode::PromptOnly => {}
        }
    }
    Ok((body.to_string().into_bytes(), sent))
}

fn messages(
    request: &Prompt,
    dialect: &Dialect,
    max_pixels: Option<usize>,
    sent: &mut Sent,
) -> Result<Vec<Value>> {
    let parts = request.turns.iter().flat_map(|message| &message.content);
    let image_count = parts.filter(|part| matches!(part, Content::Jpeg(_))).count();
    let kept = spread(0..image_count, dialect.max_images);
    let mut messages = Vec::new();
    for message in &request.turns {
        let mut content = Vec::new();
        let mut texts: Vec<&str> = Vec::new();
        for part in &message.content {
            match part {
                Content::Text(text) => texts.push(text),
                Content::Jpeg(_) if !kept.contains(&(sent.images.len() + sent.images_left_out)) => {
                    texts.pop();
                    sent.images_left_out += 1;
                }
                Content::Jpeg(picture) => {
                    content.extend(take_text(&mut texts, sent).map(text_part));
                    let (picture, size) = fitted(picture, dialect.max_image_side, max_pixels)?;
                    sent.images.push(size);
                    let url = format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(picture));
                    content.push(json!({ "type": "image_url", "image_url": { "url": url } }));
                }
                Content::Wav(wav) => {
                    content.extend(take_text(&mut texts, sent).map(text_part));
                    let sound = json!({ "data": BASE64_STANDARD.encode(wav), "format": "wav" });
                    content.push(json!({ "type": "input_audio", "input_audio": sound }));
                }
            }
        }
        let text = take_text(&mut texts, sent);
        if content.is_empty() {
            // Text-only servers take no list of parts, and some servers refuse an empty message.
            messages.extend(text.map(|text| json!({ "role": message.role, "content": text })));
        } else {
            content.extend(text.map(text_part));
            messages.push(json!({ "role": message.role, "content": content }));
        }
    }
    Ok(messages)
}

fn take_text(texts: &mut Vec<&str>, sent: &mut Sent) -> Option<String> {
    let text = std::mem::take(texts).join("\n\n");
    sent.text_bytes += text.len();
    (!text.trim().is_empty()).then_some(text)
}

fn text_part(text: String) -> Value {
    json!({ "type": "text", "text": text })
}

/// A JPEG with no side over `max_side` and about `max_pixels` at most, and its size.
fn fitted(picture: &[u8], max_side: u32, max_pixels: Option<usize>) -> Result<(Vec<u8>, (u32, u32))> {
    let reader = || ImageReader::with_format(Cursor::new(picture), ImageFormat::Jpeg);
    let (width, height) = reader().into_dimensions().context("reading an image for a model")?;
    let allowed = max_pixels.map(|pixels| Size::new(width, height).within(pixels));
    let max_side = allowed.map_or(max_side, |size| max_side.min(size.width.max(size.height)));
    if width.max(height) <= max_side {
        return Ok((picture.to_vec(), (width, height)));
    }
    let whole = reader().decode().context("reading an image for a model")?;
    let smaller = whole.resize(max_side, max_side, FilterType::Triangle).into_rgb8();
    Ok((jpeg(&smaller)?, smaller.dimensions()))
}
