//! Finding the first fault in blocks that a fast loop has refused.

use super::number::{Number, Values};
use super::steps::{Sizes, Steps};
use crate::error::{Error, Fault};
use crate::with_values;

/// The fault in the earliest row, and there at the earliest element. Positions count on from one
/// block to the next, as if the blocks were joined.
#[cold]
pub fn first_fault(blocks: &[Steps]) -> Option<Error> {
    let (mut rows_before, mut elements_before) = (0, 0);
    for block in blocks {
        for row in 0..block.rows.count() {
            for element in block.rows.elements(&(row..row + 1)) {
                if let Some(fault) = fault_of_element(block, element) {
                    return Some(fault.at(elements_before + element));
                }
            }
            if !block.total_is_in_range(row) {
                return Some(Fault::BadTotal.at(rows_before + row));
            }
        }
        rows_before += block.rows.count();
        elements_before += block.values.count();
    }
    None
}

fn fault_of_element(block: &Steps, element: usize) -> Option<Fault> {
    let number = |values: Values| with_values!(values, values => Number::to_f64(values[element]));
    if number(block.values).is_nan() {
        return Some(Fault::Nan);
    }
    match block.sizes {
        Sizes::Equal(None) => None,
        Sizes::Equal(Some(mask)) => {
            let byte = mask.bytes[element];
            let is_stray = byte != 0 && mask.true_byte.is_some_and(|true_byte| byte != true_byte);
            is_stray.then_some(Fault::StrayByte)
        }
        Sizes::Given { sizes, .. } => {
            let size = number(sizes);
            (size.is_nan() || size < 0.0).then_some(Fault::BadSize)
        }
    }
}
