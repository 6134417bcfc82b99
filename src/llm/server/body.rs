//! Writes a request in a server's dialect.

use std::borrow::Cow;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::RgbImage;
use image::codecs::jpeg::JpegEncoder;
use image::imageops::{self, FilterType};
use minijinja::{Environment, UndefinedBehavior, context};
use serde_json::{Value, json};

use super::dialect::{Dialect, JsonMode};
use crate::llm::{Form, Message, Part, Request, Role};
use crate::{Error, Result};

const JPEG_QUALITY: u8 = 90;

/// What a body holds, for judging a refusal or a token count.
#[derive(Default)]
pub struct Sent {
    /// Width and height of each image.
    pub images: Vec<(u32, u32)>,
    pub images_left_out: usize,
    pub text_bytes: usize,
    pub asks_for_json: bool,
}

impl Sent {
    pub fn longest_side(&self) -> u32 {
        self.images.iter().map(|&(width, height)| width.max(height)).max().unwrap_or(0)
    }
}

pub fn render_reply_form(template: &str, schema: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
        .render_str(template, context! { schema => schema.to_string() })
        .map_err(|cause| Error::input(format!("reply_form.txt: {cause}")))
}

/// `request` with at most one system message, which comes first, and with its schema told last,
/// where a server that drops early messages keeps it.
pub fn portable(request: &Request, reply_form: &str) -> Result<Request> {
    let (system, mut messages): (Vec<_>, Vec<_>) =
        request.messages.iter().cloned().partition(|message| message.role == Role::System);
    if !system.is_empty() {
        let parts = system.into_iter().flat_map(|message| message.parts).collect();
        messages.insert(0, Message { role: Role::System, parts });
    }
    if let Form::Json(schema) = &request.form {
        let note = render_reply_form(reply_form, schema)?;
        match messages.last_mut() {
            Some(last) if last.role == Role::User => last.parts.push(Part::Text(note)),
            _ => messages.push(Message::text(Role::User, note)),
        }
    }
    Ok(Request { messages, form: request.form.clone(), ..*request })
}

pub fn write(request: &Request, model: &str, dialect: &Dialect, is_openai: bool) -> Result<(Vec<u8>, Sent)> {
    let mut sent = Sent::default();
    let mut body = json!({ "model": model, "messages": messages(request, dialect, &mut sent)? });
    // `max_tokens` is the usual start, because Ollama ignores the newer name without complaint.
    let limit = if is_openai == dialect.limit_renamed { "max_tokens" } else { "max_completion_tokens" };
    body[limit] = request.max_tokens.saturating_add(dialect.reasoning_tokens).into();
    if let Some(temperature) = dialect.temperature {
        // Widened as it is, 0.2 would be sent as 0.20000000298.
        body["temperature"] = ((f64::from(temperature) * 1e6).round() / 1e6).into();
    }
    if let Some(seed) = dialect.seed {
        body["seed"] = seed.into();
    }
    if let Form::Json(schema) = &request.form {
        sent.asks_for_json = true;
        match dialect.json_mode {
            JsonMode::Schema => {
                let schema = json!({ "name": "reply", "strict": true, "schema": schema });
                body["response_format"] = json!({ "type": "json_schema", "json_schema": schema });
            }
            JsonMode::Object => body["response_format"] = json!({ "type": "json_object" }),
            JsonMode::PromptOnly => {}
        }
    }
    Ok((body.to_string().into_bytes(), sent))
}

fn messages(request: &Request, dialect: &Dialect, sent: &mut Sent) -> Result<Vec<Value>> {
    let parts = request.messages.iter().flat_map(|message| &message.parts);
    let image_count = parts.filter(|part| matches!(part, Part::Image { .. })).count();
    let kept = spread(image_count, dialect.max_images);
    let mut messages = Vec::new();
    for message in &request.messages {
        let mut content = Vec::new();
        let mut texts: Vec<&str> = Vec::new();
        for part in &message.parts {
            match part {
                Part::Text(text) => texts.push(text),
                Part::Image { .. } if !kept.contains(&(sent.images.len() + sent.images_left_out)) => {
                    sent.images_left_out += 1;
                }
                Part::Image { label, picture } => {
                    texts.push(label);
                    content.extend(take_text(&mut texts, sent).map(text_part));
                    let picture = fitted(picture, dialect.max_image_side);
                    sent.images.push(picture.dimensions());
                    content.push(json!({ "type": "image_url", "image_url": { "url": data_uri(&picture)? } }));
                }
                Part::Sound(wav) => {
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

/// At most `limit` of `0..count`, evenly spaced from the first to the last; the middle one alone.
fn spread(count: usize, limit: usize) -> Vec<usize> {
    match count.min(limit) {
        1 => vec![count / 2],
        kept => (0..kept).map(|step| (step * (count - 1) + (kept - 1) / 2) / (kept - 1)).collect(),
    }
}

fn fitted(picture: &RgbImage, max_side: u32) -> Cow<'_, RgbImage> {
    let longest = picture.width().max(picture.height());
    if longest <= max_side {
        return Cow::Borrowed(picture);
    }
    let scaled =
        |side: u32| (f64::from(side) * f64::from(max_side) / f64::from(longest)).round().max(1.0) as u32;
    Cow::Owned(imageops::resize(
        picture,
        scaled(picture.width()),
        scaled(picture.height()),
        FilterType::Triangle,
    ))
}

pub fn jpeg(picture: &RgbImage) -> Result<Vec<u8>> {
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY)
        .encode_image(picture)
        .context("encoding an image for a model")?;
    Ok(jpeg)
}

fn data_uri(picture: &RgbImage) -> Result<String> {
    Ok(format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg(picture)?)))
}

#[cfg(test)]
mod tests {
    use super::spread;

    #[test]
    fn thinning_is_even_and_keeps_both_ends() {
        assert!(spread(0, 3).is_empty());
        assert_eq!(spread(5, 1), [2]);
        for (count, limit) in (2..40).flat_map(|count| (2..45).map(move |limit| (count, limit))) {
            let kept = spread(count, limit);
            assert_eq!((kept.len(), kept[0], kept[kept.len() - 1]), (count.min(limit), 0, count - 1));
            let gaps = || kept.windows(2).map(|pair| pair[1] - pair[0]);
            let least = gaps().min().unwrap();
            assert!(least >= 1 && gaps().all(|gap| gap <= least + 1));
        }
    }
}
