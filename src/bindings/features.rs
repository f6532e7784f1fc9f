//! The features of a family that learns. Results are flat.

use numpy::PyArray1;
use pyo3::prelude::*;

use super::arrays::{Array, Numbers, check_fit, filled, flat};
use crate::features::{self, Column, Layout};
use crate::scan::Rows;
use crate::simd::InstructionSet;

#[derive(FromPyObject)]
pub struct Link {
    centre: f64,
    gain: f64,
    margin: Option<f32>,
}

/// Some columns of scores, and either the offsets of their rows or the sides of their images.
#[derive(FromPyObject)]
pub struct Scores<'py> {
    columns: Vec<Numbers<'py>>,
    links: Vec<Link>,
    offsets: Option<Array<'py, i64>>,
    sides: Vec<usize>,
}

impl Scores<'_> {
    fn borrowed(&self) -> PyResult<(Vec<Column<'_>>, Layout<'_>)> {
        check_fit(!self.columns.is_empty() && self.columns.len() == self.links.len())?;
        let count = self.columns[0].values()?.count();
        let mut columns = Vec::new();
        for (column, link) in self.columns.iter().zip(&self.links) {
            let values = column.values()?;
            check_fit(values.count() == count)?;
            let link = features::Link {
                centre: link.centre,
                gain: link.gain,
                margin: link.margin,
            };
            columns.push(Column { values, link });
        }
        let Some(offsets) = &self.offsets else {
            let pixels: usize = self.sides.iter().product();
            check_fit(pixels > 0 && count.is_multiple_of(pixels))?;
            return Ok((columns, Layout::Images(&self.sides)));
        };
        let offsets = flat(offsets)?;
        let rows = Rows::Ragged { offsets };
        check_fit(rows.cover(count))?;
        Ok((columns, Layout::Rows(rows)))
    }
}

#[pyfunction]
pub fn weigh_features<'py>(
    py: Python<'py>,
    scores: Scores,
    weights: Vec<f32>,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let (columns, layout) = scores.borrowed()?;
    check_fit(weights.len() == columns.len() * layout.features_of_a_column())?;
    filled(py, columns[0].values.count(), |sums| {
        features::weighted_sums(InstructionSet::new(), &columns, layout, &weights, sums);
        Ok(())
    })
}

#[pyfunction]
pub fn features_at<'py>(
    py: Python<'py>,
    scores: Scores,
    positions: Array<i64>,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let ((columns, layout), positions) = (scores.borrowed()?, flat(&positions)?);
    let is_inside = |&position: &i64| (position as usize) < columns[0].values.count();
    check_fit(positions.is_sorted() && positions.iter().all(is_inside))?;
    let features = columns.len() * layout.features_of_a_column();
    filled(py, features * positions.len(), |table| {
        features::features_at(InstructionSet::new(), &columns, layout, positions, table);
        Ok(())
    })
}
