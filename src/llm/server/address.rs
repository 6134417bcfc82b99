//! From a base URL as people type it to the chat endpoint. No message here repeats the URL.

use std::net::IpAddr;

use reqwest::Url;

use crate::{Error, Result};

const CHAT_PATH: &str = "/chat/completions";
pub const OPENAI_HOST: &str = "api.openai.com";

/// A hosted service.
pub struct Provider {
    host: &'static str,
    base_path: &'static str,
    pub key_variables: &'static [&'static str],
}

const PROVIDERS: [Provider; 4] = [
    Provider { host: OPENAI_HOST, base_path: "/v1", key_variables: &["OPENAI_API_KEY"] },
    Provider { host: "api.anthropic.com", base_path: "/v1", key_variables: &["ANTHROPIC_API_KEY"] },
    Provider { host: "openrouter.ai", base_path: "/api/v1", key_variables: &["OPENROUTER_API_KEY"] },
    Provider {
        host: "generativelanguage.googleapis.com",
        base_path: "/v1beta/openai",
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    },
];

/// The provider that `url` reaches, encrypted and on the usual port.
pub fn provider(url: &Url) -> Option<&'static Provider> {
    let is_standard = url.scheme() == "https" && url.port().is_none();
    PROVIDERS.iter().find(|provider| is_standard && url.host_str() == Some(provider.host))
}

pub fn is_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
}

pub fn endpoint(base_url: &str) -> Result<Url> {
    let mut url = parse(base_url.trim())?;
    let path = url.path().trim_end_matches('/');
    let base_path = match provider(&url) {
        Some(provider) if provider.base_path.starts_with(path) => provider.base_path,
        _ if path.is_empty() => "/v1",
        _ => path.strip_suffix(CHAT_PATH).unwrap_or(path),
    };
    let path = format!("{base_path}{CHAT_PATH}");
    url.set_path(&path);
    url.set_fragment(None);
    Ok(url)
}

fn parse(typed: &str) -> Result<Url> {
    let refuse = |cause: &str| Error::input(format!("the base URL {cause}"));
    // A password with `/` or `#` in it would parse as a host and a path, so look at the text itself.
    if typed.replace("/@", "/").contains('@') {
        return Err(refuse("holds a user name or password: remove it, and put the key in REFERENT_API_KEY"));
    }
    let url = if typed.contains("://") {
        let url = Url::parse(typed).map_err(|cause| refuse(&format!("is not valid: {cause}")))?;
        Some(url).filter(|url| matches!(url.scheme(), "http" | "https"))
    } else {
        Url::parse(&format!("http://{typed}")).ok().filter(is_this_machine)
    };
    url.ok_or_else(|| refuse("must start with http:// or https://, as in http://localhost:8080/v1"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn typed_forms_reach_the_endpoint() {
        for (typed, base) in [
            ("http://localhost:8080/v1", "http://localhost:8080/v1"),
            (" HTTP://LocalHost:8080/v1// \n", "http://localhost:8080/v1"),
            ("localhost:8080", "http://localhost:8080/v1"),
            ("127.0.0.1:8080/", "http://127.0.0.1:8080/v1"),
            ("[::1]:8080/v1", "http://[::1]:8080/v1"),
            ("localhost/v1/chat/completions/", "http://localhost/v1"),
            ("http://box/chat/completions", "http://box"),
            ("https://box/@team/llm#top", "https://box/@team/llm"),
            ("https://openrouter.ai/api", "https://openrouter.ai/api/v1"),
            (
                "https://generativelanguage.googleapis.com",
                "https://generativelanguage.googleapis.com/v1beta/openai",
            ),
        ] {
            assert_eq!(endpoint(typed).unwrap().as_str(), format!("{base}/chat/completions"));
        }
        assert_eq!(endpoint("https://box/v1?version=2").unwrap().query(), Some("version=2"));
    }

    #[test]
    fn bad_forms_are_refused_without_being_repeated() {
        for typed in [
            "",
            "hunter2.example/v1",
            "ftp://hunter2",
            "http://me:hunter2@box",
            "http://me:1/hunter2@box",
            "http://box:hunter2",
        ] {
            let Err(Error::Input(message)) = endpoint(typed) else { panic!("{typed} was accepted") };
            assert!(message.starts_with("the base URL") && !message.contains("hunter2"), "{message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn an_endpoint_is_its_own_endpoint(typed in "(https?://)?localhost(:[0-9]{1,4})?(/[a-z0-9]{0,4}){0,3}") {
            let url = endpoint(&typed).unwrap();
            prop_assert_eq!(endpoint(url.as_str()).unwrap(), url);
        }
    }
}
