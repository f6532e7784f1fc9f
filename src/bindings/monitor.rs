//! The monitor's bets.

use numpy::{PyArray1, PyReadwriteArray1};
use pyo3::prelude::*;

use super::arrays::{Array, check_fit, filled, flat, records_mut};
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
    let accounts = records_mut(accounts.as_slice_mut()?)?;
    check_fit(losses.len() == groups.len())?;
    filled(py, losses.len(), |evidence| {
        monitor::place_bets(losses, groups, max_risk, accounts, evidence)
    })
}
