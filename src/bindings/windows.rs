//! Windows: asking for them, gathering them and reading them.

use crate::simd::InstructionSet;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::arrays::{Array, flat};
use super::blocks::Block;
use super::bounds::{Tally, Test};
use super::pickling::{Reduced, reduce};
use crate::bounds::Losses;
use crate::error::{Error, Result};
use crate::numbers::{self, Cut, CutRange};
use crate::scan;

/// The cut of a float.
#[pyfunction]
pub fn cut_of(value: f64) -> Cut {
    numbers::cut_of(value)
}

/// The float of a cut.
#[pyfunction]
pub fn value_of(cut: Cut) -> f64 {
    numbers::value_of(cut)
}

#[pyclass(frozen, module = "riskbound._core")]
pub struct Request {
    pub core: scan::Request,
    pub group_ranges: Vec<CutRange>,
}

#[pymethods]
impl Request {
    #[new]
    #[pyo3(signature = (lo, hi, *, every_example = false))]
    fn new(lo: Cut, hi: Cut, every_example: bool) -> Self {
        let core = scan::Request {
            every_example,
            ..scan::Request::new(CutRange::new(lo, hi))
        };
        Self {
            core,
            group_ranges: Vec::new(),
        }
    }

    #[getter]
    fn lo(&self) -> Cut {
        self.core.range.lo
    }

    #[getter]
    fn hi(&self) -> Cut {
        self.core.range.hi
    }

    /// A source may leave out all but one row in so many, and gather `without_stride`.
    #[getter]
    fn stride(&self) -> usize {
        if self.core.from_every_batch {
            1
        } else {
            self.core.row_stride
        }
    }

    #[getter]
    fn is_sample(&self) -> bool {
        self.core.is_sample()
    }

    /// The request for a source that has taken the sample of rows itself.
    fn without_stride(&self) -> Self {
        let core = scan::Request {
            row_stride: 1,
            ..self.core
        };
        Self {
            core,
            group_ranges: self.group_ranges.clone(),
        }
    }

    fn merge(&self, py: Python, windows: Vec<PyRef<Window>>) -> Result<Window> {
        let windows: Vec<_> = windows.iter().map(|window| window.core.clone()).collect();
        if windows
            .iter()
            .any(|window| window.range() != self.core.range)
        {
            return Err(Error::Invalid(
                "a request merges only the windows that were gathered for it".into(),
            ));
        }
        let core = py.detach(|| scan::Window::merge(windows, self.core));
        Ok(Window { core })
    }

    #[staticmethod]
    fn _from_bytes(bytes: &[u8]) -> PyResult<Self> {
        let (core, group_ranges) = borsh::from_slice(bytes)?;
        Ok(Self { core, group_ranges })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        reduce::<Self>(py, &(self.core, &self.group_ranges))
    }
}

#[pyfunction]
pub fn gather(py: Python, blocks: Vec<Block>, request: &Request) -> PyResult<Window> {
    let blocks: Vec<_> = blocks
        .iter()
        .map(Block::borrowed)
        .collect::<PyResult<_>>()?;
    let core = py.detach(|| {
        scan::gather_in_groups(
            InstructionSet::new(),
            &blocks,
            request.core,
            &request.group_ranges,
        )
    })?;
    Ok(Window { core })
}

#[pyclass(frozen, module = "riskbound._core")]
pub struct Window {
    pub core: scan::Window,
}

#[pymethods]
impl Window {
    #[getter]
    fn examples_apart(&self) -> usize {
        self.core.open_examples()
    }

    fn tally_at(&self, py: Python, cut: Cut) -> Tally {
        let core = py.detach(|| self.core.tally_at(cut));
        Tally { core }
    }

    fn tallies(&self, py: Python, cuts: Vec<Cut>) -> Result<Tallies> {
        let core = py.detach(|| self.core.tallies(cuts))?;
        Ok(Tallies { core })
    }

    fn sample_cuts(&self, count: usize) -> Vec<Cut> {
        self.core.sample_cuts(count)
    }

    fn staircases(&self, py: Python) -> Staircases {
        let core = py.detach(|| self.core.staircases());
        Staircases {
            values: core.values.into_pyarray(py).unbind(),
            sizes: core.sizes.into_pyarray(py).unbind(),
            offsets: core.offsets.into_pyarray(py).unbind(),
            floors: core.floors.into_pyarray(py).unbind(),
            groups: core.groups.into_pyarray(py).unbind(),
            precision: core.precision,
        }
    }

    fn stairs(&self, py: Python, order: Array<i64>) -> PyResult<Stairs> {
        let order = flat(&order)?;
        let core = py.detach(|| self.core.stairs(order))?;
        Ok(Stairs { core })
    }

    #[staticmethod]
    fn _from_bytes(bytes: &[u8]) -> PyResult<Self> {
        let core = borsh::from_slice(bytes)?;
        Ok(Self { core })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        reduce::<Self>(py, &self.core)
    }
}

#[pyclass(frozen, get_all, module = "riskbound._core")]
pub struct Staircases {
    values: Py<PyArray1<f64>>,
    sizes: Py<PyArray1<f64>>,
    offsets: Py<PyArray1<i64>>,
    floors: Py<PyArray1<f64>>,
    groups: Py<PyArray1<u32>>,
    precision: usize,
}

#[pyclass(frozen, module = "riskbound._core")]
pub struct Stairs {
    core: scan::Stairs,
}

#[pymethods]
impl Stairs {
    fn passes(&self, py: Python, test: &Test, cut: Cut) -> Result<bool> {
        py.detach(|| {
            test.core.passes(Losses::Ordered {
                count: self.core.count() as u64,
                losses: &mut self.core.losses_at(cut),
            })
        })
    }

    fn losses_at<'py>(&self, py: Python<'py>, cut: Cut) -> Bound<'py, PyArray1<f64>> {
        let losses: Vec<f64> = py.detach(|| self.core.losses_at(cut).collect());
        losses.into_pyarray(py)
    }
}

#[pyclass(module = "riskbound._core")]
pub struct Tallies {
    core: scan::Tallies,
}

#[pymethods]
impl Tallies {
    #[classattr]
    const MOST_CUTS: usize = scan::MOST_CUTS;

    fn at(&mut self, py: Python, cut: Cut) -> Tally {
        let core = py.detach(|| self.core.at(cut).clone());
        Tally { core }
    }
}
