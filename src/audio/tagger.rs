//! Names sounds: the Audio Spectrogram Transformer, other weights for it, or any ONNX graph of its form.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::spectrum::RATE;
use crate::geometry::highest;
use crate::runtime::{Checkpoint, Lazy, Network, Outputs, Runtime};
use crate::store::{Fingerprint, sha256_hex};
use crate::{Error, Result};

pub const MODEL: &str = "ast";
const CONFIG: &str = "config.json";
const MOST_LABELS: usize = 24;
const LEAST_SCORE: f32 = 0.02;

enum Weights {
    Transformer(Box<Checkpoint>),
    Graph(PathBuf),
}

pub struct Tagger {
    pub identity: String,
    pub labels: Vec<String>,
    /// It was trained on clips of 10 s, and the thresholds on scores were set with another model.
    pub is_transformer: bool,
    weights: Weights,
    network: Lazy<Network>,
}

#[derive(Deserialize)]
struct Config {
    id2label: BTreeMap<usize, String>,
}

impl Tagger {
    /// The tagger that the user named, or else why there is none. Only their own folder's fault is an error.
    pub fn open(runtime: &Runtime, name: &str) -> Result<Result<Self, String>> {
        let published = || {
            Self::new(
                &runtime.store.file(MODEL, CONFIG)?,
                Weights::Transformer(runtime.checkpoint(MODEL)?.into()),
                runtime,
            )
        };
        match name {
            "none" => Ok(Err("--sound-tagger is none".into())),
            MODEL => match published() {
                Err(Error::Failed(cause)) => Ok(Err(format!("{cause:#}"))),
                other => other.map(Ok),
            },
            folder => {
                let (folder, graph) = (Path::new(folder), Path::new(folder).join("model.onnx"));
                if !folder.is_dir() {
                    return Err(Error::in_file(folder, "a sound tagger is ast, none or a folder"));
                }
                let weights = match graph.is_file() {
                    true => Weights::Graph(graph),
                    false => Weights::Transformer(Checkpoint::in_folder(folder)?.into()),
                };
                Self::new(&folder.join(CONFIG), weights, runtime).map(Ok)
            }
        }
    }

    fn new(config: &Path, weights: Weights, runtime: &Runtime) -> Result<Self> {
        let bytes = std::fs::read(config).map_err(|cause| Error::in_file(config, cause))?;
        let Config { id2label } =
            serde_json::from_slice(&bytes).map_err(|cause| Error::in_file(config, cause))?;
        if id2label.is_empty() || !id2label.keys().copied().eq(0..id2label.len()) {
            return Err(Error::in_file(config, "id2label must number its labels from 0"));
        }
        let identity = match &weights {
            Weights::Transformer(checkpoint) => checkpoint.identity().to_owned(),
            Weights::Graph(path) => Fingerprint::of(path, "the sound tagger", &runtime.progress)?.sha256,
        };
        let (identity, labels) = (identity + &sha256_hex(bytes), id2label.into_values().collect());
        let is_transformer = matches!(weights, Weights::Transformer(_));
        Ok(Self { identity, labels, is_transformer, weights, network: Lazy::default() })
    }

    /// The graph's outputs for up to 10 s of samples.
    pub(super) fn run(&self, runtime: &Runtime, samples: &[f32]) -> Result<Outputs> {
        let network = self.network.get(|| match &self.weights {
            Weights::Transformer(checkpoint) => runtime.load(MODEL, checkpoint),
            Weights::Graph(path) => runtime.load_own(path),
        })?;
        let mut samples = samples.to_vec();
        samples.resize(samples.len().max(RATE), 0.0);
        network.call().list("samples", &samples).run()
    }

    /// The best labels with their scores, best first.
    pub fn tag(&self, runtime: &Runtime, samples: &[f32]) -> Result<Vec<(String, f32)>> {
        let (scores, count) = (self.run(runtime, samples)?.take("scores")?, self.labels.len());
        if scores.is_empty() || scores.len() % count != 0 {
            let cause = format!(
                "the sound tagger gave {} scores for the {count} labels in its {CONFIG}",
                scores.len()
            );
            return Err(Error::input(cause));
        }
        // A graph may score several windows. A sound need not fill them all, but one window is easily wrong.
        let scored = |(at, label): (usize, &String)| {
            let own = || scores[at..].iter().step_by(count).copied();
            (label.clone(), (highest(own()) + own().sum::<f32>() / own().count() as f32) / 2.0)
        };
        let mut labels: Vec<_> = self.labels.iter().enumerate().map(scored).collect();
        labels.retain(|(_, score)| *score >= LEAST_SCORE);
        labels.sort_by(|a, b| b.1.total_cmp(&a.1));
        labels.truncate(MOST_LABELS);
        Ok(labels)
    }
}
