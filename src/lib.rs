//! Numbers in, numbers out. Only `bindings` knows Python.

#[cfg(feature = "python")]
mod bindings;
pub mod bounds;
pub mod error;
pub mod tails;
pub mod tally;
