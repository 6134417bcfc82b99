//! Where the key comes from, and how it is kept out of everything that is shown or stored.

use std::fmt;

use reqwest::Url;
use reqwest::header::HeaderValue;

use super::address;
use crate::{Error, Result};

const HIDDEN: &str = "[hidden]";
/// Shorter keys are placeholders such as `none`; hiding those would corrupt replies.
const SHORTEST_SECRET: usize = 8;

#[derive(Clone)]
pub struct ApiKey(String);

impl ApiKey {
    pub fn new(key: &str) -> Self {
        Self(key.trim().to_owned())
    }

    /// The variable `own`, or else the usual variable of the provider whose host `base_url` names.
    pub fn from_environment(base_url: &str, own: &str) -> Option<Self> {
        Self::from_variables(base_url, own, |name| std::env::var(name).ok())
    }

    fn from_variables(base_url: &str, own: &str, read: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let provider = address::endpoint(base_url).ok().and_then(|url| address::provider(&url));
        let names =
            [own].into_iter().chain(provider.map_or(&[][..], |known| known.key_variables).iter().copied());
        names.filter_map(read).map(|key| Self::new(&key)).find(|key| !key.0.is_empty())
    }

    pub(super) fn header(&self) -> Result<HeaderValue> {
        let mut header = HeaderValue::from_str(&format!("Bearer {}", self.0))
            .map_err(|_| Error::input("the API key holds a line break or another control character"))?;
        header.set_sensitive(true);
        Ok(header)
    }
}

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

/// What a server might echo and nobody may see: the key and the values in the URL's query.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn new(key: Option<&ApiKey>, url: &Url) -> Self {
        let as_sent = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let mut secrets: Vec<String> = as_sent.map(|(_, value)| value.to_owned()).collect();
        secrets.extend(url.query_pairs().map(|(_, value)| value.into_owned()));
        secrets.extend(key.into_iter().flat_map(|key| [key.0.clone(), key.0.replace('/', "\\/")]));
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        Self(secrets)
    }

    pub fn scrub(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The variable that is read when each holds its own name, except `REFERENT_API_KEY`.
    fn chosen(base_url: &str, own_key: &str) -> Option<String> {
        let read = |name: &str| Some(if name == "REFERENT_API_KEY" { own_key } else { name }.to_owned());
        ApiKey::from_variables(base_url, "REFERENT_API_KEY", read).map(|key| key.0)
    }

    #[test]
    fn a_providers_key_goes_only_to_that_provider() {
        for (base_url, variable) in [
            ("https://api.openai.com/v1", Some("OPENAI_API_KEY")),
            ("https://API.Anthropic.com", Some("ANTHROPIC_API_KEY")),
            ("https://openrouter.ai/api/v1/", Some("OPENROUTER_API_KEY")),
            ("https://generativelanguage.googleapis.com/v1beta/openai", Some("GEMINI_API_KEY")),
            ("http://api.openai.com/v1", None),
            ("https://api.openai.com:8443/v1", None),
            ("https://api.openai.com.example/v1", None),
            ("https://api.openai.com@box.example/v1", None),
            ("https://box.example/api.openai.com", None),
            ("localhost:8080", None),
        ] {
            assert_eq!(chosen(base_url, " ").as_deref(), variable, "{base_url}");
            assert_eq!(chosen(base_url, "mine\n").as_deref(), Some("mine"));
        }
    }
}
