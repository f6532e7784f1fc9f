//! Running a kernel over the rows of a table, on all threads and in any number format.

use std::ops::Range;

use fearless_simd::dispatch;
use half::slice::HalfFloatSliceExt;

use crate::error::Result;
use crate::numbers::{Number, Values};
use crate::pool::fill_rows;
use crate::simd::InstructionSet;
use crate::with_values;

/// The elements that are widened at a time: 8 KB, which stay in a core's first cache.
const WIDENED_AT_A_TIME: usize = 1024;

/// A row of `width` numbers for each prediction.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub values: Values<'a>,
    pub width: usize,
}

impl Table<'_> {
    pub fn rows(self) -> usize {
        self.values.count() / self.width.max(1)
    }

    /// Copies `rows` as `f64`, which is exact, so that each kernel is written for one type.
    #[inline(always)]
    pub(super) fn widen(self, rows: Range<usize>, wide: &mut Vec<f64>) {
        let values = self
            .values
            .slice(rows.start * self.width..rows.end * self.width);
        wide.resize(values.count(), 0.0);
        match values {
            Values::F16(halves) => halves.convert_to_f64_slice(wide),
            _ => with_values!(values, values => {
                wide.iter_mut().zip(values).for_each(|(slot, &value)| *slot = value.widen());
            }),
        }
    }

    /// Fills `output`, which has `per_row` entries for each row. `work` gets a few rows at a time:
    /// the first one's number, their values, their entries, and scratch space.
    #[inline(always)]
    pub(super) fn fill_by_rows<T: Send, Scratch: Default>(
        self,
        output: &mut [T],
        per_row: usize,
        work: impl Fn(usize, &[f64], &mut [T], &mut Scratch) -> Result<()> + Sync,
    ) -> Result<()> {
        fill_rows(output, per_row, self.width, |rows, output| {
            let (mut wide, mut scratch) = (Vec::new(), Scratch::default());
            let at_a_time = (WIDENED_AT_A_TIME / self.width).max(1);
            let first_rows = rows.clone().step_by(at_a_time);
            dispatch!(InstructionSet::new(), _ => {
                for (first_row, entries) in first_rows.zip(output.chunks_mut(at_a_time * per_row)) {
                    self.widen(first_row..rows.end.min(first_row + at_a_time), &mut wide);
                    work(first_row, &wide, entries, &mut scratch)?;
                }
                Ok(())
            })
        })
    }

    /// Like [`Self::fill_by_rows`], with one row at a time.
    #[inline(always)]
    pub(super) fn fill_each_row<T: Send, Scratch: Default>(
        self,
        output: &mut [T],
        per_row: usize,
        work: impl Fn(usize, &[f64], &mut [T], &mut Scratch) -> Result<()> + Sync,
    ) -> Result<()> {
        self.fill_by_rows(
            output,
            per_row,
            #[inline(always)]
            |first_row, values, output, scratch| {
                let rows = values.chunks(self.width).zip(output.chunks_mut(per_row));
                for (index, (values, entries)) in rows.enumerate() {
                    work(first_row + index, values, entries, scratch)?;
                }
                Ok(())
            },
        )
    }
}
