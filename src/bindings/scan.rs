//! The scan: gathering, merging and searching windows.

use fearless_simd::Level;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyType;

use super::arrays::{Array, Numbers, ensure, flat};
use super::bounds::{Tally, Test};
use crate::bounds::Losses;
use crate::scan::{self, Key, Mask, Outcome, Request, Rows, Sizes, Steps};
use crate::with_values;

/// The fields of `riskbound.calibration.steps.Block`, in order.
#[derive(FromPyObject)]
pub struct Block<'py>(
    Numbers<'py>,
    bool,
    usize,
    Option<Array<'py, i64>>,
    Option<(Array<'py, u8>, Option<u8>, bool)>,
    Option<(Numbers<'py>, Option<Array<'py, f64>>, f64)>,
    Option<Array<'py, u32>>,
);

impl Block<'_> {
    fn steps(&self) -> PyResult<Steps<'_>> {
        let Self(values, flip, count, offsets, mask, given, groups) = self;
        let values = values.values()?;
        let rows = match offsets {
            Some(offsets) => Rows::Ragged(flat(offsets)?),
            None => Rows::Uniform {
                count: *count,
                width: values.count() / count.max(&1),
            },
        };
        let sizes = match (given, mask) {
            (Some((sizes, floors, upper)), _) => Sizes::Given {
                sizes: sizes.values()?,
                floors: floors.as_ref().map(flat).transpose()?,
                upper: *upper,
            },
            (None, &Some((ref bytes, true_byte, counts_true))) => Sizes::Equal(Some(Mask {
                bytes: flat(bytes)?,
                true_byte,
                counts_true,
            })),
            (None, None) => Sizes::Equal(None),
        };
        let groups = groups.as_ref().map(flat).transpose()?;
        let steps = Steps {
            values,
            flip: *flip,
            rows,
            sizes,
            groups,
        };
        steps.check_shape()?;
        Ok(steps)
    }
}

#[pyfunction]
pub fn gather(
    py: Python,
    blocks: Vec<Block>,
    request: (Key, Key, usize, usize, bool, usize),
) -> PyResult<Window> {
    let (lo, hi, stride, thin, all_rows, max_bytes) = request;
    let request = Request {
        lo,
        hi,
        stride,
        thin,
        all_rows,
        max_bytes,
    };
    let blocks = blocks
        .iter()
        .map(Block::steps)
        .collect::<PyResult<Vec<_>>>()?;
    Ok(Window(
        py.detach(|| scan::gather(Level::new(), &blocks, request))?,
    ))
}

type Compacted<'py> = (
    Bound<'py, PyAny>,
    Bound<'py, PyArray1<i64>>,
    Bound<'py, PyArray1<f64>>,
);

#[pyfunction]
pub fn compact<'py>(py: Python<'py>, block: Block<'py>) -> PyResult<Vec<Compacted<'py>>> {
    let steps = block.steps()?;
    with_values!(steps.values, values => {
        let blocks = py.detach(|| scan::compact(Level::new(), &steps, values))?.into_iter();
        Ok(blocks.map(|block| {
            let values = block.values.into_pyarray(py).into_any();
            (values, block.offsets.into_pyarray(py), block.sizes.into_pyarray(py))
        }).collect())
    })
}

#[pyfunction]
pub fn key(value: f64) -> Key {
    scan::key(value)
}

#[pyfunction]
pub fn value(key: Key) -> f64 {
    scan::value(key)
}

/// Which way the answer lies, a range of keys, and the losses at the range's bottom.
type Verdict = (&'static str, Key, Key, Option<Tally>);

fn verdict(outcome: Outcome, (lo, hi): (Key, Key)) -> Verdict {
    match outcome {
        Outcome::Found(cut, losses) => ("found", cut, cut, Some(Tally(losses))),
        Outcome::Above(losses) => ("above", hi, hi, Some(Tally(losses))),
        Outcome::Below(losses) => ("below", lo, lo, Some(Tally(losses))),
        Outcome::Inside(lo, hi) => ("inside", lo, hi, None),
    }
}

#[pyclass(frozen, module = "riskbound._core")]
pub struct Window(scan::Window);

#[pymethods]
impl Window {
    #[new]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        Ok(Self(borsh::from_slice(bytes)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>(), (borsh::to_vec(&self.0)?,)))
    }

    #[staticmethod]
    fn merge(py: Python, windows: Vec<PyRef<Self>>, max_bytes: usize) -> Self {
        let windows = windows.iter().map(|window| window.0.clone()).collect();
        Self(py.detach(|| scan::Window::merge(windows, max_bytes)))
    }

    #[getter]
    fn open_rows(&self) -> usize {
        self.0.open_rows()
    }

    #[getter]
    fn precision(&self) -> usize {
        self.0.precision
    }

    fn tally_at(&self, py: Python, cut: Key) -> Tally {
        Tally(py.detach(|| self.0.tally_at(cut)))
    }

    fn sample_keys(&self, count: usize) -> Vec<Key> {
        self.0.sample_keys(count)
    }

    fn search(&self, py: Python, test: &Test, cleared: bool) -> PyResult<Verdict> {
        let outcome = py.detach(|| self.0.search(&*test.bound, test.target, cleared))?;
        Ok(verdict(outcome, self.0.range()))
    }

    fn search_groups(&self, py: Python, test: &Test, groups: usize) -> PyResult<Vec<Verdict>> {
        let outcomes = py.detach(|| self.0.search_groups(groups, &*test.bound, test.target))?;
        Ok(outcomes
            .into_iter()
            .map(|outcome| verdict(outcome, self.0.range()))
            .collect())
    }

    fn guess(
        &self,
        py: Python,
        test: &Test,
        stride: u64,
        errors: f64,
        slack: f64,
    ) -> PyResult<(Option<Key>, Option<Key>)> {
        ensure(stride > 0)?;
        Ok(py.detach(|| {
            self.0
                .guess(&*test.bound, test.target, stride, errors, slack)
        })?)
    }

    fn stairs(&self, py: Python, order: Array<i64>) -> PyResult<Stairs> {
        let order = flat(&order)?;
        Ok(Stairs(py.detach(|| self.0.stairs(order))?))
    }
}

#[pyclass(frozen, module = "riskbound._core")]
pub struct Stairs(scan::Stairs);

#[pymethods]
impl Stairs {
    fn passes(&self, py: Python, test: &Test, cut: Key) -> PyResult<bool> {
        let count = self.0.count() as u64;
        let passes = || {
            test.bound.passes(
                Losses::Ordered(count, &mut self.0.losses_at(cut)),
                test.target,
            )
        };
        Ok(py.detach(passes)?)
    }

    fn losses_at<'py>(&self, py: Python<'py>, cut: Key) -> Bound<'py, PyArray1<f64>> {
        py.detach(|| self.0.losses_at(cut).collect::<Vec<_>>())
            .into_pyarray(py)
    }
}
