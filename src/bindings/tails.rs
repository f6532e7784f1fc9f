//! Binomial tails on flat arrays. Python broadcasts and hands over a chunk at a time.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::error::{Error, Result};
use crate::tails::binomial;

type Column<'py> = PyReadonlyArray1<'py, f64>;

/// Applies the function called `name` to each row. `start` is the chunk's place in the whole
/// array, for error messages, or `None` for a scalar.
#[pyfunction]
pub fn binomial_tail<'py>(
    py: Python<'py>,
    name: &str,
    columns: [Column<'py>; 3],
    start: Option<usize>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let function: fn(f64, f64, f64) -> Result<f64> = match name {
        "cdf" => binomial::cdf,
        "logcdf" => binomial::ln_cdf,
        "upper" => binomial::upper,
        "bentkus" => binomial::bentkus,
        _ => return Err(Error::Invalid(format!("there is no tail {name:?}")).into()),
    };
    let [first, second, third] = &columns;
    let (first, second, third) = (first.as_slice()?, second.as_slice()?, third.as_slice()?);
    let with_index = |error: Error, index: usize| match start {
        Some(start) => Error::Invalid(format!("{error} at flat index {}", start + index)),
        None => error,
    };
    let values = py.detach(|| {
        let mut values = Vec::with_capacity(first.len());
        for ((&first, &second), &third) in first.iter().zip(second).zip(third) {
            let value = function(first, second, third);
            values.push(value.map_err(|error| with_index(error, values.len()))?);
        }
        Result::Ok(values)
    })?;
    Ok(PyArray1::from_vec(py, values))
}
