//! Reading 64 elements at a time into a word of bits, and counting those bits.
//!
//! Each loop is written once. `fearless_simd::dispatch!` builds a copy of its body for each
//! instruction set, but only of what is inlined into it. That is why the functions and closures
//! that run under it, throughout the crate, are marked `#[inline(always)]`.

mod bits;
mod loops;
mod prefetch;

pub use bits::{Bits, BitsWriter, take_lowest};
pub use fearless_simd::Level as InstructionSet;
pub use loops::{Mask, check_no_nan, compare, mark_inside, read_mask, read_nonzero};
pub use prefetch::prefetch;

/// The bits in a word, and so the elements that each turn of a loop reads.
pub const WORD: usize = u64::BITS as usize;
