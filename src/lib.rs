//! Numbers in, numbers out. Only `bindings` knows Python.

#[cfg(feature = "python")]
mod bindings;
pub mod bounds;
pub mod error;
pub mod monitor;
pub mod pool;
mod prefetch;
mod rounding;
pub mod scan;
pub mod tails;
pub mod tally;
pub mod tasks;
pub mod transpose;
