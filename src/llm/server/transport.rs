//! One HTTP exchange, bounded in time and size.

use std::time::Duration;

use anyhow::Context;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, Url};
use serde_json::Value;

use super::stream::Stream;
use super::{ApiKey, address};
use crate::Result;
use crate::progress::Progress;

/// Some 250,000 tokens, far more than any request allows.
const MAX_REPLY_BYTES: usize = 1 << 20;
/// An error may quote the request, with its pictures.
const MAX_ERROR_BYTES: usize = 8 << 20;
/// Parsed, a value of two bytes takes hundreds. Commas and brackets are counted, those in JSON within a text too.
const MAX_VALUES: usize = 50_000;
const MAX_REDIRECTS: usize = 4;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct HttpResponse {
    pub status: u16,
    pub headers: HeaderMap,
    /// A body that is not JSON is held as one string.
    pub body: Value,
}

/// Why there is no response.
pub enum Breakdown {
    Unreachable(String),
    Cut(String),
    Stalled,
    /// With the limit that was passed.
    Oversized(String),
}

impl From<reqwest::Error> for Breakdown {
    fn from(error: reqwest::Error) -> Self {
        let is_connect = error.is_connect();
        let cause = anyhow::Error::new(error.without_url()).root_cause().to_string();
        if is_connect { Self::Unreachable(cause) } else { Self::Cut(cause) }
    }
}

pub struct Transport {
    client: Client,
    pub endpoint: Url,
}

impl Transport {
    pub fn new(endpoint: Url, key: Option<&ApiKey>) -> Result<Self> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some(key) = key {
            headers.insert(AUTHORIZATION, key.header()?);
        }
        let mut builder = Client::builder()
            .user_agent(concat!("referent/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers)
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(Policy::custom(within_origin));
        if address::is_this_machine(&endpoint) {
            builder = builder.no_proxy();
        }
        Ok(Self { client: builder.build().context("setting up HTTP")?, endpoint })
    }

    pub async fn post(
        &self,
        body: &[u8],
        timeout: Duration,
        progress: &Progress,
    ) -> Result<HttpResponse, Breakdown> {
        tokio::time::timeout(timeout, self.exchange(body, progress)).await.unwrap_or(Err(Breakdown::Stalled))
    }

    async fn exchange(&self, body: &[u8], progress: &Progress) -> Result<HttpResponse, Breakdown> {
        let mut response = self.client.post(self.endpoint.clone()).body(body.to_vec()).send().await?;
        let (mut bytes, limit) =
            (Vec::new(), if response.status().is_success() { MAX_REPLY_BYTES } else { MAX_ERROR_BYTES });
        let kind = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes).unwrap_or_default();
        let mut stream = kind.starts_with(b"text/event-stream").then(|| Stream::new(progress));
        while let Some(chunk) = response.chunk().await? {
            if stream.as_ref().map_or(0, Stream::bytes_held) + bytes.len() + chunk.len() > limit {
                return Err(Breakdown::Oversized(format!("{} MiB", limit >> 20)));
            }
            bytes.extend_from_slice(&chunk);
            if let Some(stream) = &mut stream {
                stream.take_lines(&mut bytes);
            }
        }
        if let Some(stream) = stream {
            let body = stream.into_body().ok_or(Breakdown::Cut("the reply ended early".into()))?;
            bytes = body.to_string().into_bytes();
        }
        if bytes.iter().filter(|byte| b",[{".contains(byte)).count() > MAX_VALUES {
            return Err(Breakdown::Oversized(format!("{MAX_VALUES} JSON values")));
        }
        let text = String::from_utf8_lossy(&bytes);
        let body = serde_json::from_str(&text).unwrap_or_else(|_| text.into());
        Ok(HttpResponse { status: response.status().as_u16(), headers: response.headers().clone(), body })
    }
}

/// Neither the key nor the frames may go anywhere but where the user said. Redirects other than
/// 307 and 308 would turn the request into a GET.
fn within_origin(attempt: Attempt<'_>) -> reqwest::redirect::Action {
    let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
    if stays && matches!(attempt.status().as_u16(), 307 | 308) && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}
