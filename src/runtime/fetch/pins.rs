//! The exact files that this release runs on, from `models/pins.json`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::store::Fingerprint;

pub static PINS: LazyLock<Pins> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../models/pins.json")).expect("models/pins.json is valid")
});

#[derive(Debug, Deserialize)]
pub struct Pins {
    pub models: BTreeMap<String, ModelPin>,
    /// `demo`, `blazeface`, and `onnxruntime-<os>-<arch>[-cuda<major>]` in Rust's names for platforms.
    pub wheels: BTreeMap<String, WheelPin>,
}

#[derive(Debug, Deserialize)]
pub struct ModelPin {
    pub job: String,
    pub repository: String,
    pub revision: String,
    pub licence: String,
    /// Whether it is used only when asked for by name.
    #[serde(default)]
    pub optional: bool,
    /// Whether work goes on without it when it cannot be fetched.
    #[serde(default)]
    pub dispensable: bool,
    pub files: BTreeMap<String, Fingerprint>,
}

impl ModelPin {
    pub fn bytes(&self) -> u64 {
        self.files.values().map(|file| file.size).sum()
    }
}

#[derive(Debug, Deserialize)]
pub struct WheelPin {
    pub file: String,
    #[serde(flatten)]
    pub fingerprint: Fingerprint,
}

impl WheelPin {
    /// The project's name on an index.
    pub fn project(&self) -> String {
        self.file.split('-').next().unwrap_or_default().replace('_', "-")
    }

    /// The project and its version.
    pub fn release(&self) -> String {
        format!("{}-{}", self.project(), self.file.split('-').nth(1).unwrap_or_default())
    }
}
