//! A slice in any of the formats, for code that is not generic over them.

use std::ops::Range;

use half::f16;

use super::Number;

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
            $crate::numbers::Values::U8($slice) => $body,
            $crate::numbers::Values::F16($slice) => $body,
            $crate::numbers::Values::F32($slice) => $body,
            $crate::numbers::Values::F64($slice) => $body,
        }
    };
}

impl Values<'_> {
    pub fn count(self) -> usize {
        with_values!(self, slice => slice.len())
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> f64 {
        with_values!(self, slice => slice[index].widen())
    }

    pub fn slice(self, range: Range<usize>) -> Self {
        with_values!(self, slice => Values::from(&slice[range]))
    }

    /// The bytes of the float type in which these values are levels. Bytes become `f32`.
    pub fn precision(self) -> usize {
        match self {
            Self::F16(_) => size_of::<f16>(),
            Self::U8(_) | Self::F32(_) => size_of::<f32>(),
            Self::F64(_) => size_of::<f64>(),
        }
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
