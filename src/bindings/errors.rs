//! The core's errors as Python exceptions.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::error::{self, Error};

pyo3::create_exception!(
    riskbound._core,
    BadData,
    PyValueError,
    "The data hold a `fault`, and `position` is the first place that does."
);
pyo3::import_exception!(riskbound.errors, InputError);

/// Runs Python's signal handlers. What one raises, such as `KeyboardInterrupt`, stays pending on
/// this thread until the core has returned, and its error is converted.
pub fn check_signals() -> error::Result<()> {
    Python::attach(|py| {
        py.check_signals().map_err(|raised| {
            raised.restore(py);
            Error::Interrupted
        })
    })
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => InputError::new_err(message),
            Error::Interrupted => Python::attach(PyErr::fetch),
            Error::BadData { fault, position } => Python::attach(|py| {
                let exception = BadData::new_err(error.to_string());
                let value = exception.value(py);
                let described = value
                    .setattr("fault", Fault::from(fault))
                    .and_then(|()| value.setattr("position", position));
                described.err().unwrap_or(exception)
            }),
        }
    }
}

#[pyclass(frozen, eq, hash, module = "riskbound._core")]
#[pyo3(rename_all = "SCREAMING_SNAKE_CASE")]
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Fault {
    Nan,
    StrayByte,
    BadSize,
    BadTotal,
    NotProbabilities,
    NotFinite,
    BadIndex,
}

impl From<error::Fault> for Fault {
    fn from(fault: error::Fault) -> Self {
        match fault {
            error::Fault::Nan => Self::Nan,
            error::Fault::StrayByte => Self::StrayByte,
            error::Fault::BadSize => Self::BadSize,
            error::Fault::BadTotal => Self::BadTotal,
            error::Fault::NotProbabilities => Self::NotProbabilities,
            error::Fault::NotFinite => Self::NotFinite,
            error::Fault::BadIndex => Self::BadIndex,
        }
    }
}

#[pymethods]
impl Fault {
    /// An exception that is raised on a worker travels with its fault, which is looked up again
    /// by the name that its `repr` shows.
    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let (py, shown) = (this.py(), this.as_any().repr()?.to_string());
        let getattr = py.import("builtins")?.getattr("getattr")?;
        let name = shown.trim_start_matches("Fault.");
        (getattr, (py.get_type::<Self>(), name)).into_pyobject(py)
    }
}
