//! Row-by-row work of the built-in families and losses that NumPy cannot do in one pass.

pub mod bins;
pub mod intervals;
pub mod masked;
mod probabilities;
pub mod ranks;
mod reduce;
mod table;
pub mod tree;

pub use probabilities::SUM_TOLERANCE;
pub use table::Table;
