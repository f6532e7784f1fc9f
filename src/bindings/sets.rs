//! Making, checking and counting sets. Results are flat; Python gives them their shape.

use crate::simd::InstructionSet;
use numpy::ndarray::{ArrayViewD, Axis, Ix2};
use numpy::prelude::*;
use numpy::{Element, IntoPyArray, PyArray1, PyArrayDyn};
use pyo3::prelude::*;

use super::arrays::{Array, Numbers, check_fit, filled, filled_with_records, flat};
use crate::with_values;
use crate::{masks, sets};

#[pyfunction]
pub fn members<'py>(
    py: Python<'py>,
    values: Numbers,
    negate: bool,
    lam: f64,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    with_values!(values.values()?, values => {
        filled(py, values.len(), |sets| {
            sets::members(InstructionSet::new(), values, negate, lam, sets)
        })
    })
}

#[pyfunction]
pub fn first_nan(py: Python, values: Numbers) -> PyResult<Option<usize>> {
    with_values!(values.values()?, values => {
        Ok(py.detach(|| sets::first_nan(InstructionSet::new(), values)))
    })
}

#[pyfunction]
pub fn are_ordinary(py: Python, values: Numbers) -> PyResult<bool> {
    with_values!(values.values()?, values => {
        Ok(py.detach(|| sets::are_ordinary(InstructionSet::new(), values)))
    })
}

#[pyfunction]
pub fn is_mask(py: Python, bytes: Array<u8>, true_byte: u8) -> PyResult<bool> {
    let bytes = flat(&bytes)?;
    Ok(py.detach(|| sets::is_mask(InstructionSet::new(), bytes, true_byte)))
}

#[pyfunction]
pub fn pick<'py>(
    py: Python<'py>,
    values: Numbers,
    columns: Array<i64>,
) -> PyResult<Bound<'py, PyAny>> {
    let columns = flat(&columns)?;
    with_values!(values.values()?, values => {
        check_fit(values.len().is_multiple_of(columns.len()))?;
        let picked = filled(py, columns.len(), |picked| {
            sets::pick(InstructionSet::new(), values, columns, picked)
        });
        Ok(picked?.into_any())
    })
}

#[pyfunction]
pub fn overlap<'py>(
    py: Python<'py>,
    first: Array<u8>,
    second: Array<u8>,
    rows: usize,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let (first, second) = (flat(&first)?, flat(&second)?);
    check_fit(first.len() == second.len() && first.len().is_multiple_of(rows))?;
    filled_with_records(py, rows, |counts| {
        masks::overlap(InstructionSet::new(), first, second, counts);
        Ok(())
    })
}

#[pyfunction]
pub fn count_true<'py>(
    py: Python<'py>,
    mask: Array<u8>,
    rows: usize,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let mask = flat(&mask)?;
    check_fit(mask.len().is_multiple_of(rows))?;
    filled(py, rows, |counts| {
        masks::count_true(InstructionSet::new(), mask, counts);
        Ok(())
    })
}

#[pyfunction]
pub fn true_places<'py>(py: Python<'py>, mask: Array<u8>) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let mask = flat(&mask)?;
    let places = py.detach(|| masks::true_places(InstructionSet::new(), mask));
    Ok(places.into_pyarray(py))
}

/// A flat C-ordered copy of unsigned integers whose first axis is the contiguous one.
#[pyfunction]
pub fn to_row_order<'py>(array: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    fn copy<'py, T: Element + Copy + Default>(
        array: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let borrowed = array.cast::<PyArrayDyn<T>>()?.try_readonly()?;
        let view = borrowed.as_array();
        check_fit(!view.is_empty() && view.ndim() > 1 && view.strides()[0] == 1)?;
        let rows = filled(array.py(), view.len(), |rows| {
            let mut columns = Vec::with_capacity(view.len() / view.len_of(Axis(0)));
            collect_columns(view, &mut columns);
            crate::transpose::to_rows(&columns, rows);
            Ok(())
        });
        Ok(rows?.into_any())
    }
    match array.getattr("itemsize")?.extract()? {
        1 => copy::<u8>(array),
        2 => copy::<u16>(array),
        4 => copy::<u32>(array),
        _ => copy::<u64>(array),
    }
}

/// Lists the slices along the first axis. It recurses down to two axes, as iterating over a view
/// with any number of them takes longer than the copy.
fn collect_columns<'a, T>(view: ArrayViewD<'a, T>, columns: &mut Vec<&'a [T]>) {
    let count = view.len_of(Axis(1));
    match view.clone().into_dimensionality::<Ix2>() {
        Ok(plane) => columns.extend(
            (0..count).filter_map(|index| plane.index_axis_move(Axis(1), index).to_slice()),
        ),
        Err(_) => (0..count).for_each(|index| {
            collect_columns(view.clone().index_axis_move(Axis(1), index), columns)
        }),
    }
}
