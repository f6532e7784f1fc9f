//! The SIMD loops. Each turns 64 elements into a word of bits, and checks them as it reads.

use fearless_simd::prelude::*;
use fearless_simd::{i64x8, u8x64};

use super::{Bits, WORD, prefetch};
use crate::error::{Checked, Faulty};
use crate::numbers::{Comparison, Cut, CutRange, Number};

/// The bytes to read ahead. These loops keep a core so busy that its own prefetcher falls behind.
const READ_AHEAD: usize = 2048;

/// Bytes that stand for true and false, and which of the two to count.
#[derive(Debug, Clone, Copy)]
pub struct Mask<'a> {
    pub bytes: &'a [u8],
    /// The one byte that may stand for true. With `None`, all but zero do.
    pub true_byte: Option<u8>,
    /// Whether the true elements are counted, or the false ones.
    pub counts_true: bool,
}

/// Calls `visit` on each 64 elements, with a word that marks those that are real. The last
/// elements are padded with zeros, which pass every check.
#[inline(always)]
fn for_each_word<T: bytemuck::Pod>(elements: &[T], mut visit: impl FnMut(&[T; WORD], u64)) {
    let (words, rest) = elements.as_chunks::<WORD>();
    for word in words {
        prefetch(word.as_ptr().wrapping_byte_add(READ_AHEAD), WORD);
        visit(word, u64::MAX);
    }
    if !rest.is_empty() {
        let mut padded = [T::zeroed(); WORD];
        padded[..rest.len()].copy_from_slice(rest);
        visit(&padded, (1 << rest.len()) - 1);
    }
}

/// A word of ones if `condition` holds, and else of zeros.
#[inline(always)]
fn ones_if(condition: bool) -> u64 {
    u64::from(condition).wrapping_neg()
}

/// Hands `emit` one word for each comparison, for every 64 values. A NaN is a fault.
#[inline(always)]
pub fn compare<S: Simd, T: Number, const N: usize>(
    simd: S,
    values: &[T],
    comparisons: [Comparison; N],
    mut emit: impl FnMut([u64; N]),
) -> Checked {
    let lanes = T::Vector::<S>::LEN;
    let magnitude_bits = T::Vector::<S>::splat(simd, T::lane(T::MAGNITUDE_BITS));
    let infinity = T::Vector::<S>::splat(simd, T::lane(T::LARGEST_BITS & T::MAGNITUDE_BITS));
    let mut largest_magnitude = T::Vector::<S>::splat(simd, T::lane(0));
    for_each_word(
        bytemuck::cast_slice::<T, T::Lane>(values),
        #[inline(always)]
        |elements, real| {
            let mut words = [0; N];
            for index in 0..WORD / lanes {
                let bits = T::Vector::<S>::from_slice(simd, &elements[index * lanes..][..lanes]);
                largest_magnitude = largest_magnitude.max(bits & magnitude_bits);
                for (word, comparison) in words.iter_mut().zip(&comparisons) {
                    let xor = T::Vector::<S>::splat(simd, T::lane(comparison.xor));
                    let threshold = T::Vector::<S>::splat(simd, T::lane(comparison.threshold));
                    *word |= (bits ^ xor).simd_gt(threshold).to_bitmask() << (index * lanes);
                }
            }
            for (word, comparison) in words.iter_mut().zip(&comparisons) {
                *word = (*word ^ ones_if(comparison.invert)) & real;
            }
            emit(words);
        },
    );
    let has_nan = largest_magnitude.simd_gt(infinity).any_true();
    if has_nan { Err(Faulty) } else { Ok(()) }
}

#[inline(always)]
pub fn check_no_nan<S: Simd, T: Number>(simd: S, values: &[T]) -> Checked {
    compare(simd, values, [], |[]| {})
}

/// Hands `emit` the bits of the elements that the mask counts. A stray byte is a fault.
#[inline(always)]
pub fn read_mask<S: Simd>(simd: S, mask: Mask, mut emit: impl FnMut(u64)) -> Checked {
    let false_byte = u8x64::splat(simd, 0);
    let true_byte = u8x64::splat(simd, mask.true_byte.unwrap_or(0));
    let invert = ones_if(mask.counts_true);
    let mut recognised = u64::MAX;
    for_each_word(
        mask.bytes,
        #[inline(always)]
        |bytes, real| {
            let bytes = u8x64::from_slice(simd, bytes);
            let is_false = bytes.simd_eq(false_byte).to_bitmask();
            if mask.true_byte.is_some() {
                recognised &= is_false | bytes.simd_eq(true_byte).to_bitmask();
            }
            emit((is_false ^ invert) & real);
        },
    );
    let has_stray = recognised != u64::MAX;
    if has_stray { Err(Faulty) } else { Ok(()) }
}

/// Hands `emit` the bits of the bytes that are not zero.
#[inline(always)]
pub fn read_nonzero<S: Simd>(simd: S, bytes: &[u8], mut emit: impl FnMut(u64)) {
    let zero = u8x64::splat(simd, 0);
    for_each_word(
        bytes,
        #[inline(always)]
        |bytes, _| emit(!u8x64::from_slice(simd, bytes).simd_eq(zero).to_bitmask()),
    );
}

/// Sets `inside` to mark the cuts in `(range.lo, range.hi]`.
#[inline(always)]
pub fn mark_inside<S: Simd>(simd: S, cuts: &[Cut], range: CutRange, inside: &mut Bits) {
    let lanes = i64x8::<S>::LEN;
    let mut writer = inside.writer(cuts.len());
    for_each_word(
        cuts,
        #[inline(always)]
        |cuts, real| {
            let mut word = 0;
            for (index, cuts) in cuts.chunks_exact(lanes).enumerate() {
                let cuts = i64x8::from_slice(simd, cuts);
                let is_inside = cuts.simd_gt(range.lo) & !cuts.simd_gt(range.hi);
                word |= is_inside.to_bitmask() << (index * lanes);
            }
            writer.push(word & real);
        },
    );
}
