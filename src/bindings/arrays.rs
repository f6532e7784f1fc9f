//! Borrowing NumPy arrays as slices.

use bytemuck::Pod;
use half::f16;
use numpy::prelude::*;
use numpy::{Element, PyArray1, PyArrayDyn, PyReadonlyArrayDyn};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::error::Result;
use crate::kernels::Table;
use crate::numbers::Values;

pub type Array<'py, T> = PyReadonlyArrayDyn<'py, T>;

/// The elements in C order. `as_slice` alone would hand over a Fortran-ordered array in the wrong
/// order.
pub fn flat<'a, T: Element>(array: &'a Array<T>) -> PyResult<&'a [T]> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("the core takes C-contiguous arrays"));
    }
    Ok(array.as_slice()?)
}

/// Refuses arrays whose shapes do not agree, which the core would index out of range.
pub fn check_fit(fits: bool) -> PyResult<()> {
    if fits { Ok(()) } else { Err(misfit()) }
}

fn misfit() -> PyErr {
    PyValueError::new_err("the arrays' sizes do not fit each other")
}

/// Views flat numbers as records of several each.
pub fn records<T: Pod, Record: Pod>(numbers: &[T]) -> PyResult<&[Record]> {
    bytemuck::try_cast_slice(numbers).map_err(|_| misfit())
}

pub fn records_mut<T: Pod, Record: Pod>(numbers: &mut [T]) -> PyResult<&mut [Record]> {
    bytemuck::try_cast_slice_mut(numbers).map_err(|_| misfit())
}

/// Like [`filled`], for `count` records that each consist of several `T`.
pub fn filled_with_records<'py, T: Element + Pod + Send, Record: Pod>(
    py: Python<'py>,
    count: usize,
    fill: impl FnOnce(&mut [Record]) -> Result<()> + Send,
) -> PyResult<Bound<'py, PyArray1<T>>> {
    let length = count * (size_of::<Record>() / size_of::<T>());
    filled(py, length, |numbers| {
        fill(bytemuck::cast_slice_mut(numbers))
    })
}

/// A flat array that NumPy allocates and `fill` writes without the GIL.
pub fn filled<'py, T: Element + Send>(
    py: Python<'py>,
    length: usize,
    fill: impl FnOnce(&mut [T]) -> Result<()> + Send,
) -> PyResult<Bound<'py, PyArray1<T>>> {
    static EMPTY: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
    // Unlike `zeros`, this touches no memory, and raises `MemoryError` rather than panicking.
    let array = EMPTY
        .import(py, "numpy", "empty")?
        .call1((length, T::get_dtype(py)))?;
    let array = array.cast_into::<PyArray1<T>>()?;
    let mut borrowed = array.readwrite();
    let slice = borrowed.as_slice_mut()?;
    py.detach(|| fill(slice))?;
    Ok(array)
}

/// An array in one of the formats that the core reads in place.
pub enum Numbers<'py> {
    U8(Array<'py, u8>),
    F16(Array<'py, f16>),
    F32(Array<'py, f32>),
    F64(Array<'py, f64>),
}

impl<'py> FromPyObject<'_, 'py> for Numbers<'py> {
    type Error = PyErr;

    // This is written out, as the derived version builds an exception for each format that it rules
    // out.
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        fn borrow<'py, T: Element>(object: &Bound<'py, PyAny>) -> Option<Array<'py, T>> {
            object.cast::<PyArrayDyn<T>>().ok()?.try_readonly().ok()
        }
        borrow(&object)
            .map(Self::F32)
            .or_else(|| borrow(&object).map(Self::F64))
            .or_else(|| borrow(&object).map(Self::F16))
            .or_else(|| borrow(&object).map(Self::U8))
            .ok_or_else(|| PyTypeError::new_err("the core takes uint8 or float arrays"))
    }
}

impl Numbers<'_> {
    pub fn values(&self) -> PyResult<Values<'_>> {
        Ok(match self {
            Self::U8(array) => flat(array)?.into(),
            Self::F16(array) => flat(array)?.into(),
            Self::F32(array) => flat(array)?.into(),
            Self::F64(array) => flat(array)?.into(),
        })
    }

    pub fn table(&self, width: usize) -> PyResult<Table<'_>> {
        let values = self.values()?;
        check_fit(width > 0 && values.count() % width == 0)?;
        Ok(Table { values, width })
    }
}
