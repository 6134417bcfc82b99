//! The events of a trace, as `docs/outputs.md` describes them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Usage;
use crate::geometry::Rle;
use crate::ids::{CandidateId, FrameIndex, ObjectId};

/// The version of traces and results.
pub const FORMAT: u32 = 1;

/// How the reason for a stop begins when a model refused, was filtered, or wrote nothing that could be read.
pub const NO_ANSWER: &str = "the model gave no answer";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    #[serde(flatten)]
    pub event: Event,
    pub step: usize,
    /// Seconds since the task began.
    pub at_s: f64,
}

/// The data of an observation of `identify`. `fix` reads it back.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct IdentifyRecord {
    pub picks: Vec<CandidateId>,
    pub candidates: Vec<CandidateRecord>,
    pub presence: Option<f32>,
    pub unchecked: Vec<String>,
    pub whole: bool,
    /// The measures behind the verdict.
    pub evidence: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
pub struct CandidateRecord {
    pub label: String,
    pub picked: bool,
    pub score: f32,
    pub reason: String,
    pub number: CandidateId,
    /// Its id in the video's table, which other tasks share.
    #[serde(default)]
    pub instance: String,
    pub facts: String,
    /// The blob of its [`CandidateTrack`].
    pub track: String,
}

/// The data of an observation of `fix`.
#[derive(Serialize, Deserialize)]
pub struct FixRecord {
    /// The frames on which a person has marked each object so far.
    pub marked: BTreeMap<ObjectId, BTreeSet<FrameIndex>>,
}

/// The blob that holds a candidate on the frames that were looked at: its masks, or else its filled boxes.
#[derive(Serialize, Deserialize)]
pub struct CandidateTrack {
    pub frames: Vec<FrameIndex>,
    pub masks: Vec<Rle>,
}

/// One part of a message to a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    pub role: String,
    pub text: String,
    /// The blob of the picture that follows the text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
}

/// Whose words a thought is in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    Model,
    /// A stock reason from `prompts/offers.txt`.
    Policy,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Start {
        format: u32,
        task: String,
        query: Value,
        input: Value,
        settings: Value,
        hashes: Value,
    },
    Plan {
        selector: String,
        targets: Value,
        tools: Vec<String>,
        thought: Option<String>,
    },
    Thought {
        text: String,
        /// The first release did not say.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<Author>,
    },
    Action {
        tool: String,
        arguments: Value,
    },
    Observation {
        tool: Option<String>,
        text: String,
        mistake: bool,
        data: Value,
        usage: Usage,
        seconds: f64,
    },
    ModelCall {
        purpose: String,
        model: String,
        request: Vec<Shown>,
        reply: Value,
        usage: Usage,
    },
    End {
        status: Option<String>,
        stopped: Option<String>,
        error: Option<String>,
        usage: Usage,
    },
    /// From a later release.
    #[serde(other)]
    Unknown,
}

impl Event {
    /// What to tell someone who is watching.
    pub fn for_people(&self) -> Option<String> {
        match self {
            Self::Plan { selector, tools, .. } => {
                Some(format!("plan     {selector}  =>  {}", tools.join(", ")))
            }
            Self::Thought { text, by: Some(Author::Policy) } => Some(format!("policy   {text}")),
            Self::Thought { text, .. } => Some(format!("thought  {text}")),
            Self::Action { tool, arguments } => Some(format!("action   {tool} {arguments}")),
            Self::Observation { text, .. } => {
                (!text.is_empty()).then(|| format!("observe  {}", text.replace('\n', "\n         ")))
            }
            Self::Start { .. } | Self::ModelCall { .. } | Self::End { .. } | Self::Unknown => None,
        }
    }
}
