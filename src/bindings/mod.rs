//! The `riskbound._core` module: it converts arguments, releases the GIL and calls the core.

mod arrays;
mod bounds;
mod monitor;
mod scan;
mod sets;
mod tails;
mod tasks;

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

#[pyfunction]
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[pyfunction]
fn set_threads(threads: usize) {
    crate::pool::set_threads(threads);
}

#[pyfunction]
fn set_alone(alone: bool) -> bool {
    crate::pool::set_alone(alone)
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::BadData;
    #[pymodule_export]
    use super::bounds::{Tally, Test};
    #[pymodule_export]
    use super::monitor::wager;
    #[pymodule_export]
    use super::scan::{Stairs, Window, compact, gather, key, value};
    #[pymodule_export]
    use super::sets::{has_nan, is_mask, members, overlap, pick, to_row_order};
    #[pymodule_export]
    use super::tails::binomial_tail;
    #[pymodule_export]
    use super::tasks::{
        ancestor_levels, bin_steps, interval_ends, interval_levels, raise_best, rank_levels,
        tree_steps,
    };
    #[pymodule_export]
    use super::{cores, set_alone, set_threads};

    #[pymodule_export]
    const ACCOUNT: usize = crate::monitor::ACCOUNT;

    #[pymodule_export]
    const SUM_TOLERANCE: f64 = crate::tasks::SUM_TOLERANCE;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
