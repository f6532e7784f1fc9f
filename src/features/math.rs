//! A logarithm and an exponential that vectorise, and give the same bits on every machine.
//!
//! They are right to about five digits, which is plenty for a feature.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
/// Adding this to a float of moderate size rounds it, and leaves the integer in its low bits.
const ROUNDER: f32 = 1.5 * (1 << MANTISSA_BITS) as f32;
/// Below this, `exp` would leave the ordinary floats, which is slow.
const LOWEST_EXPONENT: f32 = -80.0;

/// No value here is NaN, so this can be quicker than `f32::max`.
#[inline(always)]
pub fn higher(first: f32, second: f32) -> f32 {
    if first > second { first } else { second }
}

#[inline(always)]
pub fn within(value: f32, low: f32, high: f32) -> f32 {
    let raised = higher(value, low);
    if raised < high { raised } else { high }
}

/// For an ordinary positive float.
#[inline(always)]
pub fn ln(value: f32) -> f32 {
    // The value is a power of two times a number near 1, on which the series of atanh is quick.
    let bits = value.to_bits() as i32;
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_BITS;
    let near_one = f32::from_bits((bits - (exponent << MANTISSA_BITS)) as u32);
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let square = ratio * ratio;
    exponent as f32 * LN_2 + ratio * (2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0)))
}

/// For a value of at most 80.
#[inline(always)]
pub fn exp(value: f32) -> f32 {
    let value = higher(value, LOWEST_EXPONENT);
    let rounded = value * LOG2_E + ROUNDER;
    let rest = value - (rounded - ROUNDER) * LN_2;
    let terms = [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let series = terms
        .iter()
        .fold(1.0 / 120.0, |sum, term| sum * rest + term);
    let power = rounded.to_bits() << MANTISSA_BITS;
    f32::from_bits(series.to_bits().wrapping_add(power))
}

/// The elements that a loop works on side by side.
pub const LANES: usize = 16;
pub type Lanes = [f32; LANES];

/// Combines the lanes in a fixed order.
#[inline(always)]
pub fn across(lanes: Lanes, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let eight: [f32; 8] = std::array::from_fn(|lane| combine(lanes[lane], lanes[lane + 8]));
    let four: [f32; 4] = std::array::from_fn(|lane| combine(eight[lane], eight[lane + 4]));
    combine(combine(four[0], four[2]), combine(four[1], four[3]))
}
