//! The engine's errors as Python's exceptions, and back.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use referent::Error;

pyo3::import_exception!(referent._errors, InputError);
pyo3::import_exception!(referent._errors, FailedError);
pyo3::import_exception!(referent._errors, Stopped);

/// An exception of the caller's own tool or model comes out as it was raised.
pub fn to_python(py: Python, error: Error) -> PyErr {
    match error {
        Error::Input(message) | Error::Mistake(message) => InputError::new_err(message),
        Error::Stopped(reason) => Stopped::new_err(reason),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Failed(cause) => match cause.downcast_ref::<PyErr>() {
            Some(own) => own.clone_ref(py),
            None => FailedError::new_err(format!("{cause:#}")),
        },
        other => FailedError::new_err(other.to_string()),
    }
}

/// Calls the caller's code from one of the engine's threads.
pub fn in_python<T>(call: impl FnOnce(Python) -> PyResult<T>) -> referent::Result<T> {
    let attempt = |py: Python| {
        call(py).map_err(|error| {
            if error.is_instance_of::<InputError>(py) {
                Error::Input(error.value(py).to_string())
            } else if error.is_instance_of::<Stopped>(py) {
                Error::Stopped(error.value(py).to_string())
            } else {
                Error::Failed(anyhow::Error::new(error))
            }
        })
    };
    // Python may be shutting down after a Ctrl-C.
    Python::try_attach(attempt).unwrap_or(Err(Error::Interrupted))
}
