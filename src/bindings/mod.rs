//! The `riskbound._core` module: it converts arguments, releases the GIL and calls the core.

pub mod bounds;
mod tails;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::error::Error;

pyo3::create_exception!(riskbound._core, BadData, PyValueError);
pyo3::import_exception!(riskbound.errors, InputError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => InputError::new_err(message),
            Error::BadData => BadData::new_err(error.to_string()),
        }
    }
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::BadData;
    #[pymodule_export]
    use super::bounds::{Tally, Test};
    #[pymodule_export]
    use super::tails::binomial_tail;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
