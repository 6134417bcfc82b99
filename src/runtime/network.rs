//! One loaded graph, and calls to it that borrow their inputs and keep their outputs without copying.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::{Debug, Display};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use ort::environment::Environment;
use ort::session::builder::{GraphOptimizationLevel, SessionBuilder};
use ort::session::{Session, SessionInputValue};
use ort::value::{PrimitiveTensorElementType, TensorRef};

use super::Device;
use crate::{Error, Result};

pub struct Network {
    name: String,
    session: Mutex<Session>,
}

fn one_line(cause: impl Display) -> String {
    cause.to_string().replace('\n', " ").trim_end().to_owned()
}

fn failure(name: &str, cause: impl Display) -> Error {
    let cause = one_line(cause);
    missing_cuda_library(&cause).unwrap_or_else(|| Error::failed(format!("{name}: {cause}")))
}

/// Names the NVIDIA library whose lack is the `cause`, if that is it. cuDNN is missed only once a graph needs it.
fn missing_cuda_library(cause: &str) -> Option<Error> {
    let library = match cause.split_once(": cannot open shared object file") {
        Some((before, _)) => before.rsplit(' ').next().filter(|name| name.starts_with("libcu"))?,
        None if cause.contains("cuDNN is unavailable") || cause.contains("cuDNN is not available") => {
            "libcudnn.so.9"
        }
        None => return None,
    };
    let advice = match library.split_once(".so") {
        Some(("libcuda", _)) => "install NVIDIA's driver",
        Some(("libcudnn", _)) => {
            "install cuDNN 9 for the CUDA that REFERENT_CUDA names (13 unless set to 12)"
        }
        _ => "install CUDA 13 or 12, and set REFERENT_CUDA=12 only for CUDA 12",
    };
    Some(Error::failed(format!(
        "CUDA cannot be used: {library} was not found; {advice}. If it is installed, add its folder to LD_LIBRARY_PATH"
    )))
}

impl Network {
    pub(super) fn load(
        environment: Arc<Environment>,
        name: &str,
        commit: impl FnOnce(&mut SessionBuilder) -> ort::Result<Session>,
        device: Device,
        unreadable: impl FnOnce(String) -> Error,
    ) -> Result<Self> {
        let started = Instant::now();
        let mut builder = Session::builder(&environment)
            .map_err(|cause| failure(name, cause))?
            .with_optimization_level(GraphOptimizationLevel::All)
            .map_err(|cause| failure(name, cause))?;
        if device == Device::Cuda {
            builder = builder
                .with_execution_providers([ort::ep::CUDA::default().build().error_on_failure()])
                .map_err(|cause| failure("CUDA cannot be used", cause))?;
        }
        let session = commit(&mut builder)
            .map_err(one_line)
            .map_err(|cause| missing_cuda_library(&cause).unwrap_or_else(|| unreadable(cause)))?;
        tracing::debug!(target: "referent::timing", stage = "load", graph = name, seconds = started.elapsed().as_secs_f64());
        Ok(Self { name: name.to_owned(), session: Mutex::new(session) })
    }

    pub fn call(&self) -> Call<'_> {
        Call { network: self, inputs: Ok(Vec::new()) }
    }
}

/// The inputs of one run, gathered by name.
pub struct Call<'a> {
    network: &'a Network,
    inputs: ort::Result<Vec<(Cow<'a, str>, SessionInputValue<'a>)>>,
}

impl<'a> Call<'a> {
    /// Adds a table with `width` values a row.
    pub fn rows(self, name: &'a str, width: usize, values: &'a [f32]) -> Self {
        self.shaped(name, &[values.len() / width, width], values)
    }

    pub fn list<T: PrimitiveTensorElementType + Debug + Clone + 'static>(
        self,
        name: &'a str,
        values: &'a [T],
    ) -> Self {
        self.shaped(name, &[values.len()], values)
    }

    pub fn shaped<T>(mut self, name: impl Into<Cow<'a, str>>, shape: &[usize], values: &'a [T]) -> Self
    where
        T: PrimitiveTensorElementType + Debug + Clone + 'static,
    {
        self.inputs = self.inputs.and_then(|mut inputs| {
            inputs.push((name.into(), TensorRef::from_array_view((shape.to_vec(), values))?.into()));
            Ok(inputs)
        });
        self
    }

    pub fn run(self) -> Result<Outputs> {
        let Network { name, session } = self.network;
        let mut session = session.lock().unwrap_or_else(PoisonError::into_inner);
        let started = Instant::now();
        let outputs = self.inputs.and_then(|inputs| {
            let outputs = session.run(inputs)?;
            outputs
                .into_iter()
                .map(|(name, value)| Ok((name.to_owned(), Tensor(value.downcast()?))))
                .collect()
        });
        tracing::debug!(target: "referent::timing", stage = "run", graph = name, seconds = started.elapsed().as_secs_f64());
        outputs.map(Outputs).map_err(|cause| failure(name, cause))
    }
}

pub struct Outputs(HashMap<String, Tensor>);

impl Outputs {
    pub fn take(&mut self, name: &str) -> Result<Tensor> {
        self.0.remove(name).ok_or_else(|| Error::failed(format!("a graph gave no {name}")))
    }
}

/// Floats in the buffer that ONNX Runtime wrote them to.
pub struct Tensor(ort::value::Tensor<f32>);

impl std::ops::Deref for Tensor {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        self.0.extract_tensor().1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_nvidia_library_is_named_with_the_setting_that_chooses_its_version() {
        let unloaded =
            |name| format!("Failed to load library x.so with error: {name}: cannot open shared object file");
        for (cause, library) in [
            (unloaded("libcublasLt.so.13"), "libcublasLt.so.13"),
            (unloaded("libcudnn.so.9"), "libcudnn.so.9"),
            ("Conv: cuDNN is unavailable or disabled for CUDA Execution Provider".into(), "libcudnn.so.9"),
        ] {
            let said = failure("graph", cause).to_string();
            assert!(
                said.contains(&format!(": {library} was not found")) && said.contains("REFERENT_CUDA"),
                "{said}"
            );
        }
        assert_eq!(failure("graph", "out of\nmemory").to_string(), "graph: out of memory");
    }
}
