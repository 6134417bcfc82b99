//! Pinned models, and the ONNX Runtime sessions that run them. Nothing here knows what a model is for.

mod about;
mod checkpoint;
mod environment;
pub mod fetch;
mod fitted;
mod network;
mod prepare;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ort::session::builder::SessionBuilder;
use serde::{Deserialize, Serialize};

pub use checkpoint::Checkpoint;
pub use fitted::Fitted;
pub use network::{Network, Outputs, Tensor};
pub use prepare::{GRAPHS_DIGEST, prepared_use};

use crate::progress::Progress;
use crate::store::Cache;
use crate::{Error, Result};
use fetch::ModelStore;

/// Where networks run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Device {
    #[default]
    Cpu,
    /// An NVIDIA GPU. If it cannot be used, that is an error.
    Cuda,
}

/// Turns a graph's name and a checkpoint into a network that runs.
#[derive(Clone)]
pub struct Runtime {
    pub store: ModelStore,
    /// Holds each graph beside its weights in the form that it reads.
    pub prepared: PathBuf,
    pub device: Device,
    /// Use the graphs with 16-bit products where there are such, in place of the quantised ones.
    pub cuda_graphs: bool,
    pub threads: usize,
    pub progress: Progress,
}

impl Runtime {
    /// Refuses a device that this process can no longer use.
    pub fn check_device(&self) -> Result<()> {
        environment::check_device(self)
    }

    /// Notes that a task will run these models, so that their download is announced as one.
    pub fn expect(&self, models: &[&str]) {
        let library = if self.device == Device::Cuda { fetch::CUDA_RUNTIME } else { fetch::RUNTIME };
        self.store.expect(models.iter().copied().chain([library]));
    }

    /// The weights of a pinned model, fetched if need be.
    pub fn checkpoint(&self, model: &str) -> Result<Checkpoint> {
        Checkpoint::open(&self.store.file(model, checkpoint::FILE_NAME)?, self.identity(model)?)
    }

    /// Changes whenever a pinned model's weights do. Needs no download.
    pub fn identity(&self, model: &str) -> Result<String> {
        Ok(format!("{model}@{}", self.store.pin(model)?.revision))
    }

    /// Changes whenever the same graphs and weights could give other numbers.
    pub fn arithmetic(&self) -> String {
        format!("{:?}-{}-{GRAPHS_DIGEST}", self.device, prepare::int8_limit())
    }

    /// For what is derived from models and prompts alone. It serves every video, so nothing evicts it.
    pub fn lasting(&self) -> Cache {
        Cache::open(&self.prepared, u64::MAX)
    }

    /// Loads `graph`, or its variant for this device where it has one.
    pub fn load(&self, graph: &str, checkpoint: &Checkpoint) -> Result<Network> {
        let variant = format!("{graph}-cuda");
        let graph = if self.cuda_graphs && prepare::exists(&variant) { &variant } else { graph };
        let environment = environment::get(self)?;
        let path = prepare::graph(graph, checkpoint, &self.prepared, &self.progress)?;
        Network::load(
            environment,
            graph,
            |builder| builder.commit_from_file(&path),
            self.device,
            |cause| Error::failed(format!("{graph}: {cause}; `referent cache clear` has it prepared again")),
        )
    }

    /// Loads a small graph that holds its own weights, on the CPU.
    pub fn load_fitted(&self, name: &str, graph: &[u8]) -> Result<Network> {
        Network::load(
            environment::get(self)?,
            name,
            |builder| builder.commit_from_memory(graph),
            Device::Cpu,
            Error::failed,
        )
    }

    /// Loads a `graph` that reads its weights from a publisher's `file` as it is, on the CPU.
    pub fn load_with_file(&self, name: &str, graph: &[u8], file: &Path) -> Result<Network> {
        let weights = std::fs::read(file).map_err(|cause| Error::in_file(file, cause))?;
        let commit = |builder: &mut SessionBuilder| {
            let name = format!("{name}.weights");
            builder
                .clone()
                .with_external_initializer_file_in_memory(name, weights.into())?
                .commit_from_memory(graph)
        };
        Network::load(environment::get(self)?, name, commit, Device::Cpu, |cause| Error::in_file(file, cause))
    }

    /// Loads a user's own ONNX file.
    pub fn load_own(&self, path: &Path) -> Result<Network> {
        let name = path.display().to_string();
        Network::load(
            environment::get(self)?,
            &name,
            |builder| builder.commit_from_file(path),
            self.device,
            |cause| Error::in_file(path, cause),
        )
    }
}

#[cfg(test)]
impl Runtime {
    /// The user's own models, on the CPU.
    pub fn for_tests() -> Self {
        let (home, progress) = (crate::store::home().unwrap(), Progress::default());
        let store = ModelStore::new(home.join("models"), progress.clone());
        Self {
            store,
            prepared: home.join("prepared"),
            device: Device::Cpu,
            cuda_graphs: false,
            threads: 2,
            progress,
        }
    }
}

/// Something costly, made when first needed. A failure is not remembered.
pub struct Lazy<T>(Mutex<Option<Arc<T>>>);

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Lazy<T> {
    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match &*slot {
            Some(made) => Ok(made.clone()),
            None => Ok(slot.insert(Arc::new(make()?)).clone()),
        }
    }
}
