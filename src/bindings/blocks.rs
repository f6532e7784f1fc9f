//! Blocks of steps, read from any Python object that has these attributes, and their compaction.

use fearless_simd::Level;
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, Numbers, ensure, flat};
use crate::scan::{self, Mask, Rows, Sizes, Steps};
use crate::with_values;

#[derive(FromPyObject)]
pub struct Block<'py> {
    values: Numbers<'py>,
    negate: bool,
    rows: usize,
    offsets: Option<Array<'py, i64>>,
    mask: Option<BlockMask<'py>>,
    sizes: Option<BlockSizes<'py>>,
    groups: Option<Array<'py, u32>>,
}

#[derive(FromPyObject)]
struct BlockMask<'py> {
    bytes: Array<'py, u8>,
    true_byte: Option<u8>,
    counts_true: bool,
}

#[derive(FromPyObject)]
struct BlockSizes<'py> {
    values: Numbers<'py>,
    floors: Option<Array<'py, f64>>,
    upper: f64,
}

impl Block<'_> {
    /// Borrows the arrays, and checks that they fit each other.
    pub fn steps(&self) -> PyResult<Steps<'_>> {
        let values = self.values.values()?;
        let rows = match &self.offsets {
            Some(offsets) => Rows::Ragged(flat(offsets)?),
            None => Rows::Uniform {
                count: self.rows,
                width: values.count() / self.rows.max(1),
            },
        };
        ensure(rows.count() == self.rows)?;
        let sizes = match (&self.sizes, &self.mask) {
            (None, None) => Sizes::Equal(None),
            (None, Some(mask)) => Sizes::Equal(Some(Mask {
                bytes: flat(&mask.bytes)?,
                true_byte: mask.true_byte,
                counts_true: mask.counts_true,
            })),
            (Some(sizes), None) => Sizes::Given {
                sizes: sizes.values.values()?,
                floors: sizes.floors.as_ref().map(flat).transpose()?,
                upper: sizes.upper,
            },
            (Some(_), Some(_)) => {
                return Err(PyValueError::new_err(
                    "a block has a mask or sizes, not both",
                ));
            }
        };
        let steps = Steps {
            values,
            flip: self.negate,
            rows,
            sizes,
            groups: self.groups.as_ref().map(flat).transpose()?,
        };
        steps.check_shape()?;
        Ok(steps)
    }
}

#[pyclass(frozen, get_all, module = "riskbound._core")]
pub struct Compacted {
    values: Py<PyAny>,
    rows: usize,
    offsets: Option<Py<PyArray1<i64>>>,
    sizes: Option<Py<PyArray1<f64>>>,
    groups: Option<Py<PyArray1<u32>>>,
}

#[pyfunction]
pub fn compact(py: Python, block: Block) -> PyResult<Vec<Compacted>> {
    let steps = block.steps()?;
    with_values!(steps.values, values => {
        let blocks = py.detach(|| scan::compact(Level::new(), &steps, values))?;
        Ok(blocks.into_iter().map(|block| Compacted::new(py, block)).collect())
    })
}

impl Compacted {
    fn new<T: scan::Number + numpy::Element>(py: Python, block: scan::Compacted<T>) -> Self {
        Self {
            rows: block.rows(),
            values: block.values.into_pyarray(py).into_any().unbind(),
            offsets: block.offsets.map(|ends| ends.into_pyarray(py).unbind()),
            sizes: block.sizes.map(|sizes| sizes.into_pyarray(py).unbind()),
            groups: block.groups.map(|groups| groups.into_pyarray(py).unbind()),
        }
    }
}
