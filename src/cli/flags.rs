//! The flags that stand for the library's settings.

use std::path::PathBuf;

use clap::Args;

use crate::datasets::Format;
use crate::llm::RECOMMENDED;
use crate::tasks::EMBEDDED;
use crate::{Budget, Device, Folders, Machine, Output, Planning, Preset, Sense, Servers, Settings};

/// Gives each value of a library's enum its word on the command line, and its help.
macro_rules! enum_values {
    ($($kind:ident { $($variant:ident $word:literal $(| $alias:literal)? $help:literal,)+ })+) => {$(
        impl clap::ValueEnum for $kind {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
                Some(match self {
                    $(Self::$variant => clap::builder::PossibleValue::new($word)$(.alias($alias))?.help($help)),+
                })
            }
        }
    )+};
}

pub(super) use enum_values;

/// `Self`, with these fields of the flags and some others.
macro_rules! copied {
    ($flags:ident: $($field:ident)+; $($other:ident)*) => { Self { $($field: $flags.$field,)+ $($other),* } };
}

enum_values! {
    Preset {
        Fast "fast" "Half the resolution, spent where the objects are; sparse memory; 8-bit products",
        Exact "exact" "The function that SAM 2.1 computes, on every frame",
    }
    Device {
        Cpu "cpu" "The processor",
        Cuda "cuda" "An NVIDIA GPU. If it cannot be used, that is an error",
    }
    Planning {
        Adaptive "adaptive" "The planner writes the selector and chooses the tools",
        Fixed "fixed" "The planner writes the selector; every plan lists every tool",
        None "none" "No plan: the whole sentence is taken as the name of one thing",
    }
    Sense {
        Auto "auto" "By sound where the name is of a sound that is heard, otherwise by sight",
        Sight "sight" "In the pictures",
        Sound "sound" "In the sound",
    }
    Output {
        Masks "masks" | "masks/" "masks/, one palette PNG a frame",
        Rle "rle" | "masks.jsonl" "masks.jsonl, each object's mask as COCO RLE",
        Overlay "overlay" | "overlay.mp4" "overlay.mp4",
        Trace "trace" | "trace.jsonl" "trace.jsonl and blobs/",
        Report "report" | "report.html" "report.html",
        Result "result" | "result.json" "result.json, which is always written",
    }
    Format {
        Text "text" "For people",
        Csv "csv" "Has the breakdowns too, such as each annotator's scores",
        Latex "latex" "Has percentages, as papers do; Ref-AVS's S stays a fraction",
    }
}

#[derive(Args)]
pub struct SettingsFlags {
    /// The tracker's trade between speed and faithfulness to SAM 2.1
    #[arg(long, value_enum, ignore_case = true, default_value = "fast", help_heading = "Tracker")]
    preset: Preset,
    /// tiny, small, base-plus, large, or a folder that holds your own model.safetensors
    #[arg(long, value_name = "SIZE|DIR", default_value_t = Settings::default().tracker, help_heading = "Tracker")]
    tracker: String,
    /// Run the network on every frame, even where little changes
    #[arg(long, help_heading = "Tracker")]
    every_frame: bool,
    /// Where networks run
    #[arg(long, value_enum, ignore_case = true, default_value = "cpu", help_heading = "Machine")]
    device: Device,
    /// The planner, by its name on the server at --base-url
    #[arg(long, value_name = "NAME", default_value = EMBEDDED, help_heading = "Model server")]
    model: String,
    /// The model that looks at pictures, or `embedded` [default: the planner]
    #[arg(long, value_name = "NAME", help_heading = "Model server")]
    vision_model: Option<String>,
    /// That model takes sound too, so the audio tool plays it up to 30 s
    #[arg(long, help_heading = "Model server")]
    model_hears: bool,
    /// The most tokens of one reply, its reasoning included [default: about 26,000, and more when needed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Model server")]
    max_output_tokens: Option<u32>,
    /// How long the model reasons, in its server's words, such as none, low, medium or high [with --serve: none]
    #[arg(long, value_name = "LEVEL", help_heading = "Model server")]
    reasoning_effort: Option<String>,
    /// How the plan is made
    #[arg(long, value_enum, ignore_case = true, default_value = "adaptive", help_heading = "Agent")]
    plan: Planning,
    /// Take a tool away from the agent
    #[arg(long, value_name = "TOOL", value_delimiter = ',', help_heading = "Agent")]
    without: Vec<String>,
    /// Treat the video as silent
    #[arg(long, help_heading = "Agent")]
    no_audio: bool,
    /// What names sounds: ast, none, or a folder that holds your own tagger
    #[arg(long, value_name = "NAME|DIR", default_value_t = Settings::default().sound_tagger, help_heading = "Agent")]
    sound_tagger: String,
    /// The seed for sampling replies
    #[arg(long, value_name = "N", help_heading = "Agent")]
    seed: Option<u64>,
    /// The temperature for sampling replies [default: 0 for the embedded model, a server's own]
    #[arg(long, value_name = "T", help_heading = "Agent")]
    temperature: Option<f32>,
    /// A folder whose files replace the prompts of the same name
    #[arg(long, value_name = "DIR", help_heading = "Agent")]
    prompts: Option<PathBuf>,
    /// A target whose presence score is lower is absent
    #[arg(long, value_name = "0..1", default_value_t = Settings::default().threshold, help_heading = "Agent")]
    threshold: f32,
    /// Always give the best candidate, never "absent"
    #[arg(long, help_heading = "Agent")]
    assume_present: bool,
    /// Stop after this many actions
    #[arg(long, value_name = "N", default_value_t = Budget::default().max_steps, help_heading = "Budgets")]
    max_steps: usize,
    /// Stop after this many model calls
    #[arg(long, value_name = "N", default_value_t = Budget::default().max_calls, help_heading = "Budgets")]
    max_calls: u64,
    /// Stop once this many tokens are used
    #[arg(long, value_name = "N", default_value_t = Budget::default().max_tokens, help_heading = "Budgets")]
    max_tokens: u64,
    /// Stop once this many US dollars are spent
    #[arg(long, value_name = "USD", help_heading = "Budgets")]
    max_cost: Option<f64>,
    /// Start no new step or model call after this long
    #[arg(long, value_name = "S", help_heading = "Budgets")]
    max_seconds: Option<f64>,
}

impl From<SettingsFlags> for Settings {
    fn from(flags: SettingsFlags) -> Self {
        let SettingsFlags { max_steps, max_calls, max_tokens, max_cost, max_seconds, .. } = flags;
        let budget = Budget { max_steps, max_calls, max_tokens, max_cost, max_seconds };
        copied!(flags: preset tracker every_frame device model vision_model model_hears plan without no_audio
            sound_tagger seed temperature max_output_tokens reasoning_effort prompts threshold assume_present; budget)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model server")]
pub struct ServerFlags {
    /// Plan and look with a GGUF file or a hub's model, on a llama-server of referent's own [default: Qwen3.5-4B]
    #[arg(long, value_name = "MODEL", num_args = 0..=1, default_missing_value = RECOMMENDED)]
    pub serve: Option<String>,
    /// An OpenAI-compatible server. Its key comes from REFERENT_API_KEY
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Another server for --vision-model. Its key comes from REFERENT_VISION_API_KEY
    #[arg(long, value_name = "URL")]
    vision_base_url: Option<String>,
    /// The most pictures in one request
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    max_images: Option<u16>,
    /// How long to wait for one reply
    #[arg(long, value_name = "S", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// US dollars a million prompt and completion tokens, for servers that report no cost
    #[arg(long, value_name = "IN,OUT", value_delimiter = ',')]
    prices: Vec<f64>,
}

impl From<ServerFlags> for Servers {
    fn from(flags: ServerFlags) -> Self {
        let local = None;
        copied!(flags: base_url vision_base_url max_images timeout prices; local)
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Machine")]
pub struct FolderFlags {
    /// The folder of models [default: models in REFERENT_HOME]
    #[arg(long, value_name = "DIR")]
    models: Option<PathBuf>,
    /// The folder of computed values [default: cache in REFERENT_HOME]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// The cache's limit in gigabytes; 0 turns it off [default: 5]
    #[arg(long, value_name = "GB")]
    cache_size: Option<f64>,
}

impl From<FolderFlags> for Folders {
    fn from(flags: FolderFlags) -> Self {
        copied!(flags: models cache cache_size;)
    }
}

#[derive(Args, Clone)]
pub struct MachineFlags {
    /// Threads for inference [default: the cores, up to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Machine")]
    threads: Option<u16>,
    #[command(flatten)]
    folders: FolderFlags,
}

impl From<MachineFlags> for Machine {
    fn from(flags: MachineFlags) -> Self {
        Self { threads: flags.threads, folders: flags.folders.into() }
    }
}
