//! The sweep from the empty set, for a loss that rises and falls as the set grows.
//!
//! The levels are tested in ascending order, up to the first failure. That errs only if the lowest
//! unsafe λ passes, which is one test at a place that does not depend on the data.
//!
//! There may be millions of levels, so a whole *stretch* of them is tested at once, with each
//! example at its highest loss in the stretch. If that clears, every level in it would have
//! passed. If not, the stretch is halved. The answer is exactly that of testing each level.

mod false_shares;
#[cfg(test)]
mod tests;

use bytemuck::{Pod, Zeroable};

use crate::bounds::{Losses, Test};
use crate::error::Result;
use crate::pool::map_batches;
use crate::scan::Pacer;
use crate::tally::{Tally, TallyBuilder};
pub use false_shares::{Paths, false_share_paths};

/// A stretch is halved at the median of about so many of its levels.
const SAMPLED_LEVELS: usize = 64;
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
    let whole = Stretch::of(&Tally::default(), paths, |path| path);
    let mut outcome = Outcome {
        starts_safe: false,
        last_passed: None,
        first_failed: None,
        losses: whole.losses(|path| path[0]),
    };
    outcome.starts_safe = test.passes(Losses::Tallied(&outcome.losses))?;
    if !outcome.starts_safe {
        return Ok(outcome);
    }
    let mut last_passed = None;
    // Each entry is a stretch whose lower half is being tested, and the level that ends that half.
    let mut upper_halves: Vec<(Stretch, f64)> = Vec::new();
    let mut stretch = whole;
    while !stretch.open.is_empty() {
        pacer.count(stretch.open.len() + stretch.worst.runs().len())?;
        let is_one_level = stretch.lowest == stretch.highest;
        let has_passed = if is_one_level {
            test.passes(Losses::Tallied(&stretch.losses(last_point)))?
        } else {
            test.clears(&stretch.worst)?
        };
        if has_passed {
            last_passed = Some(stretch);
            let Some((parent, middle)) = upper_halves.pop() else {
                break;
            };
            stretch = parent.above(middle);
        } else if is_one_level {
            outcome.first_failed = Some(stretch.lowest);
            break;
        } else {
            let middle = stretch.middle();
            let lower_half = stretch.up_to(middle);
            upper_halves.push((stretch, middle));
            stretch = lower_half;
        }
    }
    if let Some(passed) = last_passed {
        outcome.last_passed = Some(passed.highest);
        outcome.losses = passed.losses(last_point);
    }
    Ok(outcome)
}

/// The examples over some consecutive levels.
struct Stretch<'a> {
    /// The losses of the examples that have no level here.
    settled: Tally,
    /// The paths of the others, cut to the stretch.
    open: Vec<Path<'a>>,
    /// Every example's highest loss.
    worst: Tally,
    lowest: f64,
    highest: f64,
}

impl<'a> Stretch<'a> {
    /// The stretch of these `paths` once they are `cut`, beside examples that are settled already.
    fn of(settled: &Tally, paths: &[Path<'a>], cut: impl Fn(Path<'a>) -> Path<'a> + Sync) -> Self {
        let parts = map_batches(paths, paths.len() * EXAMPLE_COST, |batch| {
            Self::of_batch(batch.iter().map(|&path| cut(path)))
        });
        let settled = Tally::union(parts.iter().map(|part| &part.settled).chain([settled]));
        let open: Vec<_> = parts.iter().map(|part| part.open.as_slice()).collect();
        let lowest = parts.iter().map(|part| part.lowest);
        let highest = parts.iter().map(|part| part.highest);
        Self {
            worst: Tally::union(parts.iter().map(|part| &part.worst).chain([&settled])),
            settled,
            open: open.concat(),
            lowest: lowest.fold(f64::INFINITY, f64::min),
            highest: highest.fold(f64::NEG_INFINITY, f64::max),
        }
    }

    /// Its `worst` has the open examples only.
    fn of_batch(paths: impl ExactSizeIterator<Item = Path<'a>>) -> Self {
        let mut settled = TallyBuilder::for_about(paths.len());
        let mut worst = TallyBuilder::for_about(paths.len());
        let mut open = Vec::with_capacity(paths.len());
        let (mut lowest, mut highest) = (f64::INFINITY, f64::NEG_INFINITY);
        for path in paths {
            if path.len() == 1 {
                settled.add(path[0].loss, 1);
                continue;
            }
            worst.add(path.iter().map(|point| point.loss).fold(0.0, f64::max), 1);
            lowest = lowest.min(path[1].level);
            highest = highest.max(last_point(path).level);
            open.push(path);
        }
        Self {
            settled: settled.finish(),
            open,
            worst: worst.finish(),
            lowest,
            highest,
        }
    }

    fn up_to(&self, level: f64) -> Self {
        let cut = |path: Path<'a>| &path[..=points_up_to(path, level)];
        Self::of(&self.settled, &self.open, cut)
    }

    fn above(&self, level: f64) -> Self {
        let cut = |path: Path<'a>| &path[points_up_to(path, level)..];
        Self::of(&self.settled, &self.open, cut)
    }

    /// A level that leaves some of the stretch's levels on either side, and most likely half.
    fn middle(&self) -> f64 {
        let paths = self.open.iter();
        let sampled = paths.step_by(self.open.len().div_ceil(SAMPLED_LEVELS));
        let mut levels: Vec<f64> = sampled.map(|path| path[path.len() / 2].level).collect();
        levels.sort_unstable_by(f64::total_cmp);
        levels[(levels.len() - 1) / 2].min(self.highest.next_down())
    }

    /// Every example's loss, with each open one at the point that is picked from its path.
    fn losses(&self, pick: impl Fn(Path) -> Point + Sync) -> Tally {
        let parts = map_batches(&self.open, self.open.len() * EXAMPLE_COST, |batch| {
            batch.iter().map(|path| pick(path).loss).collect::<Tally>()
        });
        Tally::union(parts.iter().chain([&self.settled]))
    }
}

fn last_point(path: Path) -> Point {
    path[path.len() - 1]
}

/// How many of a path's levels are at most this one.
#[inline(always)]
fn points_up_to(path: Path, level: f64) -> usize {
    path[1..].partition_point(|point| point.level <= level)
}
