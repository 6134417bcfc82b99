//! What a user can vary, grouped by whether it changes results. Each field is the flag of its name.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::Planning;
use crate::audio::HearingSettings;
use crate::llm::{ApiKey, Budget, LocalServer, Prices, ServerSettings};
use crate::runtime::Device;
use crate::store::{self, Cache};
use crate::vision::Preset;
use crate::{Error, Result};

/// The name that stands for the models in this process.
pub const EMBEDDED: &str = "embedded";

/// Everything that can change a result. Traces and runs record it. Each field is the flag of its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    pub preset: Preset,
    pub tracker: String,
    pub every_frame: bool,
    pub device: Device,
    pub model: String,
    pub vision_model: Option<String>,
    pub model_hears: bool,
    pub plan: Planning,
    pub without: Vec<String>,
    pub no_audio: bool,
    pub sound_tagger: String,
    pub seed: Option<u64>,
    pub temperature: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    pub prompts: Option<PathBuf>,
    pub threshold: f32,
    pub assume_present: bool,
    #[serde(flatten)]
    pub budget: Budget,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            preset: Preset::default(),
            tracker: "tiny".into(),
            every_frame: false,
            device: Device::default(),
            model: EMBEDDED.into(),
            vision_model: None,
            model_hears: false,
            plan: Planning::default(),
            without: Vec::new(),
            no_audio: false,
            sound_tagger: HearingSettings::default().tagger,
            seed: None,
            temperature: None,
            max_output_tokens: None,
            reasoning_effort: None,
            prompts: None,
            threshold: 0.5,
            assume_present: false,
            budget: Budget::default(),
        }
    }
}

impl Settings {
    pub(super) fn vision_model(&self) -> &str {
        self.vision_model.as_deref().unwrap_or(&self.model)
    }

    pub(crate) fn uses_no_server(&self) -> bool {
        self.model == EMBEDDED && self.vision_model() == EMBEDDED
    }

    pub(super) fn hearing(&self) -> HearingSettings {
        HearingSettings {
            tagger: self.sound_tagger.clone(),
            is_off: self.no_audio || self.without.iter().any(|tool| tool == "audio"),
            model_hears: self.model_hears,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.model_hears && self.vision_model() == EMBEDDED {
            return Err(Error::input(
                "--model-hears needs a server's model: the embedded one takes no sound",
            ));
        }
        let limits = [
            ("--threshold", Some(f64::from(self.threshold)), 1.0),
            ("--temperature", self.temperature.map(f64::from), 2.0),
            ("--max-cost", self.budget.max_cost, 1e9),
            ("--max-seconds", self.budget.max_seconds, 1e9),
        ];
        match limits
            .into_iter()
            .find(|(_, value, most)| value.is_some_and(|value| !(0.0..=*most).contains(&value)))
        {
            Some((flag, _, most)) => Err(Error::input(format!("{flag} must be a number from 0 to {most}"))),
            None => Ok(()),
        }
    }
}

/// Where model servers are and what they can take. Never recorded: an address may hold a secret.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Servers {
    pub base_url: Option<String>,
    pub vision_base_url: Option<String>,
    pub max_images: Option<u16>,
    pub timeout: Option<u32>,
    pub prices: Vec<f64>,
    /// The server at `base_url`, when `--serve` has it started.
    pub(crate) local: Option<Arc<LocalServer>>,
}

impl Servers {
    pub(super) fn settings(
        &self,
        model: &str,
        for_vision: bool,
        shared: &Settings,
    ) -> Result<ServerSettings> {
        let own = self.vision_base_url.as_ref().filter(|_| for_vision);
        let url = own
            .or(self.base_url.as_ref())
            .ok_or_else(|| Error::input(format!("the model {model} needs --base-url")))?;
        let mut server = ServerSettings::new(url, model);
        server.api_key = ApiKey::from_environment(
            url,
            if own.is_some() { "REFERENT_VISION_API_KEY" } else { "REFERENT_API_KEY" },
        );
        (server.temperature, server.seed) = (shared.temperature, shared.seed);
        server.max_output_tokens = shared.max_output_tokens;
        server.reasoning_effort.clone_from(&shared.reasoning_effort);
        server.local = self.local.clone().filter(|_| own.is_none());
        server.max_images = self.max_images.map_or(server.max_images, usize::from);
        if let Some(seconds) = self.timeout {
            server.timeout = Duration::from_secs(seconds.into());
            server.deadline = 3 * server.timeout;
        }
        server.prices = match self.prices[..] {
            [] => None,
            [prompt, completion] if prompt >= 0.0 && completion >= 0.0 => Some(Prices { prompt, completion }),
            _ => return Err(Error::input("--prices takes two numbers, such as 1.25,10")),
        };
        Ok(server)
    }
}

/// Where models and computed values are kept.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Folders {
    pub models: Option<PathBuf>,
    pub cache: Option<PathBuf>,
    pub cache_size: Option<f64>,
}

impl Folders {
    pub(crate) fn models(&self) -> Result<PathBuf> {
        self.models.clone().map_or_else(|| Ok(store::home()?.join("models")), Ok)
    }

    pub(crate) fn prepared(&self) -> Result<PathBuf> {
        Ok(store::home()?.join("prepared"))
    }

    pub(crate) fn cache(&self) -> Result<Cache> {
        let folder = self.cache.clone().map_or_else(|| store::home().map(|home| home.join("cache")), Ok)?;
        match self.cache_size.unwrap_or(5.0) {
            0.0 => Ok(Cache::off()),
            gigabytes @ 0.0.. => Ok(Cache::open(folder, (gigabytes * 1e9) as u64)),
            _ => Err(Error::input("--cache-size must not be negative")),
        }
    }
}

/// How this machine is used. None of it changes a result.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Machine {
    pub threads: Option<u16>,
    pub folders: Folders,
}
