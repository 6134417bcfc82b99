//! A file of predictions. Entries are parsed one by one, so that a bad one costs only its own item.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::datasets::json::{self, Number};
use crate::datasets::predictions::Predictions;
use crate::datasets::splits::{self, entries};
use crate::{Error, Result};

pub(super) struct Submission {
    pub key: &'static str,
    videos: HashMap<String, Packed>,
}

/// A video's predictions as text. As values, a whole split's boxes would take gigabytes.
#[derive(Deserialize)]
#[serde(from = "Value")]
struct Packed(String);

impl From<Value> for Packed {
    fn from(value: Value) -> Self {
        Self(value.to_string())
    }
}

pub(super) fn official_name(key: &str, split: &str) -> String {
    format!("{key}_{split}_results.json")
}

impl Submission {
    pub fn read(key: &'static str, predictions: &Predictions, split: &str) -> Result<Self> {
        let videos = match Self::file(key, &predictions.path, split)? {
            Some(file) => json::read(&file)?,
            None if predictions.of_run => HashMap::new(),
            None => {
                let name = official_name(key, &splits::plain(split));
                let cause = format!("holds no {name}; name the file itself");
                return Err(Error::in_file(&predictions.path, cause));
            }
        };
        Ok(Self { key, videos })
    }

    /// `path` itself, or in it the file with an official name, or else its only JSON file.
    pub fn file(key: &str, path: &Path, split: &str) -> Result<Option<PathBuf>> {
        if !path.is_dir() {
            return Ok(path.exists().then(|| path.to_owned()));
        }
        let official = [split, &splits::plain(split)].map(|split| official_name(key, split));
        let names = official.iter().map(String::as_str).chain(["eval_results.json"]);
        let mut files = entries(path)?;
        files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
        let only = files.pop().filter(|_| files.is_empty());
        Ok(names.map(|name| path.join(name)).find(|file| file.is_file()).or(only))
    }

    pub fn has(&self, video: &str) -> bool {
        self.videos.contains_key(video)
    }

    /// Everything predicted for `video`, whether or not it is nested under the task's name.
    pub fn whole<T: DeserializeOwned>(&self, video: &str) -> Result<T, String> {
        parse(&self.of(video)?)
    }

    /// The prediction under the key `id`, or in a list the one that has this `id`.
    pub fn entry<T: DeserializeOwned>(&self, video: &str, id: u64) -> Result<T, String> {
        let all = self.of(video)?;
        let found = match &all {
            Value::Array(list) => {
                let mut same =
                    list.iter().filter(|entry| Number::deserialize(&entry["id"]).ok() == Some(Number(id)));
                let first = same.next();
                if same.next().is_some() {
                    return Err("is predicted twice".to_owned());
                }
                first
            }
            keyed => {
                let mut entries = keyed.as_object().into_iter().flatten();
                entries.find(|(key, _)| key.parse() == Ok(Number(id))).map(|(_, entry)| entry)
            }
        };
        parse(found.ok_or("has no prediction")?)
    }

    fn of(&self, video: &str) -> Result<Value, String> {
        let Packed(text) = self.videos.get(video).ok_or("the video has no predictions")?;
        let mut all: Value = serde_json::from_str(text).map_err(|cause| cause.to_string())?;
        Ok(all.get_mut(self.key).map(Value::take).unwrap_or(all))
    }
}

fn parse<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    T::deserialize(value).map_err(|cause| format!("the prediction is malformed: {cause}"))
}
