//! The sweep from the empty set, for a loss that rises and falls as the set grows.
//!
//! The levels are tested in ascending order, up to the first failure. That errs only if the lowest
//! unsafe λ passes, which is one test at a place that does not depend on the data.
//!
//! There may be millions of levels, so a whole *stretch* of them is tested at once, with each
//! example at its highest loss in the stretch. If that clears, every level in it would have
//! passed. If not, the stretch is cut in two. The answer is exactly that of testing each level.

mod false_shares;
mod stretch;
#[cfg(test)]
mod tests;

use bytemuck::{Pod, Zeroable};

use crate::bounds::{Losses, Test};
use crate::error::Result;
use crate::pool::map_batches;
use crate::scan::Pacer;
use crate::tally::Tally;
pub use false_shares::{Paths, false_share_paths};
use stretch::halves;

/// A stretch is cut in two by a sample of so many paths, and of up to so many points of each.
const SAMPLED_PATHS: usize = 64;
const SAMPLED_POINTS: usize = 16;
/// The lower part gets this share of the levels. It is the safer part, so more of it can clear.
const LOWER_SHARE: f64 = 0.65;
/// Visiting an example takes about as long as reading so many elements.
const EXAMPLE_COST: usize = 32;

/// From this `level` on, an example has this `loss`.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Point {
    pub level: f64,
    pub loss: f64,
}

/// One example's points. The first gives its loss at the start, and its level means nothing. The
/// levels of the others ascend. It is never empty.
pub type Path<'a> = &'a [Point];

#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    /// Whether the losses at the start pass. If not, nothing else was tested.
    pub starts_safe: bool,
    pub last_passed: Option<f64>,
    pub first_failed: Option<f64>,
    /// At the last level that passed, or else at the start.
    pub losses: Tally,
}

pub fn sweep(paths: &[Path], test: &Test, pacer: &mut Pacer) -> Result<Outcome> {
    let mut outcome = Outcome {
        starts_safe: false,
        last_passed: None,
        first_failed: None,
        losses: tally_of(paths, |path| path[0], &Tally::default()),
    };
    outcome.starts_safe = test.passes(Losses::Tallied(&outcome.losses))?;
    if !outcome.starts_safe {
        return Ok(outcome);
    }
    // The stretches that are still to be tested, with the lowest on top.
    let mut ahead = Vec::from(halves(&Tally::default(), paths, middle_of(paths)));
    let mut last_passed = None;
    while let Some(stretch) = ahead.pop() {
        if stretch.open.is_empty() {
            continue;
        }
        pacer.count(stretch.open.len() + stretch.worst.runs().len())?;
        if stretch.lowest == stretch.highest {
            if !test.passes(Losses::Tallied(&stretch.losses_at_end()))? {
                outcome.first_failed = Some(stretch.lowest);
                break;
            }
        } else if !test.clears(&stretch.worst)? {
            // The highest level goes in the upper half, so that both halves have some.
            let middle = middle_of(&stretch.open).min(stretch.highest.next_down());
            ahead.extend(halves(&stretch.settled, &stretch.open, middle));
            continue;
        }
        last_passed = Some(stretch);
    }
    if let Some(passed) = last_passed {
        outcome.last_passed = Some(passed.highest);
        outcome.losses = passed.losses_at_end();
    }
    Ok(outcome)
}

/// Where to cut the levels of some paths in two.
fn middle_of(paths: &[Path]) -> f64 {
    let sampled = paths
        .iter()
        .step_by(paths.len().div_ceil(SAMPLED_PATHS).max(1));
    let points = sampled.flat_map(|path| {
        let stride = path.len().div_ceil(SAMPLED_POINTS);
        path[1..].iter().step_by(stride)
    });
    let mut levels: Vec<f64> = points.map(|point| point.level).collect();
    levels.sort_unstable_by(f64::total_cmp);
    let rank = (levels.len() as f64 * LOWER_SHARE) as usize;
    levels.get(rank).copied().unwrap_or(0.0)
}

/// The losses at the point that is picked from each path, together with those that are `settled`.
fn tally_of(paths: &[Path], pick: impl Fn(Path) -> Point + Sync, settled: &Tally) -> Tally {
    let parts = map_batches(paths, paths.len() * EXAMPLE_COST, |batch| {
        batch.iter().map(|path| pick(path).loss).collect::<Tally>()
    });
    Tally::union(parts.iter().chain([settled]))
}
