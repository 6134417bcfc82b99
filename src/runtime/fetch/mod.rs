//! The model store: pinned weights, ONNX Runtime and the demo clip, each fetched on first use.

mod announce;
mod hub;
mod index;
mod pins;
mod settings;
#[cfg(test)]
mod tests;
mod wheel;

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Serialize;

use crate::progress::Progress;
use crate::store::{self, Checker, Lock};
use crate::{Error, Result};
use announce::Downloads;
use hub::ModelFile;
pub use pins::ModelPin;
use pins::{PINS, Pins, WheelPin};
pub use settings::Settings;

/// ONNX Runtime's name in [`ModelStore::list`] and [`ModelStore::pull`].
pub const RUNTIME: &str = "onnxruntime";
pub const CUDA_RUNTIME: &str = "onnxruntime-cuda";
/// The face detector, which comes in a wheel.
pub const BLAZEFACE: &str = "blazeface";

#[derive(Clone)]
pub struct ModelStore {
    folder: PathBuf,
    progress: Progress,
    pins: &'static Pins,
    settings: Arc<Settings>,
    checker: Checker,
    downloads: Arc<Mutex<Downloads>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ModelStatus {
    pub name: String,
    pub job: String,
    pub repository: String,
    pub licence: String,
    /// The size of the download.
    pub bytes: u64,
    /// Whether its files are there at the right size. Hashes are checked on use.
    pub present: bool,
    /// Whether it is used only when asked for by name.
    pub optional: bool,
}

impl ModelStore {
    pub fn new(folder: PathBuf, progress: Progress) -> Self {
        let checker = Checker { spare_folder: store::home().ok().map(|home| home.join("checked")) };
        let (settings, downloads) = (Arc::new(Settings::from_environment()), Arc::default());
        Self { folder, progress, pins: &PINS, settings, checker, downloads }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn pin(&self, model: &str) -> Result<&ModelPin> {
        self.pins.models.get(model).ok_or_else(|| {
            let known: Vec<_> = self.pins.models.keys().map(String::as_str).collect();
            Error::input(format!("there is no model {model:?}; the models are {}", known.join(", ")))
        })
    }

    /// The path of a sound copy of a model's file, fetched if it is missing or damaged.
    pub fn file(&self, model: &str, name: &str) -> Result<PathBuf> {
        let pin = self.pin(model)?;
        let label = format!("{model}/{name}");
        let fingerprint =
            pin.files.get(name).ok_or_else(|| Error::failed(format!("{label} is not pinned")))?;
        let path = self.folder.join(model).join(name);
        let is_sound = || self.checker.check(&path, fingerprint, &label, &self.progress);
        if is_sound()? {
            return Ok(path);
        }
        let fetched = Lock::on(&path, &self.progress).and_then(|_lock| {
            if !is_sound()? {
                let file = ModelFile { pin, name, fingerprint, path: &path, label: &label };
                self.settings.hub.fetch(&file, &self.progress, || self.announce(model, pin.bytes()))?;
                self.checker.vouch(&path, fingerprint);
            }
            Ok(())
        });
        let ModelPin { repository, revision, .. } = pin;
        let advice = format!(
            "mend that and try again, or save {name} of {repository}@{revision} as {}",
            path.display()
        );
        fetched.map(|()| path).map_err(|error| explain(error, &label, &advice))
    }

    /// ONNX Runtime's builds, where they are pinned for this platform, and every model.
    pub fn list(&self) -> Vec<ModelStatus> {
        let runtime = |cuda: bool| {
            let pin = self.runtime_pin(cuda).ok()?;
            let (name, job) = if cuda {
                (CUDA_RUNTIME, "runs them on an NVIDIA GPU")
            } else {
                (RUNTIME, "runs the models")
            };
            let own = self.settings.own_runtime.as_deref();
            Some(ModelStatus {
                name: name.into(),
                job: job.into(),
                repository: "microsoft/onnxruntime".into(),
                licence: "MIT".into(),
                bytes: pin.fingerprint.size,
                present: own.map_or_else(|| self.is_unpacked(pin), Path::is_file),
                optional: cuda,
            })
        };
        let models = self.pins.models.iter().map(|(name, pin)| ModelStatus {
            name: name.clone(),
            job: pin.job.clone(),
            repository: pin.repository.clone(),
            licence: pin.licence.clone(),
            bytes: pin.bytes(),
            present: pin.files.iter().all(|(file, wanted)| wanted.fits(&self.folder.join(name).join(file))),
            optional: pin.optional,
        });
        let faces = self.wheel_pin(BLAZEFACE).ok().map(|pin| ModelStatus {
            name: BLAZEFACE.into(),
            job: "face detector".into(),
            repository: "google-ai-edge/mediapipe".into(),
            licence: "Apache-2.0".into(),
            bytes: pin.fingerprint.size,
            present: self.is_unpacked(pin),
            optional: false,
        });
        [false, true].into_iter().filter_map(runtime).chain(models).chain(faces).collect()
    }

    /// Fetches all of anything in [`list`](Self::list) ahead of its use.
    pub fn pull(&self, model: &str) -> Result<()> {
        if [RUNTIME, CUDA_RUNTIME].contains(&model) {
            return self.onnx_runtime(model == CUDA_RUNTIME).map(drop);
        } else if model == BLAZEFACE {
            return self.blazeface().map(drop);
        }
        self.pin(model)?.files.keys().try_for_each(|name| self.file(model, name).map(drop))
    }

    /// Fetches all that the defaults use. The lack of a model that work can do without is only reported.
    pub fn pull_defaults(&self, for_cuda: bool) -> Result<()> {
        let defaults = self.list().into_iter().filter(|one| !one.optional).map(|one| one.name);
        let names = Vec::from_iter(for_cuda.then(|| CUDA_RUNTIME.to_owned()).into_iter().chain(defaults));
        self.expect(&names);
        for name in names {
            match self.pull(&name) {
                Err(Error::Failed(cause)) if self.pin(&name).is_ok_and(|pin| pin.dispensable) => {
                    self.progress.say(&format!("going on without {name}: {cause:#}"));
                }
                other => other?,
            }
        }
        Ok(())
    }

    /// Whether the user's own ONNX Runtime serves every device.
    pub fn has_own_runtime(&self) -> bool {
        self.settings.own_runtime.is_some()
    }

    /// Whether ONNX Runtime needs no download.
    pub fn has_onnx_runtime(&self, cuda: bool) -> Result<bool> {
        Ok(self.has_own_runtime() || self.is_unpacked(self.runtime_pin(cuda)?))
    }

    fn runtime_pin(&self, cuda: bool) -> Result<&WheelPin> {
        let variant = if cuda { format!("-cuda{}", self.settings.cuda_major) } else { String::new() };
        let name = format!("{RUNTIME}-{OS}-{ARCH}{variant}");
        self.pins.wheels.get(&name).ok_or_else(|| {
            Error::failed(format!(
                "there is no download of {name}; set ORT_DYLIB_PATH to a build of your own"
            ))
        })
    }
}

/// Turns the cause of a failed fetch into one line that says what to do.
fn explain(error: Error, what: &str, advice: &str) -> Error {
    match error {
        Error::Failed(cause) => Error::failed(format!("cannot fetch {what}: {cause:#}; {advice}")),
        other => other,
    }
}
