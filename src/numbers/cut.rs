//! Cuts: the integers that number the floats.

use borsh::{BorshDeserialize, BorshSerialize};

/// A float's place among all `f64`. Neighbouring floats differ by one, and both zeros are 0.
///
/// So "just below this level" is `cut - 1`, and comparing cuts involves no rounding.
pub type Cut = i64;

#[inline(always)]
pub fn cut_of(value: f64) -> Cut {
    let magnitude = value.abs().to_bits() as Cut;
    if value < 0.0 { -magnitude } else { magnitude }
}

pub fn value_of(cut: Cut) -> f64 {
    let magnitude = f64::from_bits(cut.unsigned_abs());
    if cut < 0 { -magnitude } else { magnitude }
}

/// The cuts from `lo` to `hi`, both included. The steps that decide the losses at these cuts are
/// those in `(lo, hi]`, and they are said to be *inside* the range.
#[derive(Debug, Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct CutRange {
    pub lo: Cut,
    pub hi: Cut,
}

impl CutRange {
    pub const fn new(lo: Cut, hi: Cut) -> Self {
        Self { lo, hi }
    }

    /// The narrowest range that has the steps at `cut` inside.
    pub const fn around(cut: Cut) -> Self {
        Self::new(cut - 1, cut)
    }
}
