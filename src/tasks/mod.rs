//! Row-by-row work of the built-in families and losses that NumPy cannot do in one pass.

pub mod bins;
pub mod intervals;
pub mod ranks;
pub mod tree;

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use half::slice::HalfFloatSliceExt;

use crate::error::{Fault, Result};
use crate::pool::fill_rows;
use crate::scan::{Number, Values};
use crate::with_values;

/// A table with one row of `width` classes for each prediction.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub values: Values<'a>,
    pub width: usize,
}

impl Table<'_> {
    pub fn rows(self) -> usize {
        self.values.count() / self.width.max(1)
    }

    /// Widens `rows` to `f64`, which is exact, so that each algorithm is written for one type.
    #[inline(always)]
    fn load(self, rows: Range<usize>, wide: &mut Vec<f64>) {
        let values = self
            .values
            .slice(rows.start * self.width..rows.end * self.width);
        wide.resize(values.count(), 0.0);
        match values {
            Values::F16(halves) => halves.convert_to_f64_slice(wide),
            _ => with_values!(values, values => {
                wide.iter_mut().zip(values).for_each(|(slot, &value)| *slot = Number::to_f64(value));
            }),
        }
    }

    /// Gives `work` a few rows at a time: the first one's number, their values, their `per_row`
    /// entries of `output` each, and scratch space.
    #[inline(always)]
    fn fill_batches<T: Send, Scratch: Default>(
        self,
        output: &mut [T],
        per_row: usize,
        work: impl Fn(usize, &[f64], &mut [T], &mut Scratch) -> Result<()> + Send + Sync,
    ) -> Result<()> {
        const AT_A_TIME: usize = 1024;
        fill_rows(output, per_row, self.width, |rows, output| {
            let (mut wide, mut scratch) = (Vec::new(), Scratch::default());
            let batch = (AT_A_TIME / self.width).max(1);
            let firsts = rows.clone().step_by(batch);
            dispatch!(Level::new(), _ => {
                for (first, output) in firsts.zip(output.chunks_mut(batch * per_row)) {
                    self.load(first..rows.end.min(first + batch), &mut wide);
                    work(first, &wide, output, &mut scratch)?;
                }
                Ok(())
            })
        })
    }

    /// The same, one row at a time.
    #[inline(always)]
    fn fill<T: Send, Scratch: Default>(
        self,
        output: &mut [T],
        per_row: usize,
        work: impl Fn(usize, &[f64], &mut [T], &mut Scratch) -> Result<()> + Send + Sync,
    ) -> Result<()> {
        self.fill_batches(
            output,
            per_row,
            #[inline(always)]
            |first, rows, output, scratch| {
                let pairs = rows.chunks(self.width).zip(output.chunks_mut(per_row));
                for (index, (row, output)) in pairs.enumerate() {
                    work(first + index, row, output, scratch)?;
                }
                Ok(())
            },
        )
    }
}

/// A reduction in independent lanes, which the compiler can vectorise. `combine` must not depend
/// on the order of its terms.
#[inline(always)]
fn reduce(
    row: &[f64],
    start: f64,
    term: impl Fn(f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    let (blocks, rest) = row.as_chunks::<16>();
    let mut total = rest
        .iter()
        .fold(start, |total, &value| combine(total, term(value)));
    if !blocks.is_empty() {
        let mut lanes = [start; 16];
        for block in blocks {
            for (lane, &value) in lanes.iter_mut().zip(block) {
                *lane = combine(*lane, term(value));
            }
        }
        total = lanes.into_iter().fold(total, &combine);
    }
    total
}

#[inline(always)]
fn sum(row: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    reduce(row, 0.0, term, |a, b| a + b)
}

#[inline(always)]
fn largest(row: &[f64]) -> f64 {
    reduce(
        row,
        f64::NEG_INFINITY,
        |value| value,
        |a, b| if b > a { b } else { a },
    )
}

#[inline(always)]
fn smallest(row: &[f64]) -> f64 {
    reduce(
        row,
        f64::INFINITY,
        |value| value,
        |a, b| if b < a { b } else { a },
    )
}

/// A probability rounded to a multiple of 2⁻⁵⁰. Sums of these are exact, so a mass is the same
/// in whatever order it is added up: in calibration as in prediction.
#[inline(always)]
fn mass(probability: f64) -> f64 {
    (probability + 4.0) - 4.0
}

/// How far from 1 a row may sum: enough for probabilities that were rounded to bfloat16.
pub const SUM_TOLERANCE: f64 = 0.01;

#[inline(always)]
fn check_probabilities(index: usize, row: &[f64]) -> Result<()> {
    let total = sum(
        row,
        |value| if value >= 0.0 { value } else { f64::INFINITY },
    );
    if (total - 1.0).abs() <= SUM_TOLERANCE {
        Ok(())
    } else {
        Err(Fault::NotProbabilities.at(index))
    }
}
