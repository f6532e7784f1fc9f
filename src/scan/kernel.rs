//! The SIMD loops. Each turns 64 elements into a word of bits, and checks them as it reads.
//! They are written once; `fearless_simd` builds a copy for each instruction set.

use fearless_simd::prelude::*;
use fearless_simd::{i64x8, u8x64};

use super::bits::Bits;
use super::number::{Comparison, Key, Number};
use super::steps::Mask;
use crate::error::{Checked, Faulty};
use crate::prefetch::prefetch;

/// The bytes to read ahead. Decoding keeps a core so busy that its own prefetcher falls behind.
const AHEAD: usize = 2048;

/// Calls `visit` on each 64 elements. The last are padded with zeros, and come with the bits
/// of those that are real.
#[inline(always)]
fn for_each_word<T: bytemuck::Pod>(elements: &[T], mut visit: impl FnMut(&[T; 64], u64)) {
    let (words, rest) = elements.as_chunks::<64>();
    for word in words {
        prefetch(word.as_ptr().wrapping_byte_add(AHEAD), 64);
        visit(word, u64::MAX);
    }
    if !rest.is_empty() {
        let mut padded = [T::zeroed(); 64];
        padded[..rest.len()].copy_from_slice(rest);
        visit(&padded, (1 << rest.len()) - 1);
    }
}

/// The test `key > cut`, where an element's key is its value's, or the negative if `flip`.
pub fn beyond<T: Number>(cut: Key, flip: bool) -> Comparison {
    let mut comparison = T::above(T::floor(if flip { !cut } else { cut }));
    comparison.invert ^= flip;
    comparison
}

/// Hands `emit` one word for each comparison, for every 64 values. A NaN is an error.
#[inline(always)]
pub fn compare<S: Simd, T: Number, const N: usize>(
    simd: S,
    values: &[T],
    comparisons: [Comparison; N],
    mut emit: impl FnMut([u64; N]),
) -> Checked {
    let lanes = T::Vector::<S>::LEN;
    let mut largest = T::Vector::<S>::splat(simd, T::lane(0));
    let magnitude = T::Vector::<S>::splat(simd, T::lane(T::MAGNITUDE));
    let infinity = T::Vector::<S>::splat(simd, T::lane(T::HIGHEST & T::MAGNITUDE));
    for_each_word(
        bytemuck::cast_slice::<T, T::Lane>(values),
        #[inline(always)]
        |elements, real| {
            let mut words = [0; N];
            for index in 0..64 / lanes {
                let bits = T::Vector::<S>::from_slice(simd, &elements[index * lanes..][..lanes]);
                largest = largest.max(bits & magnitude);
                for (word, test) in words.iter_mut().zip(&comparisons) {
                    let xor = T::Vector::<S>::splat(simd, T::lane(test.xor));
                    let bound = T::Vector::<S>::splat(simd, T::lane(test.bound));
                    *word |= (bits ^ xor).simd_gt(bound).to_bitmask() << (index * lanes);
                }
            }
            for (word, test) in words.iter_mut().zip(&comparisons) {
                *word = (*word ^ u64::from(test.invert).wrapping_neg()) & real;
            }
            emit(words);
        },
    );
    if largest.simd_gt(infinity).any_true() {
        Err(Faulty)
    } else {
        Ok(())
    }
}

/// Hands `emit` the bits of the elements that the mask counts. A stray byte is an error.
#[inline(always)]
pub fn read_mask<S: Simd>(simd: S, mask: Mask, mut emit: impl FnMut(u64)) -> Checked {
    let zero = u8x64::splat(simd, 0);
    let truth = u8x64::splat(simd, mask.true_byte.unwrap_or(0));
    let invert = u64::from(mask.counts_true).wrapping_neg();
    let mut known = u64::MAX;
    for_each_word(
        mask.bytes,
        #[inline(always)]
        |bytes, real| {
            let bytes = u8x64::from_slice(simd, bytes);
            let zeros = bytes.simd_eq(zero).to_bitmask();
            if mask.true_byte.is_some() {
                known &= zeros | bytes.simd_eq(truth).to_bitmask();
            }
            emit((zeros ^ invert) & real);
        },
    );
    if known == u64::MAX {
        Ok(())
    } else {
        Err(Faulty)
    }
}

/// Marks the keys in `(lo, hi]`.
#[inline(always)]
pub fn keys_within<S: Simd>(simd: S, keys: &[Key], lo: Key, hi: Key, marks: &mut Bits) {
    let mut writer = marks.writer(keys.len());
    for_each_word(
        keys,
        #[inline(always)]
        |keys, real| {
            let mut word = 0;
            for (index, keys) in keys.chunks_exact(8).enumerate() {
                let keys = i64x8::from_slice(simd, keys);
                word |= (keys.simd_gt(lo) & !keys.simd_gt(hi)).to_bitmask() << (8 * index);
            }
            writer.push(word & real);
        },
    );
}
