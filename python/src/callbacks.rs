//! Python's functions as the engine's tools and model.

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use referent::{Content, Model, Prompt, Response, Result, Tool};
use serde_json::{Value, json};

use crate::errors::{in_python, to_python};
use crate::requests::parse;

/// From a name and a function.
#[derive(FromPyObject)]
pub struct PythonModel(String, Py<PyAny>);

impl Model for PythonModel {
    fn name(&self) -> &str {
        &self.0
    }

    fn reply(&self, prompt: &Prompt) -> Result<Response> {
        let mut turns = Vec::new();
        for turn in &prompt.turns {
            let parts = turn.content.iter().filter_map(|content| match content {
                Content::Text(text) => Some(("text", text.as_bytes())),
                Content::Jpeg(bytes) => Some(("jpeg", &bytes[..])),
                Content::Wav(bytes) => Some(("wav", &bytes[..])),
                _ => None,
            });
            turns.push((format!("{:?}", turn.role).to_lowercase(), Vec::from_iter(parts)));
        }
        let arguments = (turns, json!(prompt.schema).to_string(), prompt.max_tokens);
        let reply = in_python(|py| self.1.call1(py, arguments)?.extract::<String>(py))?;
        parse(&reply)
    }
}

pub struct PythonTool {
    name: &'static str,
    description: String,
    schema: Value,
    function: Py<PyAny>,
}

impl FromPyObject<'_, '_> for PythonTool {
    type Error = PyErr;

    /// From a name, a description, a schema as JSON and a function.
    fn extract(parts: Borrowed<PyAny>) -> PyResult<Self> {
        let (name, description, schema, function): (String, String, String, Py<PyAny>) = parts.extract()?;
        let schema = parse(&schema).map_err(|error| to_python(parts.py(), error))?;
        // The trait wants a name that lasts for ever, which costs a few bytes an engine.
        Ok(Self { name: name.leak(), description, schema, function })
    }
}

impl Tool for PythonTool {
    fn name(&self) -> &'static str {
        self.name
    }

    fn description(&self) -> String {
        self.description.clone()
    }

    fn schema(&self) -> Value {
        self.schema.clone()
    }

    fn call(&self, arguments: &Value, footage: &referent::Footage) -> Result<String> {
        in_python(|py| {
            self.function.call1(py, (Footage(footage.clone()), arguments.to_string()))?.extract(py)
        })
    }
}

#[pyclass(frozen)]
pub struct Footage(referent::Footage);

fn without_gil<T: Send>(py: Python, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    py.detach(work).map_err(|error| to_python(py, error))
}

#[pymethods]
impl Footage {
    /// As JSON: the video's facts, the task's sentence, and its first frame and the one after its last.
    fn about(&self) -> String {
        let frames = self.0.frames();
        json!([self.0.facts(), self.0.sentence(), frames.start, frames.end]).to_string()
    }

    fn frame_at(&self, time_s: f64) -> usize {
        self.0.frame_at(time_s)
    }

    fn pixels<'py>(&self, py: Python<'py>, frame: usize) -> PyResult<Bound<'py, PyByteArray>> {
        Ok(PyByteArray::new(py, &without_gil(py, || self.0.pixels(frame))?))
    }

    fn add_candidate(&self, py: Python, frame: usize, corners: [f32; 4]) -> PyResult<Option<usize>> {
        without_gil(py, || self.0.add_candidate(frame, corners))
    }

    fn record(&self, py: Python, data: &str) -> PyResult<()> {
        without_gil(py, || parse(data).map(|data| self.0.record(data)))
    }

    /// Gives the observation's text and data as JSON.
    fn call(&self, py: Python, tool: &str, arguments: &str) -> PyResult<String> {
        without_gil(py, || Ok(json!(self.0.call(tool, &parse(arguments)?)?).to_string()))
    }
}
