//! Intervals that widen with λ. Rounding is directed so that a truth lies in the interval at λ
//! exactly when its level is at most λ.

use super::Table;
use crate::error::{Error, Result};

/// `a + b`, rounded up.
#[inline(always)]
fn sum_up(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let taken = sum - a;
    let lost = (a - (sum - taken)) + (b - taken);
    if lost > 0.0 { sum.next_up() } else { sum }
}

/// An upper end, at `anchor + λ · width`. A lower end is the upper end of the negatives.
#[derive(Clone, Copy)]
struct End {
    anchor: f64,
    width: f64,
}

impl End {
    #[inline(always)]
    fn at(self, lam: f64) -> f64 {
        -sum_up(-self.anchor, -lam * self.width)
    }

    /// The smallest λ at which this end reaches `truth`.
    #[inline(always)]
    fn level(self, truth: f64) -> f64 {
        let gap = sum_up(truth, -self.anchor);
        let level = gap / self.width;
        if self.width == 1.0 || !(level > 0.0 && level.is_finite()) {
            return if level * self.width < gap {
                level.next_up()
            } else {
                level
            };
        }
        // The quotient is off by one float at most. Which way is a coin toss, so no branch.
        let bits = level.to_bits();
        let short = level * self.width < gap;
        let spare = f64::from_bits(bits - 1) * self.width >= gap;
        f64::from_bits(bits + u64::from(short) - u64::from(spare))
    }
}

/// A row is a point, two ends, or (with `min_width`) a point between two ends that set the scale.
#[inline(always)]
fn ends(row: &[f64], min_width: f64) -> Result<[End; 2]> {
    let end = |anchor, width: f64| End { anchor, width };
    match *row {
        _ if !row.iter().all(|value| value.is_finite()) => Err(Error::BadData),
        [point] => Ok([end(-point, 1.0), end(point, 1.0)]),
        [lower, upper] => Ok([end(-lower, 1.0), end(upper, 1.0)]),
        [lower, point, upper] => {
            let width = |gap: f64| gap.max(min_width).min(f64::MAX);
            Ok([
                end(-point, width(point - lower)),
                end(point, width(upper - point)),
            ])
        }
        _ => Err(Error::BadData),
    }
}

pub fn intervals(outputs: Table, min_width: f64, lam: f64, intervals: &mut [f64]) -> Result<()> {
    outputs.fill(
        intervals,
        2,
        #[inline(always)]
        |_, row, interval, (): &mut ()| {
            let [lower, upper] = ends(row, min_width)?;
            interval.copy_from_slice(&[0.0 - lower.at(lam), upper.at(lam) + 0.0]);
            Ok(())
        },
    )
}

pub fn label_levels(
    outputs: Table,
    min_width: f64,
    truths: &[f64],
    levels: &mut [f64],
) -> Result<()> {
    outputs.fill(
        levels,
        1,
        #[inline(always)]
        |index, row, level, (): &mut ()| {
            let [lower, upper] = ends(row, min_width)?;
            let truth = truths[index];
            level[0] = if row.len() == 3 {
                // Both ends start at the point, so only the one on the truth's side matters.
                let side = usize::from(truth >= upper.anchor);
                [lower, upper][side].level([-truth, truth][side])
            } else {
                lower.level(-truth).max(upper.level(truth))
            };
            Ok(())
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_end_reaches_the_truth_at_its_level_and_not_before() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut number = || (rng.f64() - 0.5) * 10f64.powi(rng.i32(-6..6));
        for case in 0..100_000 {
            let width = if case % 2 == 0 { 1.0 } else { number().abs() };
            let (end, truth) = (
                End {
                    anchor: number(),
                    width,
                },
                number(),
            );
            let level = end.level(truth);
            assert!(end.at(level) >= truth && end.at(level.next_down()) < truth);
        }
    }
}
