//! The tools' arguments, from which their schemas are derived. Their words are in `prompts/mcp.toml`.

use std::collections::HashMap;
use std::path::PathBuf;

use rmcp::model::{Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;

use crate::prompts::Prompts;
use crate::tasks::{Engine, Job, Marks, Outcome};
use crate::{Error, Question, Result, Sense};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Call {
    Segment(Task<Segment>),
    Track(Task<Marks>),
    Ask(Task<Ask>),
    Locate(Task<Locate>),
    Probe(Probe),
    Wait(Wait),
    Cancel(Cancel),
}

#[derive(Deserialize, JsonSchema)]
pub struct Input {
    pub video: PathBuf,
    pub audio: Option<PathBuf>,
    pub fps: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Task<T> {
    #[serde(flatten)]
    pub input: Input,
    #[serde(flatten)]
    pub own: T,
    pub output: Option<PathBuf>,
    pub from_s: Option<f64>,
    pub to_s: Option<f64>,
    pub wait_s: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Segment {
    pub text: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Ask {
    question: String,
    #[serde(default)]
    options: Vec<String>,
    #[serde(default)]
    ground: bool,
}

impl Ask {
    pub fn run(self, engine: &Engine, job: &Job) -> Result<Outcome> {
        engine.ask(job, &Question { text: self.question, options: self.options, ground: self.ground })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Locate {
    pub names: Vec<String>,
    #[serde(default)]
    #[schemars(with = "String", extend("enum" = [Sense::Auto, Sense::Sight, Sense::Sound]))]
    pub sense: Sense,
}

#[derive(Deserialize, JsonSchema)]
pub struct Probe {
    #[serde(flatten)]
    pub input: Input,
    #[serde(default)]
    pub frame: usize,
}

#[derive(Deserialize, JsonSchema)]
pub struct Wait {
    pub job: String,
    pub wait_s: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Cancel {
    pub job: String,
}

#[derive(Deserialize)]
pub struct ToolSpec {
    pub instructions: String,
    tools: HashMap<String, String>,
    arguments: HashMap<String, String>,
}

impl ToolSpec {
    pub fn read(prompts: &Prompts) -> Result<Self> {
        toml::from_str(prompts.source("mcp.toml"))
            .map_err(|cause| Error::input(format!("mcp.toml: {}", cause.message())))
    }

    fn tool<T: JsonSchema>(&self, name: &'static str, is_read_only: bool) -> Tool {
        let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        let mut schema =
            settings.into_generator().into_root_schema_for::<T>().as_object().cloned().unwrap_or_default();
        schema.remove("title");
        for (argument, property) in schema["properties"].as_object_mut().into_iter().flatten() {
            property["description"] = self.arguments.get(argument).cloned().unwrap_or_default().into();
        }
        let description = self.tools.get(name).cloned().unwrap_or_default();
        Tool::new(name, description, schema).with_annotations(ToolAnnotations::new().read_only(is_read_only))
    }

    pub fn tools(&self) -> Vec<Tool> {
        vec![
            self.tool::<Task<Segment>>("segment", false),
            self.tool::<Task<Marks>>("track", false),
            self.tool::<Task<Ask>>("ask", false),
            self.tool::<Task<Locate>>("locate", false),
            self.tool::<Probe>("probe", true),
            self.tool::<Wait>("wait", true),
            self.tool::<Cancel>("cancel", false),
        ]
    }
}
