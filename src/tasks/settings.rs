//! What a user can vary, grouped by whether it changes results.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::agent::{Budget, Planning};
use crate::llm::{ApiKey, Prices, ServerSettings};
use crate::perception::Ears;
use crate::runtime::Device;
use crate::store::{self, Cache};
use crate::vision::Preset;
use crate::{Error, Result};

/// The name that stands for the models in this process.
pub const EMBEDDED: &str = "embedded";

/// Everything that can change a result. Traces and runs record it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The tracker's trade between speed and faithfulness to SAM 2.1
    #[arg(long, value_enum, ignore_case = true, default_value_t, help_heading = "Tracker")]
    pub preset: Preset,
    /// tiny, small, base-plus, large, or a folder that holds your own model.safetensors
    #[arg(long, value_name = "SIZE|DIR", default_value_t = Self::default().tracker, help_heading = "Tracker")]
    pub tracker: String,
    /// Run the network on every frame, even where little changes
    #[arg(long, help_heading = "Tracker")]
    pub every_frame: bool,
    /// Where networks run
    #[arg(long, value_enum, ignore_case = true, default_value_t, help_heading = "Machine")]
    pub device: Device,
    /// The planner, by its name on the server at --base-url
    #[arg(long, value_name = "NAME", default_value = EMBEDDED, help_heading = "Model server")]
    pub model: String,
    /// The model that looks at pictures, or `embedded` [default: the planner]
    #[arg(long, value_name = "NAME", help_heading = "Model server")]
    pub vision_model: Option<String>,
    /// That model takes sound too, so the audio tool plays it up to 30 s
    #[arg(long, help_heading = "Model server")]
    pub model_hears: bool,
    /// How the plan is made
    #[arg(long, value_enum, ignore_case = true, default_value_t, help_heading = "Agent")]
    pub plan: Planning,
    /// Take a tool away from the agent
    #[arg(long, value_name = "TOOL", value_delimiter = ',', help_heading = "Agent")]
    pub without: Vec<String>,
    /// Treat the video as silent
    #[arg(long, help_heading = "Agent")]
    pub no_audio: bool,
    /// What names sounds: ast, none, or a folder that holds your own tagger
    #[arg(long, value_name = "NAME|DIR", default_value_t = Self::default().sound_tagger, help_heading = "Agent")]
    pub sound_tagger: String,
    /// The seed for sampling replies
    #[arg(long, value_name = "N", help_heading = "Agent")]
    pub seed: Option<u64>,
    /// The temperature for sampling replies [default: 0 for the embedded model, a server's own]
    #[arg(long, value_name = "T", help_heading = "Agent")]
    pub temperature: Option<f32>,
    /// A folder whose files replace the prompts of the same name
    #[arg(long, value_name = "DIR", help_heading = "Agent")]
    pub prompts: Option<PathBuf>,
    /// A target whose presence score is lower is absent
    #[arg(long, value_name = "0..1", default_value_t = Self::default().threshold, help_heading = "Agent")]
    pub threshold: f32,
    /// Always give the best candidate, never "absent"
    #[arg(long, help_heading = "Agent")]
    pub assume_present: bool,
    #[serde(flatten)]
    #[command(flatten, next_help_heading = "Budgets")]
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
            sound_tagger: Ears::default().tagger,
            seed: None,
            temperature: None,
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

    pub(super) fn ears(&self) -> Ears {
        Ears {
            tagger: self.sound_tagger.clone(),
            deaf: self.no_audio || self.without.iter().any(|tool| tool == "audio"),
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
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Model server")]
#[non_exhaustive]
pub struct Servers {
    /// An OpenAI-compatible server. Its key comes from REFERENT_API_KEY
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// Another server for --vision-model. Its key comes from REFERENT_VISION_API_KEY
    #[arg(long, value_name = "URL")]
    pub vision_base_url: Option<String>,
    /// The most pictures in one request
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub max_images: Option<u16>,
    /// How long to wait for one reply
    #[arg(long, value_name = "S", value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: Option<u32>,
    /// US dollars a million prompt and completion tokens, for servers that report no cost
    #[arg(long, value_name = "IN,OUT", value_delimiter = ',')]
    pub prices: Vec<f64>,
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
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Machine")]
#[non_exhaustive]
pub struct Folders {
    /// The folder of models [default: models in REFERENT_HOME]
    #[arg(long, value_name = "DIR")]
    pub models: Option<PathBuf>,
    /// The folder of computed values [default: cache in REFERENT_HOME]
    #[arg(long, value_name = "DIR")]
    pub cache: Option<PathBuf>,
    /// The cache's limit in gigabytes; 0 turns it off [default: 5]
    #[arg(long, value_name = "GB")]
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
#[derive(Clone, Debug, Default, clap::Args)]
#[non_exhaustive]
pub struct Machine {
    /// Threads for inference [default: the cores, up to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Machine")]
    pub threads: Option<u16>,
    #[command(flatten)]
    pub folders: Folders,
}
