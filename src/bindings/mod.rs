//! The `riskbound._core` module: it converts arguments, releases the GIL and calls the core.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::Error;

pyo3::create_exception!(riskbound._core, BadData, PyValueError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::BadData => BadData::new_err(error.to_string()),
        }
    }
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::BadData;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
