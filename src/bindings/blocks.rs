//! Blocks of steps, read from any Python object that has these attributes, and their compaction.

use crate::simd::InstructionSet;
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, Numbers, check_fit, flat};
use crate::numbers::Number;
use crate::scan::{self, GivenSizes, Rows, Sizes};
use crate::simd::Mask;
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
    pub fn borrowed(&self) -> PyResult<scan::Block<'_>> {
        let values = self.values.values()?;
        let rows = match &self.offsets {
            Some(offsets) => Rows::Ragged {
                offsets: flat(offsets)?,
            },
            None => Rows::Uniform {
                count: self.rows,
                width: values.count() / self.rows.max(1),
            },
        };
        check_fit(rows.count() == self.rows)?;
        let sizes = match (&self.sizes, &self.mask) {
            (None, None) => Sizes::Equal { mask: None },
            (None, Some(mask)) => Sizes::Equal {
                mask: Some(Mask {
                    bytes: flat(&mask.bytes)?,
                    true_byte: mask.true_byte,
                    counts_true: mask.counts_true,
                }),
            },
            (Some(sizes), None) => Sizes::Given(GivenSizes {
                values: sizes.values.values()?,
                floors: sizes.floors.as_ref().map(flat).transpose()?,
                upper: sizes.upper,
            }),
            (Some(_), Some(_)) => {
                return Err(PyValueError::new_err(
                    "a block has a mask or sizes, not both",
                ));
            }
        };
        let block = scan::Block {
            values,
            negate: self.negate,
            rows,
            sizes,
            groups: self.groups.as_ref().map(flat).transpose()?,
        };
        block.check_shape()?;
        Ok(block)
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
    let block = block.borrowed()?;
    with_values!(block.values, values => {
        let batches = py.detach(|| scan::compact(InstructionSet::new(), &block, values))?;
        Ok(batches.into_iter().map(|batch| Compacted::new(py, batch)).collect())
    })
}

impl Compacted {
    fn new<T: Number + numpy::Element>(py: Python, core: scan::Compacted<T>) -> Self {
        Self {
            rows: core.rows(),
            values: core.values.into_pyarray(py).into_any().unbind(),
            offsets: core.offsets.map(|ends| ends.into_pyarray(py).unbind()),
            sizes: core.sizes.map(|sizes| sizes.into_pyarray(py).unbind()),
            groups: core.groups.map(|groups| groups.into_pyarray(py).unbind()),
        }
    }
}
