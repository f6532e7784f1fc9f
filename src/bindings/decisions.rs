//! The ladder and the sweep: the searches for risks that are not monotone.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::arrays::{Array, Numbers, check_fit, flat, records};
use super::bounds::{Tally, Test};
use super::errors::check_signals;
use crate::bounds::Target;
use crate::numbers::{Cut, CutRange};
use crate::scan::{Pacer, Rows};
use crate::sweep::{self, Point};
use crate::{ladder, with_values};

#[derive(FromPyObject)]
pub struct Answers<'py> {
    values: Numbers<'py>,
    negate: bool,
    is_wrong: Array<'py, u8>,
}

impl Answers<'_> {
    fn borrowed(&self) -> PyResult<ladder::Answers<'_>> {
        let (values, is_wrong) = (self.values.values()?, flat(&self.is_wrong)?);
        check_fit(values.count() == is_wrong.len())?;
        Ok(ladder::Answers {
            values,
            negate: self.negate,
            is_wrong,
        })
    }
}

#[pyclass(frozen, get_all, module = "riskbound._core")]
#[derive(Clone, Copy)]
pub struct Prefix {
    level: Option<f64>,
    count: u64,
    errors: u64,
}

impl From<ladder::Prefix> for Prefix {
    fn from(prefix: ladder::Prefix) -> Self {
        Self {
            level: prefix.level,
            count: prefix.count,
            errors: prefix.errors,
        }
    }
}

#[pyclass(frozen, get_all, module = "riskbound._core")]
pub struct Run {
    start: Prefix,
    end: Option<Prefix>,
}

#[pyfunction]
pub fn climb_ladder(
    py: Python,
    parts: Vec<Answers>,
    max_risk: f64,
    delta: f64,
) -> PyResult<Vec<Run>> {
    let parts: Vec<_> = parts
        .iter()
        .map(Answers::borrowed)
        .collect::<PyResult<_>>()?;
    let runs = py.detach(|| ladder::climb(&parts, Target { max_risk, delta }))?;
    let convert = |run: ladder::Run| Run {
        start: run.start.into(),
        end: run.end.map(Prefix::from),
    };
    Ok(runs.into_iter().map(convert).collect())
}

/// Paths end to end, with two numbers for each point.
#[pyclass(frozen, get_all, module = "riskbound._core")]
pub struct FlatPaths {
    points: Py<PyArray1<f64>>,
    offsets: Py<PyArray1<i64>>,
}

#[pyfunction]
pub fn false_share_paths(
    py: Python,
    values: Numbers,
    negate: bool,
    is_false: Array<u8>,
    offsets: Array<i64>,
    range: (Cut, Cut),
) -> PyResult<FlatPaths> {
    let (values, is_false, offsets) = (values.values()?, flat(&is_false)?, flat(&offsets)?);
    let (rows, range) = (Rows::Ragged { offsets }, CutRange::new(range.0, range.1));
    check_fit(values.count() == is_false.len() && rows.cover(is_false.len()))?;
    let paths = with_values!(values, values => {
        py.detach(|| sweep::false_share_paths(values, negate, is_false, rows, range))
    })?;
    let numbers: Vec<f64> = bytemuck::cast_vec(paths.points);
    Ok(FlatPaths {
        points: numbers.into_pyarray(py).unbind(),
        offsets: paths.offsets.into_pyarray(py).unbind(),
    })
}

#[derive(FromPyObject)]
pub struct Paths<'py> {
    points: Array<'py, f64>,
    offsets: Array<'py, i64>,
}

#[pyclass(frozen, get_all, module = "riskbound._core")]
pub struct Swept {
    starts_safe: bool,
    last_passed: Option<f64>,
    first_failed: Option<f64>,
    losses: Py<Tally>,
}

#[pyfunction]
pub fn sweep_paths(py: Python, parts: Vec<Paths>, test: &Test) -> PyResult<Swept> {
    let mut paths = Vec::new();
    for part in &parts {
        let (points, offsets) = (flat(&part.points)?, flat(&part.offsets)?);
        let points: &[Point] = records(points)?;
        let none_is_empty = offsets.is_sorted_by(|start, end| start < end);
        check_fit(Rows::Ragged { offsets }.cover(points.len()) && none_is_empty)?;
        let path = |ends: &[i64]| &points[ends[0] as usize..ends[1] as usize];
        paths.extend(offsets.windows(2).map(path));
    }
    let outcome =
        py.detach(|| sweep::sweep(&paths, &test.core, &mut Pacer::new(&check_signals)))?;
    let core = outcome.losses;
    Ok(Swept {
        starts_safe: outcome.starts_safe,
        last_passed: outcome.last_passed,
        first_failed: outcome.first_failed,
        losses: Py::new(py, Tally { core })?,
    })
}
