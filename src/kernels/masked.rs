//! The lowest or the highest of the elements of each row that a mask marks.

use super::Table;
use super::reduce::{largest, select, smallest};
use crate::error::Result;

/// A row with no marked element gets ∞ as its lowest, and −∞ as its highest.
pub fn extremes(table: Table, mask: &[u8], highest: bool, extremes: &mut [f64]) -> Result<()> {
    let neutral = if highest { -1.0 } else { 1.0 } * f64::INFINITY;
    table.fill_by_rows(
        extremes,
        1,
        #[inline(always)]
        |first_row, values, extremes, marked: &mut Vec<f64>| {
            let mask = &mask[first_row * table.width..];
            marked.resize(values.len(), neutral);
            for ((slot, value), &byte) in marked.iter_mut().zip(values).zip(mask) {
                *slot = select(u64::from(byte != 0).wrapping_neg(), *value, neutral);
            }
            for (extreme, row) in extremes.iter_mut().zip(marked.chunks(table.width)) {
                *extreme = if highest { largest(row) } else { smallest(row) };
            }
            Ok(())
        },
    )
}
