//! Reads a server's error. Servers agree on few codes, so most of this goes by their wording.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use regex::Regex;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::text::pattern;

/// A part of the request that the server does not accept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objection {
    /// Any image at all.
    Images,
    /// With the server's limit, where it names one.
    ImageCount(Option<usize>),
    /// Too many bytes, pixels or prompt tokens.
    Size,
    /// The prompt and the room for the reply together overflow the context.
    SizeWithReply,
    LimitName,
    LimitValue,
    /// The account's credit covers only so many tokens of reply.
    Credit(u32),
    Temperature,
    Seed,
    Effort,
    JsonMode,
}

pub struct Refusal {
    pub status: u16,
    /// The server's own words. They may hold a secret.
    pub message: String,
    /// How long the server asks to be left alone.
    pub wait: Option<Duration>,
    /// All of the error's text, in lower case.
    clues: String,
    /// It is not a web page or plain text.
    is_json: bool,
}

impl Refusal {
    /// `body` is a JSON string where the server sent something other than JSON.
    pub fn read(status: u16, headers: &HeaderMap, body: &Value) -> Self {
        let error = error_in(body).unwrap_or(body);
        let code = error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok());
        let status = match (status, code) {
            (200..300, Some(code @ 400..600)) => code as u16,
            _ => status,
        };
        let mut texts = Vec::new();
        collect_texts(error, &mut texts);
        let clues = texts.join(" ");
        let message = match (error["message"].as_str(), error["metadata"]["raw"].as_str()) {
            (Some(message), Some(upstream)) => format!("{message}: {upstream}"),
            (Some(message), None) => message.to_owned(),
            (None, _) => clues.clone(),
        };
        let wait = retry_after(headers).or_else(|| retry_delay(error));
        Self { status, message, wait, clues: clues.to_lowercase(), is_json: !body.is_string() }
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.clues.contains(phrase))
    }

    /// Advice, where neither waiting a little nor changing the request can help.
    pub fn dead_end(&self) -> Option<&'static str> {
        // Not "billing" or "quota": limits per minute are worded with those too.
        let unpaid = ["insufficient_quota", "credit balance", "billing_hard_limit", "billing_not_active"];
        if self.status == 402 || self.mentions(&unpaid) {
            Some("add credit to the account, or use another server")
        } else if self.mentions(&["content_filter", "content_policy", "content management policy"]) {
            Some("its content filter blocked the request, so use another server")
        } else if matches!(self.status, 401 | 403) || self.mentions(&["api key not valid", "api_key_invalid"])
        {
            Some("set REFERENT_API_KEY to a key that may use this model")
        } else if self.status == 429 && self.mentions(&["perday", "per day", "per-day", "per_day"]) {
            Some("the daily quota is used up: wait for the next day, or use another model")
        } else {
            None
        }
    }

    /// The same request may succeed later.
    pub fn is_passing(&self) -> bool {
        matches!(self.status, 200..300 | 408 | 409 | 429 | 500 | 502..)
    }

    /// It comes from a model server that expects to answer later, not from whatever else is at the address.
    pub fn is_busy(&self) -> bool {
        let says_so = self.wait.is_some() || self.mentions(&["loading", "overloaded", "busy", "high demand"]);
        self.is_json && self.is_passing() && (self.status == 429 || says_so)
    }

    /// What the server may object to, likeliest first.
    pub fn objections(&self) -> Vec<Objection> {
        if self.status == 429 {
            // This one request is larger than a whole minute's allowance.
            return self
                .mentions(&["request too large"])
                .then_some(Objection::SizeWithReply)
                .into_iter()
                .collect();
        }
        if let Some(objection) =
            self.about_credit().or_else(|| self.about_images()).or_else(|| self.about_size())
        {
            return vec![objection];
        }
        // A chat template that refuses the effort raises an exception, which servers report as their own fault.
        let names_effort = self.mentions(&["reasoning_effort", "reasoning effort", "support thinking"]);
        let names_format =
            self.mentions(&["response_format", "schema", "json_object", "json mode", "grammar"]);
        if self.is_passing() {
            let format = names_format.then_some(Objection::JsonMode);
            return format.into_iter().chain(names_effort.then_some(Objection::Effort)).collect();
        }
        let names_limit = self.mentions(&["max_tokens", "max_completion_tokens", "maxoutputtokens"]);
        let too_high = self.mentions(&["too large", "at most", "maximum", "less than", "range", "exceed"]);
        [
            (names_format, Objection::JsonMode),
            (names_effort, Objection::Effort),
            (names_limit && too_high, Objection::LimitValue),
            (names_limit && !too_high, Objection::LimitName),
            (self.mentions(&["temperature"]), Objection::Temperature),
            (self.mentions(&["seed"]), Objection::Seed),
            // Some servers refuse a format without saying so, and a refused request is not charged.
            (
                matches!(self.status, 400 | 422) || self.mentions(&["requested parameters"]),
                Objection::JsonMode,
            ),
        ]
        .into_iter()
        .filter_map(|(applies, objection)| applies.then_some(objection))
        .collect()
    }

    /// OpenRouter asks for credit to cover all of a request's room, however little of it the model will use.
    pub fn about_credit(&self) -> Option<Objection> {
        static AFFORDED: LazyLock<Regex> = LazyLock::new(|| pattern(r"can only afford (\d+)"));
        AFFORDED.captures(&self.clues)?[1].parse().ok().map(Objection::Credit)
    }

    fn about_images(&self) -> Option<Objection> {
        static LIMIT: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?:at most|up to|maximum of|more than|only supports?) (\d+) image"));
        static NO_IMAGES: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r"(not|n't) support (image|vision|multimodal)|image(s| inputs?) (is|are) not supported",
                r"|support image input|required for image input|not a multimodal|mmproj",
                r"|image_url is only supported|unknown variant .image_url|content must be a string",
            ))
        });
        match LIMIT.captures(&self.clues).and_then(|found| found[1].parse().ok()) {
            Some(0) => Some(Objection::Images),
            Some(limit) => Some(Objection::ImageCount(Some(limit))),
            None if self.mentions(&["only supports one image", "only one image", "single image"]) => {
                Some(Objection::ImageCount(Some(1)))
            }
            None if self.mentions(&["too many images", "too much media", "number of images"]) => {
                Some(Objection::ImageCount(None))
            }
            None => NO_IMAGES.is_match(&self.clues).then_some(Objection::Images),
        }
    }

    fn about_size(&self) -> Option<Objection> {
        static TOO_BIG: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r"context[ _](length|size|window|limit)|maximum model length|(prompt|input) is too long",
                r"|input token count|payload size|(request|entity|payload|image)([ _]is)?[ _]too[ _]large",
                r"|image (dimensions? |size )?exceed",
            ))
        });
        let counts_reply =
            self.mentions(&["max_tokens", "in the completion", "in the output", "output tokens"]);
        (self.status == 413 || TOO_BIG.is_match(&self.clues)).then_some(if counts_reply {
            Objection::SizeWithReply
        } else {
            Objection::Size
        })
    }
}

/// The error that a body reports, whatever its HTTP status.
pub fn error_in(body: &Value) -> Option<&Value> {
    let body = body.get(0).unwrap_or(body);
    let is_filled = |error: &&Value| {
        error.as_object().is_some_and(|fields| !fields.is_empty())
            || error.as_str().is_some_and(|text| !text.is_empty())
    };
    [&body["error"], &body["choices"][0]["error"]]
        .into_iter()
        .find(is_filled)
        .or((body["object"] == "error").then_some(body))
}

fn collect_texts<'a>(value: &'a Value, texts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_texts(item, texts)),
        // Validation errors repeat the request under `input`, and its words are no clue.
        Value::Object(fields) => {
            fields
                .iter()
                .filter(|(name, _)| *name != "input")
                .for_each(|(_, item)| collect_texts(item, texts));
        }
        _ => {}
    }
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000).or_else(|| {
        let text = header("retry-after")?;
        seconds(text).or_else(|| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok())
    })
}

fn retry_delay(error: &Value) -> Option<Duration> {
    error["details"]
        .as_array()?
        .iter()
        .find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}
