//! The lowest or the highest of the elements of each row that a mask marks.

use super::Table;
use super::reduce::{largest, smallest};
use crate::error::Result;

/// A row with no marked element gets ∞ as its lowest, and −∞ as its highest.
pub fn extremes(table: Table, mask: &[u8], highest: bool, extremes: &mut [f64]) -> Result<()> {
    let neutral = if highest { -1.0 } else { 1.0 } * f64::INFINITY;
    table.fill_by_rows(
        extremes,
        1,
        #[inline(always)]
        |first_row, values, extremes, marked: &mut Vec<f64>| {
            let pairs = values.iter().zip(&mask[first_row * table.width..]);
            marked.clear();
            marked.extend(pairs.map(|(&value, &byte)| if byte != 0 { value } else { neutral }));
            for (extreme, row) in extremes.iter_mut().zip(marked.chunks(table.width)) {
                *extreme = if highest { largest(row) } else { smallest(row) };
            }
            Ok(())
        },
    )
}
