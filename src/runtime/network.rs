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
    Error::failed(format!("{name}: {}", one_line(cause)))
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
                .map_err(|cause| {
                    failure("CUDA cannot be used; it needs an NVIDIA GPU, CUDA 13 and cuDNN 9", cause)
                })?;
        }
        let session = commit(&mut builder).map_err(|cause| unreadable(one_line(cause)))?;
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
