//! For an evaluation: merging repeated values, the means of units, and confidence intervals.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::arrays::{Array, check_fit, flat, records};
use crate::confidence::{Bin, interval};
use crate::error::Result;
use crate::pool::map_each;
use crate::tally::repeats::{Entry, RepeatCounter};
use crate::units::sum_by_unit;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

/// An interval takes about as long as reading this many elements, even with few bins.
const COST_OF_AN_INTERVAL: usize = 1 << 16;

#[pyclass(frozen, get_all, module = "riskbound._core")]
pub struct Repeats {
    groups: Py<PyArray1<i64>>,
    values: Py<PyArray1<f64>>,
    weights: Py<PyArray1<f64>>,
    counts: Py<PyArray1<i64>>,
}

/// Without groups, all the values are in group 0. Without weights, they all have a weight of 1.
#[pyfunction]
pub fn merge_repeats(
    py: Python,
    groups: Option<Array<u32>>,
    values: Array<f64>,
    weights: Option<Array<f64>>,
) -> PyResult<Repeats> {
    let values = flat(&values)?;
    let groups = groups.as_ref().map(flat).transpose()?;
    let weights = weights.as_ref().map(flat).transpose()?;
    check_fit(groups.is_none_or(|groups| groups.len() == values.len()))?;
    check_fit(weights.is_none_or(|weights| weights.len() == values.len()))?;
    let repeated = py.detach(|| {
        let mut counter = RepeatCounter::for_about(values.len());
        for (row, value) in values.iter().enumerate() {
            counter.add(Entry {
                group: groups.map_or(0, |groups| groups[row]),
                value: value.to_bits(),
                weight: weights.map_or(1.0, |weights| weights[row]).to_bits(),
            });
        }
        counter.finish()
    });
    let entries = || repeated.iter().map(|each| each.entry);
    Ok(Repeats {
        groups: PyArray1::from_iter(py, entries().map(|entry| entry.group.into())).unbind(),
        values: PyArray1::from_iter(py, entries().map(|entry| f64::from_bits(entry.value)))
            .unbind(),
        weights: PyArray1::from_iter(py, entries().map(|entry| f64::from_bits(entry.weight)))
            .unbind(),
        counts: PyArray1::from_iter(py, repeated.iter().map(|each| each.count as i64)).unbind(),
    })
}

/// Where one group's bins are, the limit on its risk, and the δ of each end of its interval.
#[derive(FromPyObject)]
pub struct Cell {
    start: usize,
    stop: usize,
    limit: f64,
    delta: f64,
}

/// For each cell: the two ends, and whether its examples could have shown the limit to be broken.
#[pyfunction]
pub fn confidence_intervals(
    py: Python,
    bins: Array<f64>,
    cells: Vec<Cell>,
) -> PyResult<Vec<(f64, f64, bool)>> {
    let bins: &[Bin] = records(flat(&bins)?)?;
    check_fit(
        cells
            .iter()
            .all(|cell| cell.start <= cell.stop && cell.stop <= bins.len()),
    )?;
    let of_cell = |cell: &Cell| {
        let found = interval(&bins[cell.start..cell.stop], cell.limit, cell.delta)?;
        Ok((found.low, found.high, found.is_testable))
    };
    let intervals = py.detach(|| map_each(&cells, cells.len() * COST_OF_AN_INTERVAL, of_cell));
    Ok(intervals.into_iter().collect::<Result<_>>()?)
}

/// The mean loss and the total weight of each of `count` units.
#[pyfunction]
pub fn unit_means<'py>(
    py: Python<'py>,
    units: Array<i64>,
    count: usize,
    losses: Array<f64>,
    weights: Option<Array<f64>>,
) -> PyResult<(Floats<'py>, Floats<'py>)> {
    let (units, losses) = (flat(&units)?, flat(&losses)?);
    let weights = weights.as_ref().map(flat).transpose()?;
    check_fit(units.len() == losses.len() && weights.is_none_or(|all| all.len() == losses.len()))?;
    let (means, totals): (Vec<_>, Vec<_>) = py.detach(|| {
        let sums = sum_by_unit(units, count, losses, weights)?;
        Result::Ok(sums.iter().map(|unit| (unit.mean(), unit.weights)).unzip())
    })?;
    Ok((means.into_pyarray(py), totals.into_pyarray(py)))
}
