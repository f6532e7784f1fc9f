//! Coding the ids of a long table, and sorting its columns by them.

use numpy::prelude::*;
use numpy::{Element, IntoPyArray, PyArray1, PyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::arrays::{Array, check_fit, filled, flat};
use crate::ids;

type Indices<'py> = Bound<'py, PyArray1<i64>>;

#[pyclass(frozen, get_all, module = "riskbound._core")]
pub struct CodedIds {
    distinct: Py<PyArray1<i64>>,
    counts: Py<PyArray1<i64>>,
    codes: Py<PyArray1<u32>>,
}

#[pyfunction]
pub fn code_ids(py: Python, ids: Array<i64>) -> PyResult<CodedIds> {
    let (ids, mut distinct, mut counts) = (flat(&ids)?, Vec::new(), Vec::new());
    check_rows(ids.len())?;
    let codes = filled(py, ids.len(), |codes| {
        distinct = ids::code_ids(ids, codes);
        counts = ids::count_codes(codes, distinct.len());
        Ok(())
    })?;
    Ok(CodedIds {
        distinct: distinct.into_pyarray(py).unbind(),
        counts: counts.into_pyarray(py).unbind(),
        codes: codes.unbind(),
    })
}

/// The first row of each different text of `width` bytes, and each row's position among those.
#[pyfunction]
pub fn code_texts<'py>(
    py: Python<'py>,
    texts: Array<u8>,
    width: usize,
) -> PyResult<(Indices<'py>, Indices<'py>)> {
    let (texts, mut first_rows) = (flat(&texts)?, Vec::new());
    check_fit(width > 0 && texts.len().is_multiple_of(width))?;
    let codes = filled(py, texts.len() / width, |codes| {
        first_rows = ids::code_texts(texts, width, codes);
        Ok(())
    })?;
    Ok((first_rows.into_pyarray(py), codes))
}

/// Unsigned integers in the order of their codes. `offsets` says where those of each code go.
#[pyfunction]
pub fn sort_by_code<'py>(
    items: &Bound<'py, PyAny>,
    codes: Array<u32>,
    offsets: Array<i64>,
) -> PyResult<Bound<'py, PyAny>> {
    fn sort<'py, T: Element + Copy>(
        items: &Bound<'py, PyAny>,
        codes: &[u32],
        offsets: &[i64],
    ) -> PyResult<Bound<'py, PyAny>> {
        let borrowed = items.cast::<PyArrayDyn<T>>()?.try_readonly()?;
        let (py, items) = (items.py(), flat(&borrowed)?);
        check_fit(items.len() == codes.len())?;
        let sorted = filled(py, items.len(), |sorted| {
            ids::sort_by_code(items, codes, offsets, sorted);
            Ok(())
        });
        Ok(sorted?.into_any())
    }
    let (codes, offsets) = (flat(&codes)?, flat(&offsets)?);
    match items.getattr("itemsize")?.extract()? {
        1 => sort::<u8>(items, codes, offsets),
        2 => sort::<u16>(items, codes, offsets),
        4 => sort::<u32>(items, codes, offsets),
        _ => sort::<u64>(items, codes, offsets),
    }
}

fn check_rows(rows: usize) -> PyResult<()> {
    let message = "a table of 2**32 rows or more must have the rows of each unit together";
    u32::try_from(rows).map_err(|_| PyValueError::new_err(message))?;
    Ok(())
}
