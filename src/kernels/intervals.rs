//! Intervals that widen with λ.
//!
//! Calibration counts a truth as covered when its level is at most λ, and the user when it lies
//! between the interval's ends. For the guarantee to hold the two must agree to the last bit, so
//! levels are rounded up and ends inward. Nothing here branches on a value, so the loops vectorise.
//!
//! A row is a point or two ends, which move out by λ; or a lower end, a point and an upper end,
//! whose two sides are scaled by λ.

use bytemuck::{Pod, Zeroable};

use super::Table;
use super::reduce::sum;
use crate::error::{Error, Fault, Result};
use crate::rounding::{ExactSum, two_sum};

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Interval {
    lower: f64,
    upper: f64,
}

/// A length on each side of an interval.
#[derive(Clone, Copy)]
struct Sides {
    below: f64,
    above: f64,
}

/// Each row's interval at `lam`.
pub fn intervals(
    outputs: Table,
    min_width: f64,
    lam: f64,
    intervals: &mut [Interval],
) -> Result<()> {
    check_width(outputs.width)?;
    let margins = Sides {
        below: lam,
        above: lam,
    };
    outputs.fill_by_rows(
        intervals,
        1,
        #[inline(always)]
        |first_row, values, intervals, (): &mut ()| {
            match outputs.width {
                1 => map_rows(values, intervals, |[point], slot| {
                    *slot = Interval::point(point).widened(margins);
                }),
                2 => map_rows(values, intervals, |[lower, upper], slot| {
                    *slot = Interval { lower, upper }.widened(margins);
                }),
                _ => map_rows(values, intervals, |[lower, point, upper], slot| {
                    let sides = Interval { lower, upper }.sides(point, min_width);
                    *slot = Interval::point(point).widened(sides.scaled(lam));
                }),
            }
            check_finite(first_row * outputs.width, values)
        },
    )
}

/// The smallest λ at which each row's interval holds its truth.
pub fn label_levels(
    outputs: Table,
    min_width: f64,
    truths: &[f64],
    levels: &mut [f64],
) -> Result<()> {
    check_width(outputs.width)?;
    outputs.fill_by_rows(
        levels,
        1,
        #[inline(always)]
        |first_row, values, levels, (): &mut ()| {
            // Each slot holds the truth until its level replaces it.
            levels.copy_from_slice(&truths[first_row..][..levels.len()]);
            match outputs.width {
                1 => map_rows(values, levels, |[point], slot| {
                    *slot = Interval::point(point).margin_to_hold(*slot);
                }),
                2 => map_rows(values, levels, |[lower, upper], slot| {
                    *slot = Interval { lower, upper }.margin_to_hold(*slot);
                }),
                _ => map_rows(
                    values,
                    levels,
                    #[inline(always)]
                    |[lower, point, upper], slot| {
                        let truth = *slot;
                        let sides = Interval { lower, upper }.sides(point, min_width);
                        let side = if truth < point {
                            sides.below
                        } else {
                            sides.above
                        };
                        *slot = factor_to_span(Interval::point(point).margin_to_hold(truth), side);
                    },
                ),
            }
            check_finite(first_row * outputs.width, values)
        },
    )
}

impl Interval {
    #[inline(always)]
    fn point(point: f64) -> Self {
        Self {
            lower: point,
            upper: point,
        }
    }

    /// The ends, moved out by `margins` and rounded inward.
    #[inline(always)]
    fn widened(self, margins: Sides) -> Self {
        // The zeros turn an end of −0 into 0.
        Self {
            lower: sum_rounded_up(self.lower, -margins.below) + 0.0,
            upper: 0.0 - sum_rounded_up(-self.upper, -margins.above),
        }
    }

    /// The smallest margin on both sides with which this interval holds `truth`.
    #[inline(always)]
    fn margin_to_hold(self, truth: f64) -> f64 {
        sum_rounded_up(self.lower, -truth).max(sum_rounded_up(truth, -self.upper))
    }

    /// The lengths on either side of `point`. They are kept positive and finite, as the intervals
    /// would otherwise not grow with λ.
    #[inline(always)]
    fn sides(self, point: f64, min_width: f64) -> Sides {
        Sides {
            below: (point - self.lower).max(min_width).min(f64::MAX),
            above: (self.upper - point).max(min_width).min(f64::MAX),
        }
    }
}

impl Sides {
    #[inline(always)]
    fn scaled(self, factor: f64) -> Self {
        Self {
            below: factor * self.below,
            above: factor * self.above,
        }
    }
}

#[inline(always)]
fn sum_rounded_up(a: f64, b: f64) -> f64 {
    let ExactSum { rounded, lost } = two_sum(a, b);
    // The next float up has larger bits if it is positive, and smaller ones if it is negative.
    let upward = if rounded > 0.0 { 1 } else { -1 };
    with_bits_moved(rounded, if lost > 0.0 { upward } else { 0 })
}

/// The smallest factor for which `factor * side` is at least `gap`, which is not negative.
#[inline(always)]
fn factor_to_span(gap: f64, side: f64) -> f64 {
    // The quotient is off by one float at most.
    let factor = gap / side;
    let is_too_small = factor * side < gap;
    let previous_will_do = (factor > 0.0) & (with_bits_moved(factor, -1) * side >= gap);
    with_bits_moved(
        factor,
        i64::from(is_too_small) - i64::from(previous_will_do),
    )
}

#[inline(always)]
fn with_bits_moved(value: f64, by: i64) -> f64 {
    f64::from_bits(value.to_bits().wrapping_add_signed(by))
}

#[inline(always)]
fn map_rows<const WIDTH: usize, T>(
    values: &[f64],
    output: &mut [T],
    work: impl Fn([f64; WIDTH], &mut T),
) {
    let (rows, _) = values.as_chunks();
    output.iter_mut().zip(rows).for_each(
        #[inline(always)]
        |(slot, row)| work(*row, slot),
    );
}

#[inline(always)]
fn check_finite(first_element: usize, values: &[f64]) -> Result<()> {
    // Zero times an infinity or a NaN is a NaN.
    if sum(values, |value| value * 0.0) == 0.0 {
        return Ok(());
    }
    let finite = values.iter().take_while(|value| value.is_finite()).count();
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
                let mut ends = [Interval::default()];
                intervals(table, 1e-3, lam, &mut ends).unwrap();
                (ends[0].lower..=ends[0].upper).contains(&truth)
            };
            assert!(holds(level[0]) && !holds(level[0].next_down()));
        }
    }
}
