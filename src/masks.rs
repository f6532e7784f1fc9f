//! Counting and finding the true elements of masks. Any byte but zero is true.

use std::convert::Infallible;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, dispatch};

use crate::pool::{CHUNK_ELEMENTS, fill_rows, map_batches};
use crate::simd::{Bits, InstructionSet, read_nonzero};

/// Counts each row of a mask.
pub fn count_true(instructions: InstructionSet, mask: &[u8], counts: &mut [i64]) {
    let width = mask.len() / counts.len().max(1);
    let Ok(()) = fill_rows::<_, Infallible>(counts, 1, width, |rows, counts| {
        let mask = &mask[rows.start * width..rows.end * width];
        dispatch!(instructions, simd => {
            let is_true = bits_of(simd, mask);
            let mut counter = RowCounter::of(&is_true);
            for count in counts {
                *count = counter.next_row(width);
            }
        });
        Ok(())
    });
}

/// The true elements in one row of two masks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Overlap {
    pub in_first: i64,
    pub in_second: i64,
    pub in_both: i64,
}

/// Counts each row of two masks of the same shape.
pub fn overlap(instructions: InstructionSet, first: &[u8], second: &[u8], counts: &mut [Overlap]) {
    let width = first.len() / counts.len().max(1);
    let Ok(()) = fill_rows::<_, Infallible>(counts, 1, width, |rows, counts| {
        let elements = rows.start * width..rows.end * width;
        let (first, second) = (&first[elements.clone()], &second[elements]);
        dispatch!(instructions, simd => {
            let (first, second) = (bits_of(simd, first), bits_of(simd, second));
            let both = first.and(&second);
            let (mut first, mut second) = (RowCounter::of(&first), RowCounter::of(&second));
            let mut both = RowCounter::of(&both);
            for count in counts {
                *count = Overlap {
                    in_first: first.next_row(width),
                    in_second: second.next_row(width),
                    in_both: both.next_row(width),
                };
            }
        });
        Ok(())
    });
}

/// The positions of the true elements, in ascending order.
pub fn true_places(instructions: InstructionSet, mask: &[u8]) -> Vec<i64> {
    let starts: Vec<_> = (0..mask.len()).step_by(CHUNK_ELEMENTS).collect();
    let mut batches = map_batches(&starts, mask.len(), |starts| {
        let (mut places, mut in_chunk) = (Vec::new(), Vec::new());
        for &start in starts {
            let chunk = &mask[start..mask.len().min(start + CHUNK_ELEMENTS)];
            dispatch!(instructions, simd => bits_of(simd, chunk).find_ones(&mut in_chunk));
            places.extend(in_chunk.iter().map(|position| (start + position) as i64));
        }
        places
    });
    match batches.len() {
        1 => batches.remove(0),
        _ => batches.concat(),
    }
}

#[inline(always)]
fn bits_of<S: Simd>(simd: S, mask: &[u8]) -> Bits {
    let mut is_true = Bits::default();
    let mut writer = is_true.writer(mask.len());
    read_nonzero(
        simd,
        mask,
        #[inline(always)]
        |bits| writer.push(bits),
    );
    is_true
}

/// Counts the ones of one row after another.
struct RowCounter<'a> {
    bits: &'a Bits,
    position: usize,
    ones_before: usize,
}

impl<'a> RowCounter<'a> {
    #[inline(always)]
    fn of(bits: &'a Bits) -> Self {
        Self {
            bits,
            position: 0,
            ones_before: 0,
        }
    }

    #[inline(always)]
    fn next_row(&mut self, width: usize) -> i64 {
        let before = self.ones_before;
        self.position += width;
        self.ones_before = self.bits.ones_before(self.position);
        (self.ones_before - before) as i64
    }
}
