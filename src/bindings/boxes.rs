//! The kernels of object detection. Items come as 64-bit words, and results are flat.

use numpy::PyArray1;
use pyo3::prelude::*;

use super::arrays::{Array, check_fit, filled, filled_with_records, flat, records};
use crate::boxes::{Item, Rectangle, covering, matching};

type Floats<'py> = Bound<'py, PyArray1<f64>>;

/// The items of images that have `width` each.
fn images<'a>(words: &'a Array<u64>, width: usize) -> PyResult<&'a [Item]> {
    let items: &[Item] = records(flat(words)?)?;
    check_fit(width > 0 && items.len().is_multiple_of(width))?;
    Ok(items)
}

#[pyfunction]
pub fn match_boxes<'py>(
    py: Python<'py>,
    items: Array<u64>,
    width: usize,
    iou: f64,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let items = images(&items, width)?;
    filled(py, items.len(), |partners| {
        matching::match_boxes(items, width, iou, partners)
    })
}

#[pyfunction]
pub fn covering_levels<'py>(
    py: Python<'py>,
    items: Array<u64>,
    width: usize,
    margins: Array<f64>,
    levels: Array<f64>,
) -> PyResult<Floats<'py>> {
    let (items, margins, levels) = (images(&items, width)?, flat(&margins)?, flat(&levels)?);
    check_fit(margins.len() == items.len() && levels.len() == items.len())?;
    filled(py, items.len(), |lowest| {
        covering::covering_levels(items, width, margins, levels, lowest)
    })
}

#[pyfunction]
pub fn covering_margins<'py>(
    py: Python<'py>,
    items: Array<u64>,
    width: usize,
    is_kept: Array<u8>,
) -> PyResult<Floats<'py>> {
    let (items, is_kept) = (images(&items, width)?, flat(&is_kept)?);
    check_fit(is_kept.len() == items.len())?;
    filled(py, items.len(), |smallest| {
        covering::covering_margins(items, width, is_kept, smallest)
    })
}

#[pyfunction]
pub fn grow_boxes<'py>(
    py: Python<'py>,
    boxes: Array<f64>,
    margins: Array<f64>,
) -> PyResult<Floats<'py>> {
    let (boxes, margins): (&[Rectangle], _) = (records(flat(&boxes)?)?, flat(&margins)?);
    check_fit(margins.len() == boxes.len())?;
    filled_with_records(py, boxes.len(), |grown: &mut [Rectangle]| {
        for ((grown, rectangle), &margin) in grown.iter_mut().zip(boxes).zip(margins) {
            *grown = rectangle.grown(margin);
        }
        Ok(())
    })
}
