//! Making and counting sets, with the scan's kernels.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64};

use super::bits::Bits;
use super::kernel::{beyond, compare, read_mask};
use super::number::{Number, key};
use super::steps::Mask;
use crate::error::{Checked, Error, Fault, Faulty, Result};
use crate::pool::{TASK, fill_rows, share};

/// Writes 1 where a level is at most `lam`, exactly. With `negate`, the values are minus the levels.
pub fn members<T: Number>(
    level: Level,
    values: &[T],
    negate: bool,
    lam: f64,
    sets: &mut [u8],
) -> Result<()> {
    let outside = [beyond::<T>(key(lam), negate)];
    fill_rows(sets, 1, 1, |range, sets| {
        dispatch!(level, simd => {
            let (zero, one) = (u8x64::splat(simd, 0), u8x64::splat(simd, 1));
            let mut slots = sets.chunks_mut(64);
            compare(simd, &values[range], outside, #[inline(always)] |[bits]| {
                let bytes = mask8x64::from_bitmask(simd, bits).select(zero, one);
                match slots.next() {
                    Some(slot) if slot.len() == 64 => bytes.store_slice(slot),
                    Some(slot) => slot.copy_from_slice(&bytes.as_slice()[..slot.len()]),
                    None => {}
                }
            })
        })
    })
    .map_err(|faulty| faulty.located(nan_position(values).map(|element| Fault::Nan.at(element))))
}

pub fn first_nan<T: Number>(level: Level, values: &[T]) -> Option<usize> {
    let mut tasks: Vec<_> = values.chunks(TASK).collect();
    let check = |values: &&[T]| dispatch!(level, simd => compare(simd, values, [], |_| {}));
    let checks = share(&mut tasks, values.len(), |tasks| {
        tasks.iter().try_for_each(check)
    });
    match checks.into_iter().collect() {
        Ok(()) => None,
        Err(Faulty) => nan_position(values),
    }
}

#[cold]
fn nan_position<T: Number>(values: &[T]) -> Option<usize> {
    values.iter().position(|value| value.to_f64().is_nan())
}

/// Whether every byte is 0 or `true_byte`.
pub fn is_mask(level: Level, bytes: &[u8], true_byte: u8) -> bool {
    let mask = Mask {
        bytes,
        true_byte: Some(true_byte),
        counts_true: true,
    };
    dispatch!(level, simd => read_mask(simd, mask, |_| {})).is_ok()
}

/// Takes one column from each row, and checks the whole row for NaN on the way.
pub fn pick<T: Number>(
    level: Level,
    values: &[T],
    columns: &[i64],
    picked: &mut [T],
) -> Result<()> {
    let width = values.len() / columns.len().max(1);
    fill_rows(picked, 1, width, |rows, picked| {
        let values = &values[rows.start * width..rows.end * width];
        dispatch!(level, simd => compare(simd, values, [], |_| {}))?;
        for (row, (slot, &column)) in picked.iter_mut().zip(&columns[rows]).enumerate() {
            if column as usize >= width {
                return Err(Faulty);
            }
            *slot = values[row * width + column as usize];
        }
        Ok(())
    })
    .map_err(|faulty| faulty.located(first_fault_in_picking(values, columns, width)))
}

#[cold]
fn first_fault_in_picking<T: Number>(values: &[T], columns: &[i64], width: usize) -> Option<Error> {
    let bad_row = columns.iter().position(|&column| column as usize >= width);
    let elements_so_far = bad_row.map_or(values.len(), |row| (row + 1) * width);
    match nan_position(&values[..elements_so_far]) {
        Some(element) => Some(Fault::Nan.at(element)),
        None => bad_row.map(|row| Fault::BadIndex.at(row)),
    }
}

/// For each row of two masks: its true elements in the first, in the second, and in both.
pub fn overlap(level: Level, first: &[u8], second: &[u8], counts: &mut [[i64; 3]]) -> Result<()> {
    let width = first.len() / counts.len().max(1);
    let counted: Checked = fill_rows(counts, 1, width, |rows, counts| {
        let mask = |bytes| Mask {
            bytes,
            true_byte: None,
            counts_true: true,
        };
        let elements = rows.start * width..rows.end * width;
        let length = elements.len();
        let [mut in_first, mut in_second, mut in_both]: [Bits; 3] = Default::default();
        dispatch!(level, simd => {
            let mut writer = in_first.writer(length);
            read_mask(simd, mask(&first[elements.clone()]), #[inline(always)] |bits| writer.push(bits))?;
            let (mut writer, mut both, mut index) = (in_second.writer(length), in_both.writer(length), 0);
            read_mask(simd, mask(&second[elements]), #[inline(always)] |bits| {
                writer.push(bits);
                both.push(bits & in_first.word(index));
                index += 1;
            })?;
            let mut before = [0; 3];
            for (row, counts) in counts.iter_mut().enumerate() {
                for (which, bits) in [&in_first, &in_second, &in_both].into_iter().enumerate() {
                    let rank = bits.rank((row + 1) * width) as i64;
                    counts[which] = rank - std::mem::replace(&mut before[which], rank);
                }
            }
            Ok(())
        })
    });
    counted.map_err(|faulty| faulty.located(None))
}
