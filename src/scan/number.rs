//! The number formats that are read in place, and their common order.

use std::ops::Range;

use bytemuck::Pod;
use fearless_simd::{Simd, SimdInt, SimdIntElement, i8x64, i16x16, i32x16, i64x8};
use half::f16;

/// A float's place among all `f64`: neighbours differ by one, and both zeros are 0.
pub type Key = i64;

#[inline(always)]
pub fn key(value: f64) -> Key {
    let magnitude = value.abs().to_bits() as Key;
    if value < 0.0 { -magnitude } else { magnitude }
}

pub fn value(key: Key) -> f64 {
    let magnitude = f64::from_bits(key.unsigned_abs());
    if key < 0 { -magnitude } else { magnitude }
}

/// A comparison of raw bits, `(bits ^ xor > bound) != invert`. Every format's "greater than"
/// has this form, so one integer kernel serves them all, float16 included.
#[derive(Debug, Clone, Copy)]
pub struct Comparison {
    pub xor: i64,
    pub bound: i64,
    pub invert: bool,
}

pub trait Number: Pod + Send + Sync + PartialOrd {
    /// The signed integer of the same width.
    type Lane: Pod + SimdIntElement;
    type Vector<S: Simd>: SimdInt<S, Element = Self::Lane>;

    /// The format's values in ascending order are numbered from `LOWEST` to `HIGHEST`.
    const LOWEST: i64;
    const HIGHEST: i64;
    /// The bits that hold a float's magnitude, which exceeds `HIGHEST` only for a NaN.
    const MAGNITUDE: i64;

    fn lane(bits: i64) -> Self::Lane;
    fn to_f64(self) -> f64;
    /// The rank of one of the two values around `value`.
    fn rank_near(value: f64) -> i64;

    fn nth(rank: i64) -> f64 {
        let magnitude = bytemuck::cast::<_, Self>(Self::lane(rank.abs())).to_f64();
        if rank < 0 { -magnitude } else { magnitude }
    }

    /// The rank of the last value whose key is at most `limit`, or one less than the lowest.
    fn floor(limit: Key) -> i64 {
        let infinity = key(f64::INFINITY);
        let near = Self::rank_near(value(limit.clamp(-infinity, infinity)));
        near - i64::from(key(Self::nth(near)) > limit)
    }

    /// Holds for the values whose rank exceeds `rank`.
    fn above(rank: i64) -> Comparison {
        // Below zero, a larger value has smaller bits; flipping them restores the order.
        let (xor, bound) = match rank {
            0.. => (0, rank),
            _ => (Self::MAGNITUDE, rank - 1),
        };
        Comparison {
            xor,
            bound,
            invert: false,
        }
    }
}

macro_rules! float_format {
    ($float:ty, $lane:ty, $vector:ident, $narrow:expr) => {
        impl Number for $float {
            type Lane = $lane;
            type Vector<S: Simd> = $vector<S>;
            const LOWEST: i64 = -Self::HIGHEST;
            const HIGHEST: i64 = <$float>::INFINITY.to_bits() as i64;
            const MAGNITUDE: i64 = <$lane>::MAX as i64;

            #[inline(always)]
            fn lane(bits: i64) -> $lane {
                bits as $lane
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            fn rank_near(value: f64) -> i64 {
                let magnitude = $narrow(value.abs()).to_bits() as i64;
                if value < 0.0 { -magnitude } else { magnitude }
            }
        }
    };
}

// Not 32 lanes, whose bit mask takes an instruction that is very slow on AMD's Zen 2.
float_format!(f16, i16, i16x16, f16::from_f64);
float_format!(f32, i32, i32x16, |value| value as f32);
float_format!(f64, i64, i64x8, f64::from);

impl Number for u8 {
    type Lane = i8;
    type Vector<S: Simd> = i8x64<S>;
    const LOWEST: i64 = 0;
    const HIGHEST: i64 = 255;
    const MAGNITUDE: i64 = 0;

    #[inline(always)]
    fn lane(bits: i64) -> i8 {
        bits as i8
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.into()
    }

    fn rank_near(value: f64) -> i64 {
        (value as u8).into()
    }

    fn above(rank: i64) -> Comparison {
        // "Above −1" does not fit a byte, but it is "not above 255".
        Comparison {
            xor: 128,
            bound: rank.rem_euclid(256) - 128,
            invert: rank < 0,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Values<'a> {
    U8(&'a [u8]),
    F16(&'a [f16]),
    F32(&'a [f32]),
    F64(&'a [f64]),
}

/// Evaluates `$body` with `$slice` bound to the values in their own type.
#[macro_export]
macro_rules! with_values {
    ($values:expr, $slice:ident => $body:expr) => {
        match $values {
            $crate::scan::Values::U8($slice) => $body,
            $crate::scan::Values::F16($slice) => $body,
            $crate::scan::Values::F32($slice) => $body,
            $crate::scan::Values::F64($slice) => $body,
        }
    };
}

impl Values<'_> {
    pub fn count(self) -> usize {
        with_values!(self, slice => slice.len())
    }

    /// The bytes of the float type in which these values are levels.
    pub fn precision(self) -> usize {
        match self {
            Self::F16(_) => 2,
            Self::U8(_) | Self::F32(_) => 4,
            Self::F64(_) => 8,
        }
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        with_values!(self, slice => Values::from(&slice[range]))
    }
}

macro_rules! values_from {
    ($($variant:ident $number:ty),*) => {$(
        impl<'a> From<&'a [$number]> for Values<'a> {
            fn from(slice: &'a [$number]) -> Self {
                Self::$variant(slice)
            }
        }
    )*};
}

values_from!(U8 u8, F16 f16, F32 f32, F64 f64);
