//! Object detection: which predicted box finds which true object.
//!
//! An image is a row of *items*. Each is a predicted box, a true object or a crowd region.

pub mod covering;
pub mod matching;
mod rectangle;

use bytemuck::{Pod, Zeroable};

pub use rectangle::Rectangle;

/// An item takes about as long as reading so many elements, which decides when threads are woken.
const ITEM_COST: usize = 64;

/// One item, laid out as `riskbound.kernels.BOX_ITEM` is.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Item {
    pub rectangle: Rectangle,
    pub score: f64,
    pub class: i64,
    // These are bytes, as NumPy's booleans may hold any value.
    is_box: u8,
    is_object: u8,
    is_crowd: u8,
    padding: [u8; 5],
}

impl Item {
    fn is_box(&self) -> bool {
        self.is_box != 0
    }

    fn is_object(&self) -> bool {
        self.is_object != 0
    }

    fn is_crowd(&self) -> bool {
        self.is_crowd != 0
    }
}
