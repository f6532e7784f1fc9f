//! Finding the first fault in blocks that a fast loop has refused.

use super::block::Block;
use super::sizes::Sizes;
use crate::error::{Error, Fault};

/// The fault in the earliest row, and there at the earliest element. Positions count on from one
/// block to the next, as if the blocks were joined.
#[cold]
pub fn first_fault(blocks: &[Block]) -> Option<Error> {
    let (mut rows_before, mut elements_before) = (0, 0);
    for block in blocks {
        for row in 0..block.rows.count() {
            let elements = block.rows.elements_of(row);
            for element in elements.clone() {
                if let Some(fault) = fault_of_element(block, element) {
                    return Some(fault.at(elements_before + element));
                }
            }
            if let Sizes::Given(sizes) = block.sizes
                && sizes.check_total(row, elements).is_err()
            {
                return Some(Fault::BadTotal.at(rows_before + row));
            }
        }
        rows_before += block.rows.count();
        elements_before += block.values.count();
    }
    None
}

fn fault_of_element(block: &Block, element: usize) -> Option<Fault> {
    if block.values.get(element).is_nan() {
        return Some(Fault::Nan);
    }
    match block.sizes {
        Sizes::Equal { mask: None } => None,
        Sizes::Equal { mask: Some(mask) } => {
            let byte = mask.bytes[element];
            let is_stray = byte != 0 && mask.true_byte.is_some_and(|true_byte| byte != true_byte);
            is_stray.then_some(Fault::StrayByte)
        }
        Sizes::Given(sizes) => {
            let size = sizes.values.get(element);
            (size.is_nan() || size < 0.0).then_some(Fault::BadSize)
        }
    }
}
