//! Comparing the numbers of any format with a cut, exactly, by their raw bits.
//!
//! Rounding λ to the data's format would move it past some values. Instead, the format's last
//! value at or below the cut is found once, and every element is compared with that value.
//! Within one format, a value's *ordinal* is its place in ascending order, with 0 for zero.

use bytemuck::Pod;
use fearless_simd::{Simd, SimdInt, SimdIntElement, i8x64, i16x16, i32x16, i64x8};
use half::f16;

use super::{Cut, cut_of, value_of};

/// A test of raw bits, `(bits ^ xor > threshold) != invert`. Every format's "greater than" has
/// this form, so one integer loop serves them all, float16 included.
#[derive(Debug, Clone, Copy)]
pub struct Comparison {
    pub xor: i64,
    pub threshold: i64,
    pub invert: bool,
}

impl Comparison {
    /// Holds for the values whose cut is above `cut`; with `negate`, whose negative's cut is.
    pub fn above<T: Number>(cut: Cut, negate: bool) -> Self {
        if !negate {
            return T::above_ordinal(T::last_ordinal_up_to(cut));
        }
        // Among integers, −c > cut is the opposite of c > −cut − 1, and that is `!cut`.
        let opposite = T::above_ordinal(T::last_ordinal_up_to(!cut));
        Self {
            invert: !opposite.invert,
            ..opposite
        }
    }
}

pub trait Number: Pod + Send + Sync + PartialOrd {
    /// The signed integer of the same width.
    type Lane: Pod + SimdIntElement;
    type Vector<S: Simd>: SimdInt<S, Element = Self::Lane>;

    /// The bits of the largest value, which for a float is infinity.
    const LARGEST_BITS: i64;
    /// The bits that hold a float's magnitude. Only a NaN's magnitude exceeds that of infinity.
    const MAGNITUDE_BITS: i64;

    fn lane(bits: i64) -> Self::Lane;

    /// The same value, exactly.
    fn widen(self) -> f64;

    /// The ordinal of one of the two values around `value`.
    fn ordinal_near(value: f64) -> i64;

    fn at_ordinal(ordinal: i64) -> f64 {
        let magnitude = bytemuck::cast::<_, Self>(Self::lane(ordinal.abs())).widen();
        if ordinal < 0 { -magnitude } else { magnitude }
    }

    /// The ordinal of the last value at or below `cut`, or one less than the lowest if none is.
    fn last_ordinal_up_to(cut: Cut) -> i64 {
        let infinity = cut_of(f64::INFINITY);
        let near = Self::ordinal_near(value_of(cut.clamp(-infinity, infinity)));
        let was_rounded_up = cut_of(Self::at_ordinal(near)) > cut;
        near - i64::from(was_rounded_up)
    }

    /// Holds for the values whose ordinal is above this one.
    fn above_ordinal(ordinal: i64) -> Comparison {
        // Below zero, a larger value has a smaller magnitude. Flipping the magnitude's bits
        // restores the order, and turns the ordinal −k into the integer −k − 1.
        let (xor, threshold) = match ordinal {
            0.. => (0, ordinal),
            _ => (Self::MAGNITUDE_BITS, ordinal - 1),
        };
        Comparison {
            xor,
            threshold,
            invert: false,
        }
    }
}

macro_rules! float_format {
    ($float:ty, $lane:ty, $vector:ident, $narrow:expr) => {
        impl Number for $float {
            type Lane = $lane;
            type Vector<S: Simd> = $vector<S>;
            const LARGEST_BITS: i64 = <$float>::INFINITY.to_bits() as i64;
            const MAGNITUDE_BITS: i64 = <$lane>::MAX as i64;

            #[inline(always)]
            fn lane(bits: i64) -> $lane {
                bits as $lane
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }

            fn ordinal_near(value: f64) -> i64 {
                let magnitude = $narrow(value.abs()).to_bits() as i64;
                if value < 0.0 { -magnitude } else { magnitude }
            }
        }
    };
}

// Float16 takes 16 lanes, as the bit mask of 32 needs an instruction that is slow on AMD's Zen 2.
float_format!(f16, i16, i16x16, f16::from_f64);
float_format!(f32, i32, i32x16, |value| value as f32);
float_format!(f64, i64, i64x8, f64::from);

impl Number for u8 {
    type Lane = i8;
    type Vector<S: Simd> = i8x64<S>;
    const LARGEST_BITS: i64 = u8::MAX as i64;
    /// No byte is a NaN.
    const MAGNITUDE_BITS: i64 = 0;

    #[inline(always)]
    fn lane(bits: i64) -> i8 {
        bits as i8
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }

    fn ordinal_near(value: f64) -> i64 {
        (value as u8).into()
    }

    fn above_ordinal(ordinal: i64) -> Comparison {
        /// Flipping this bit subtracts 128, so that a signed comparison orders unsigned bytes.
        const SIGN_BIT: i64 = 128;
        // "Above −1" does not fit a byte, but it is the same as "not above 255".
        let (ordinal, invert) = match ordinal {
            0.. => (ordinal, false),
            _ => (Self::LARGEST_BITS, true),
        };
        Comparison {
            xor: SIGN_BIT,
            threshold: ordinal - SIGN_BIT,
            invert,
        }
    }
}
