//! The monitor's bets.

use numpy::{PyArray1, PyReadwriteArray1};
use pyo3::prelude::*;

use super::arrays::{Array, ensure, filled, flat};
use crate::monitor;

/// Changes `accounts` in place, and returns the evidence after each loss.
#[pyfunction]
pub fn place_bets<'py>(
    py: Python<'py>,
    losses: Array<f64>,
    groups: Array<i64>,
    max_risk: f64,
    mut accounts: PyReadwriteArray1<f64>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (losses, groups) = (flat(&losses)?, flat(&groups)?);
    let (accounts, rest) = accounts.as_slice_mut()?.as_chunks_mut();
    ensure(losses.len() == groups.len() && rest.is_empty())?;
    filled(py, losses.len(), |trace| {
        monitor::place_bets(losses, groups, max_risk, accounts, trace)
    })
}
