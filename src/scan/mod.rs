//! The search for λ̂.
//!
//! Each example's loss is a staircase in λ ([`Steps`]). One pass ([`gather`]) keeps the steps
//! inside a window of λ and folds all others into one number per example; the [`Window`] is then
//! searched. Windows of different data merge, so threads, chunks and machines share this code.

mod bits;
mod compact;
mod faults;
mod gather;
mod guess;
mod kernel;
mod locate;
mod number;
mod part;
mod search;
pub mod sets;
mod stairs;
mod steps;
#[cfg(test)]
mod tests;
mod window;

pub use compact::{Compacted, compact};
pub use gather::{Request, gather};
pub use number::{Key, Number, Values, key, value};
pub use search::{Answer, Scope, Search};
pub use stairs::Stairs;
pub use steps::{Mask, Rows, Sizes, Steps};
pub use window::Window;
