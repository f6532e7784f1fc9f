//! The number formats that the core reads in place, and their common order.

mod cut;
mod format;
mod values;

pub use cut::{Cut, CutRange, cut_of, value_of};
pub use format::{Comparison, Number};
pub use values::Values;
