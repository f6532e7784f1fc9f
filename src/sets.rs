//! Making and checking sets, with the same comparisons that the scan makes.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, mask8x64, u8x64};

use crate::error::{Checked, Error, Fault, Faulty, Result};
use crate::numbers::{Comparison, Number, cut_of};
use crate::pool::{CHUNK_ELEMENTS, fill_rows, map_batches};
use crate::simd::{InstructionSet, Mask, WORD, check_no_nan, compare, read_mask};

/// Writes 1 where a level is at most `lam`, exactly. With `negate`, the values are minus the
/// levels.
pub fn members<T: Number>(
    instructions: InstructionSet,
    values: &[T],
    negate: bool,
    lam: f64,
    sets: &mut [u8],
) -> Result<()> {
    let is_outside = Comparison::above::<T>(cut_of(lam), negate);
    let filled = fill_rows(sets, 1, 1, |elements, sets| {
        let values = &values[elements];
        dispatch!(instructions, simd => write_members(simd, values, is_outside, sets))
    });
    filled.map_err(|faulty| faulty.located(nan_fault(values)))
}

#[inline(always)]
fn write_members<S: Simd, T: Number>(
    simd: S,
    values: &[T],
    is_outside: Comparison,
    sets: &mut [u8],
) -> Checked {
    let (zero, one) = (u8x64::splat(simd, 0), u8x64::splat(simd, 1));
    let mut slots = sets.chunks_mut(WORD);
    compare(
        simd,
        values,
        [is_outside],
        #[inline(always)]
        |[outside]| {
            let bytes = mask8x64::from_bitmask(simd, outside).select(zero, one);
            match slots.next() {
                Some(slot) if slot.len() == WORD => bytes.store_slice(slot),
                Some(slot) => slot.copy_from_slice(&bytes.as_slice()[..slot.len()]),
                None => {}
            }
        },
    )
}

pub fn first_nan<T: Number>(instructions: InstructionSet, values: &[T]) -> Option<usize> {
    let chunks: Vec<_> = values.chunks(CHUNK_ELEMENTS).collect();
    let check = |chunk: &&[T]| dispatch!(instructions, simd => check_no_nan(simd, chunk));
    let checks = map_batches(&chunks, values.len(), |batch| {
        batch.iter().try_for_each(check)
    });
    match checks.into_iter().collect() {
        Ok(()) => None,
        Err(Faulty) => nan_position(values),
    }
}

/// Whether no value is NaN or −∞, in one pass.
pub fn are_ordinary<T: Number>(instructions: InstructionSet, values: &[T]) -> bool {
    let is_minus_infinity = Comparison::above::<T>(cut_of(f64::MAX), true);
    let is_ordinary = |chunk: &&[T]| {
        let mut found = 0;
        let checked = dispatch!(instructions, simd => {
            compare(simd, chunk, [is_minus_infinity], |[word]| found |= word)
        });
        checked.is_ok() && found == 0
    };
    let chunks: Vec<_> = values.chunks(CHUNK_ELEMENTS).collect();
    let verdicts = map_batches(&chunks, values.len(), |batch| batch.iter().all(is_ordinary));
    verdicts.into_iter().all(|verdict| verdict)
}

#[cold]
fn nan_position<T: Number>(values: &[T]) -> Option<usize> {
    values.iter().position(|value| value.widen().is_nan())
}

fn nan_fault<T: Number>(values: &[T]) -> Option<Error> {
    nan_position(values).map(|element| Fault::Nan.at(element))
}

/// Whether every byte is 0 or `true_byte`.
pub fn is_mask(instructions: InstructionSet, bytes: &[u8], true_byte: u8) -> bool {
    let mask = Mask {
        bytes,
        true_byte: Some(true_byte),
        counts_true: true,
    };
    dispatch!(instructions, simd => read_mask(simd, mask, |_| {})).is_ok()
}

/// Takes one column from each row, and checks the whole row for NaN on the way.
pub fn pick<T: Number>(
    instructions: InstructionSet,
    values: &[T],
    columns: &[i64],
    picked: &mut [T],
) -> Result<()> {
    let width = values.len() / columns.len().max(1);
    let filled = fill_rows(picked, 1, width, |rows, picked| {
        let mut rest = &values[rows.start * width..rows.end * width];
        dispatch!(instructions, simd => check_no_nan(simd, rest))?;
        for (slot, &column) in picked.iter_mut().zip(&columns[rows]) {
            let row = rest.split_off(..width).unwrap_or_default();
            *slot = *row.get(column as usize).ok_or(Faulty)?;
        }
        Checked::Ok(())
    });
    filled.map_err(|faulty| faulty.located(first_fault_in_picking(values, columns, width)))
}

#[cold]
fn first_fault_in_picking<T: Number>(values: &[T], columns: &[i64], width: usize) -> Option<Error> {
    match columns.iter().position(|&column| column as usize >= width) {
        Some(row) => nan_fault(&values[..(row + 1) * width]).or(Some(Fault::BadIndex.at(row))),
        None => nan_fault(values),
    }
}
