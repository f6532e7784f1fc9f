//! Intervals that widen with λ. Rounding is directed so that a truth lies in the interval at λ
//! exactly when its level is at most λ. Nothing here branches on a value, so the loops vectorise.
//!
//! A row is a point, two ends, or a point between two ends that set the scale.

use super::{Table, sum};
use crate::error::{Error, Fault, Result};
use crate::rounding::two_sum;

/// `a + b`, rounded up.
#[inline(always)]
fn sum_up(a: f64, b: f64) -> f64 {
    let (sum, lost) = two_sum(a, b);
    let up = if sum > 0.0 { 1 } else { -1 };
    f64::from_bits(
        sum.to_bits()
            .wrapping_add_signed(if lost > 0.0 { up } else { 0 }),
    )
}

/// The smallest λ for which `λ * width` is at least `gap`, which is not negative.
#[inline(always)]
fn stretch(gap: f64, width: f64) -> f64 {
    // The quotient is off by one float at most.
    let lam = gap / width;
    let short = lam * width < gap;
    let spare = (lam > 0.0) & (f64::from_bits(lam.to_bits().wrapping_sub(1)) * width >= gap);
    f64::from_bits(
        lam.to_bits()
            .wrapping_add_signed(i64::from(short) - i64::from(spare)),
    )
}

/// The smallest λ for which `lower − λ` to `upper + λ` holds the truth.
#[inline(always)]
fn reach(lower: f64, upper: f64, truth: f64) -> f64 {
    sum_up(lower, -truth).max(sum_up(truth, -upper))
}

#[inline(always)]
fn widths([lower, point, upper]: [f64; 3], min_width: f64) -> [f64; 2] {
    [point - lower, upper - point].map(|gap| gap.max(min_width).min(f64::MAX))
}

/// The ends, moved out by so much and rounded inward.
#[inline(always)]
fn widened(lower: f64, upper: f64, [down, up]: [f64; 2]) -> [f64; 2] {
    [sum_up(lower, -down) + 0.0, 0.0 - sum_up(-upper, -up)]
}

#[inline(always)]
fn check_finite(first_element: usize, rows: &[f64]) -> Result<()> {
    // Zero times an infinity or a NaN is a NaN.
    if sum(rows, |value| value * 0.0) == 0.0 {
        return Ok(());
    }
    let finite = rows.iter().take_while(|value| value.is_finite()).count();
    Err(Fault::NotFinite.at(first_element + finite))
}

fn check_width(width: usize) -> Result<()> {
    match width {
        1..=3 => Ok(()),
        _ => Err(Error::Invalid(format!(
            "an interval is made from 1, 2 or 3 outputs, got {width}"
        ))),
    }
}

#[inline(always)]
fn map_rows<const WIDTH: usize, T>(
    rows: &[f64],
    output: &mut [T],
    work: impl Fn([f64; WIDTH], &mut T),
) {
    output.iter_mut().zip(rows.as_chunks().0).for_each(
        #[inline(always)]
        |(slot, row)| work(*row, slot),
    );
}

pub fn intervals(outputs: Table, min_width: f64, lam: f64, intervals: &mut [f64]) -> Result<()> {
    check_width(outputs.width)?;
    outputs.fill_batches(
        intervals.as_chunks_mut().0,
        1,
        #[inline(always)]
        |first, rows, ends, (): &mut ()| {
            match outputs.width {
                1 => map_rows(rows, ends, |[point], ends| {
                    *ends = widened(point, point, [lam; 2])
                }),
                2 => map_rows(rows, ends, |[lower, upper], ends| {
                    *ends = widened(lower, upper, [lam; 2])
                }),
                _ => map_rows(rows, ends, |row, ends| {
                    *ends = widened(
                        row[1],
                        row[1],
                        widths(row, min_width).map(|width| lam * width),
                    );
                }),
            }
            check_finite(first * outputs.width, rows)
        },
    )
}

pub fn label_levels(
    outputs: Table,
    min_width: f64,
    truths: &[f64],
    levels: &mut [f64],
) -> Result<()> {
    check_width(outputs.width)?;
    outputs.fill_batches(
        levels,
        1,
        #[inline(always)]
        |first, rows, levels, (): &mut ()| {
            // Each slot holds the truth until its level replaces it.
            levels.copy_from_slice(&truths[first..][..levels.len()]);
            match outputs.width {
                1 => map_rows(rows, levels, |[point], slot| {
                    *slot = reach(point, point, *slot)
                }),
                2 => map_rows(rows, levels, |[lower, upper], slot| {
                    *slot = reach(lower, upper, *slot)
                }),
                _ => map_rows(
                    rows,
                    levels,
                    #[inline(always)]
                    |row, slot| {
                        let ([down, up], point) = (widths(row, min_width), row[1]);
                        *slot = stretch(
                            reach(point, point, *slot),
                            if *slot < point { down } else { up },
                        );
                    },
                ),
            }
            check_finite(first * outputs.width, rows)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_holds_the_truth_at_its_level_and_not_before() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut number = || (rng.f64() - 0.5) * 10f64.powi(rng.i32(-6..6));
        for case in 0..100_000 {
            let (row, truth) = ([number(), number(), number()], number());
            let width = 1 + case % 3;
            let table = Table {
                values: row[..width].into(),
                width,
            };
            let mut level = [0.0];
            label_levels(table, 1e-3, &[truth], &mut level).unwrap();
            let holds = |lam: f64| {
                let mut ends = [0.0; 2];
                intervals(table, 1e-3, lam, &mut ends).unwrap();
                (ends[0]..=ends[1]).contains(&truth)
            };
            assert!(holds(level[0]) && !holds(level[0].next_down()));
        }
    }
}
