//! The ladder: which thresholds keep the error rate among the selected rows within a limit.
//!
//! Each row has a level at which it is selected, and is right or wrong. Near the empty set too few
//! rows are selected for any test to pass, so the tests start further in, from several *rungs*.
//! A rung has a rank and a share of δ, both fixed by the number of rows alone. It starts at the
//! first level that selects so many rows, and its *run* goes on through the levels for as long as
//! the exact binomial test passes. A run holds an unsafe level with a chance of at most its share
//! of δ, so all the runs are safe together. docs/guides/learn-then-test.md says why.
//!
//! Sorting all the rows would take many times as long as reading them. So they are counted in
//! buckets, most of which surely pass whatever the order of their rows, and only the others are
//! read again and sorted.

mod buckets;
#[cfg(test)]
mod tests;

use crate::bounds::Target;
use crate::error::Result;
use crate::numbers::Values;
use crate::tails::binomial::ln_cdf;
use crate::tails::safe_logs::{ln_delta, rounded_up};
use buckets::Buckets;

/// The first rung starts where fewer errors than this would pass.
const FIRST_RUNG_ERRORS: u64 = 2;
/// For each later rung, that number is this many times as large as for the one before.
const RUNG_GROWTH: u64 = 3;
/// The first rung gets this share of δ, as on most data its run is the one that goes furthest.
const FIRST_RUNG_SHARE: f64 = 0.75;

/// Some rows. Those whose level is ∞ are never selected.
#[derive(Clone, Copy)]
pub struct Answers<'a> {
    pub values: Values<'a>,
    /// Whether the values are minus the levels.
    pub negate: bool,
    /// Any byte but zero marks a wrong row.
    pub is_wrong: &'a [u8],
}

/// The rows that are selected first, up to some level or to the end of a bucket.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Prefix {
    /// The level of the last of them, unless they end in a bucket that was not sorted.
    pub level: Option<f64>,
    pub count: u64,
    pub errors: u64,
}

/// Where a rung started, and the last prefix that passed from there, if any did.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Run {
    pub start: Prefix,
    pub end: Option<Prefix>,
}

#[derive(Debug, Clone, Copy)]
struct Rung {
    rank: u64,
    /// Its `delta` is the rung's own share.
    target: Target,
}

/// The run of each rung that has a start. The rows must hold no NaN.
pub fn climb(parts: &[Answers], target: Target) -> Result<Vec<Run>> {
    let rows = parts.iter().map(|part| part.is_wrong.len() as u64).sum();
    let rungs = rungs(rows, target)?;
    let buckets = Buckets::count(parts);
    let coarse = buckets.prefixes();
    let mut needs_sorting = vec![false; coarse.len()];
    for rung in &rungs {
        rung.mark_buckets_to_sort(&coarse, &mut needs_sorting)?;
    }
    let fine = buckets.prefixes_with_sorted(parts, &needs_sorting)?;
    let runs = rungs.iter().filter_map(|rung| rung.run(&fine).transpose());
    runs.collect()
}

fn rungs(rows: u64, target: Target) -> Result<Vec<Rung>> {
    let mut room = vec![FIRST_RUNG_ERRORS];
    let mut next = FIRST_RUNG_ERRORS * RUNG_GROWTH;
    while (next as f64) < target.max_risk * rows as f64 {
        room.push(next);
        next *= RUNG_GROWTH;
    }
    let later_weights = (1..room.len()).map(|index| 0.5_f64.powi(index as i32));
    let later_total: f64 = later_weights.clone().sum();
    let first_share = if room.len() > 1 {
        FIRST_RUNG_SHARE
    } else {
        1.0
    };
    let later_shares = later_weights.map(|weight| (1.0 - FIRST_RUNG_SHARE) * weight / later_total);
    let shares = std::iter::once(first_share).chain(later_shares);

    let rung_for = |(room, share): (&u64, f64)| {
        let delta = share * target.delta;
        let target = Target { delta, ..target };
        let rank = fewest_rows_that_pass(room - 1, rows, target)?;
        Ok(Rung { rank, target })
    };
    room.iter().zip(shares).map(rung_for).collect()
}

/// The fewest rows among which so many errors pass, or else all the `rows`.
fn fewest_rows_that_pass(errors: u64, rows: u64, target: Target) -> Result<u64> {
    let (mut failing, mut passing) = (errors, rows);
    while failing + 1 < passing {
        let middle = failing.midpoint(passing);
        if passes(errors, middle, target)? {
            passing = middle;
        } else {
            failing = middle;
        }
    }
    Ok(passing)
}

fn passes(errors: u64, count: u64, target: Target) -> Result<bool> {
    let ln_p = ln_cdf(errors as f64, count as f64, target.max_risk)?;
    Ok(rounded_up(ln_p) <= ln_delta(target.delta))
}

impl Rung {
    /// The index of the first of some growing prefixes that has enough rows.
    fn start(&self, prefixes: &[Prefix]) -> Option<usize> {
        let index = prefixes.partition_point(|prefix| prefix.count < self.rank);
        (index < prefixes.len()).then_some(index)
    }

    /// Marks each bucket in which the run may start or end.
    fn mark_buckets_to_sort(&self, coarse: &[Prefix], marks: &mut [bool]) -> Result<()> {
        let Some(start) = self.start(coarse) else {
            return Ok(());
        };
        marks[start] = true;
        let mut index = start;
        while self.passes(coarse[index])? {
            index = self.first_in_doubt(coarse, index)?;
            // If the first level in doubt fails, the run ends with the bucket before.
            marks[index - 1] = true;
            match marks.get_mut(index) {
                Some(mark) => *mark = true,
                None => break,
            }
        }
        Ok(())
    }

    fn run(&self, fine: &[Prefix]) -> Result<Option<Run>> {
        let Some(start) = self.start(fine) else {
            return Ok(None);
        };
        let (mut index, mut end) = (start, None);
        // A bucket that was not sorted may hide a level that fails, so the run cannot cross one
        // that is in doubt.
        while index < fine.len() && fine[index].level.is_some() && self.passes(fine[index])? {
            let in_doubt = self.first_in_doubt(fine, index)?;
            let mut passed = fine[index..in_doubt].iter().copied();
            end = passed.rfind(|prefix| prefix.level.is_some());
            index = in_doubt;
        }
        let start = fine[start];
        Ok(Some(Run { start, end }))
    }

    fn passes(&self, prefix: Prefix) -> Result<bool> {
        passes(prefix.errors, prefix.count, self.target)
    }

    /// The index of the first prefix after the one that has `passed` on the way to which some
    /// level may fail; or the length, if there is none. Its strides grow while they succeed.
    fn first_in_doubt(&self, prefixes: &[Prefix], mut passed: usize) -> Result<usize> {
        let (last, mut stride) = (prefixes.len() - 1, 1);
        while stride > 0 && passed < last {
            let further = last.min(passed + stride);
            let (from, to) = (prefixes[passed], prefixes[further]);
            // A wrong row raises the p-value and a right one lowers it. So the worst order is the
            // one in which all the wrong rows come first.
            if passes(to.errors, from.count + to.errors - from.errors, self.target)? {
                passed = further;
                stride *= 2;
            } else {
                stride /= 2;
            }
        }
        Ok(passed + 1)
    }
}
