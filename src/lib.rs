//! The core of riskbound: numbers in, numbers out. Only `bindings` knows Python.
//!
//! Start with [`scan`], which finds λ̂ and defines the terms that the whole crate uses.

#[cfg(feature = "python")]
mod bindings;
pub mod bounds;
pub mod boxes;
pub mod confidence;
pub mod error;
pub mod features;
pub mod ids;
pub mod kernels;
pub mod ladder;
pub mod masks;
pub mod monitor;
pub mod numbers;
pub mod pool;
mod rounding;
pub mod scan;
pub mod sets;
pub mod simd;
pub mod sweep;
pub mod tails;
pub mod tally;
pub mod transpose;
pub mod units;
