//! `referent._native`: the engine for the Python package, which passes it JSON and adds the types.

mod callbacks;
mod errors;
mod requests;

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::prelude::*;
use referent::{Error, Event, Watch};

use self::callbacks::{PythonModel, PythonTool};
use self::errors::to_python;
use self::requests::{Request, parse, settings};

const SIGNAL_POLL: Duration = Duration::from_millis(50);

/// Runs `work` on a thread of its own and waits without the GIL. Python handles signals only when its main
/// thread asks, so this asks: the first Ctrl-C cancels the work, and a second stops waiting for it.
fn interruptibly<T: Send + 'static>(
    py: Python,
    watch: &Watch,
    work: impl FnOnce() -> referent::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (sender, receiver) = mpsc::channel();
    // The stack is as large as the command's.
    std::thread::Builder::new().stack_size(8 << 20).spawn(move || drop(sender.send(work())))?;
    let (mut interrupt, receiver) = (None, std::sync::Mutex::new(receiver));
    loop {
        let ended = match py
            .detach(|| receiver.lock().expect("only this thread locks it").recv_timeout(SIGNAL_POLL))
        {
            Ok(ended) => Some(ended),
            Err(RecvTimeoutError::Disconnected) => Some(Err(Error::failed("the task panicked"))),
            Err(RecvTimeoutError::Timeout) => None,
        };
        if let Some(ended) = ended {
            return interrupt.map_or_else(|| ended.map_err(|error| to_python(py, error)), Err);
        } else if let Err(signal) = py.check_signals() {
            watch.cancel();
            if let Some(first) = interrupt.replace(signal) {
                return Err(first);
            }
        }
    }
}

#[pyclass(frozen)]
struct Engine(Arc<referent::Engine>);

#[pymethods]
impl Engine {
    #[new]
    fn new(py: Python, options: &str, model: Option<PythonModel>, tools: Vec<PythonTool>) -> PyResult<Self> {
        let build = || {
            let (settings, servers, machine) = settings(parse(options)?)?;
            let mut engine = match model {
                Some(model) => referent::Engine::with_model(model, settings, &servers, &machine)?,
                None => referent::Engine::new(settings, &servers, &machine)?,
            };
            tools.into_iter().try_for_each(|tool| engine.add_tool(tool))?;
            Ok(Self(Arc::new(engine)))
        };
        py.detach(build).map_err(|error| to_python(py, error))
    }

    /// Gives the text of `result.json`.
    fn run(&self, py: Python, request: &str, on_step: Option<Py<PyAny>>) -> PyResult<String> {
        let request: Request = parse(request).map_err(|error| to_python(py, error))?;
        let watch = on_step.map_or_else(Watch::default, |listener| {
            Watch::new(move |event| {
                if let Event::Said(line) = event {
                    Python::try_attach(|py| {
                        listener.call1(py, (line,)).map_err(|error| error.write_unraisable(py, None)).ok();
                    });
                }
            })
        });
        let (engine, own) = (self.0.clone(), watch.clone());
        interruptibly(py, &watch, move || Ok(serde_json::json!(request.perform(&engine, own)?).to_string()))
    }
}

/// The `referent` command that pip installs. It lives in this module so that a wheel holds the engine once.
#[pyfunction]
fn command(py: Python) -> PyResult<u8> {
    let arguments: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    // SAFETY: the command has started no thread yet.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    Ok(py.detach(|| referent::command_exit_code(arguments)))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_class::<Engine>()?;
    module.add_class::<callbacks::Footage>()
}
