//! The examples over some consecutive levels, and cutting those levels in two.

use std::hint::select_unpredictable;

use super::{EXAMPLE_COST, Path, Point, tally_of};
use crate::pool::map_batches;
use crate::simd::prefetch;
use crate::tally::{Tally, TallyBuilder};

/// The points of a path so far ahead are asked for early, as a stretch's paths lie far apart.
const PATHS_AHEAD: usize = 16;
/// So many of them fill two cache lines, which hold most paths.
const POINTS_AHEAD: usize = 8;

pub struct Stretch<'a> {
    /// The losses of the examples that have no level here.
    pub settled: Tally,
    /// The paths of the others, cut to the stretch.
    pub open: Vec<Path<'a>>,
    /// Every example's highest loss.
    pub worst: Tally,
    pub lowest: f64,
    pub highest: f64,
}

/// The stretch of the levels above `middle`, and that of the others.
pub fn halves<'a>(settled: &Tally, paths: &[Path<'a>], middle: f64) -> [Stretch<'a>; 2] {
    let of_batches = map_batches(paths, paths.len() * EXAMPLE_COST, |batch| {
        let [mut upper, mut lower] = [(); 2].map(|()| Builder::for_about(batch.len()));
        for (index, &path) in batch.iter().enumerate() {
            if let Some(later) = batch.get(index + PATHS_AHEAD) {
                prefetch(later.as_ptr(), POINTS_AHEAD);
            }
            // One loop with no branch serves both halves, as most paths are short and their
            // lengths cannot be predicted. Losses are in the order of their bits.
            let bits = |point: &Point| point.loss.abs().to_bits();
            let (mut below, mut worst_below, mut worst_above) = (0, bits(&path[0]), 0);
            for point in &path[1..] {
                let is_below = point.level <= middle;
                below += usize::from(is_below);
                worst_below = worst_below.max(select_unpredictable(is_below, bits(point), 0));
                worst_above = worst_above.max(select_unpredictable(is_below, 0, bits(point)));
            }
            worst_above = worst_above.max(bits(&path[below]));
            lower.add(&path[..=below], f64::from_bits(worst_below));
            upper.add(&path[below..], f64::from_bits(worst_above));
        }
        (upper.finish(), lower.finish())
    });
    let (uppers, lowers): (Vec<_>, Vec<_>) = of_batches.into_iter().unzip();
    [uppers, lowers].map(|parts| Stretch::joined(&parts, settled))
}

impl Stretch<'_> {
    pub fn losses_at_end(&self) -> Tally {
        tally_of(&self.open, |path| path[path.len() - 1], &self.settled)
    }

    /// The `parts` have only their open examples in `worst`. Further examples are `settled`.
    fn joined(parts: &[Self], settled: &Tally) -> Self {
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
}

struct Builder<'a> {
    settled: TallyBuilder,
    open: Vec<Path<'a>>,
    worst: TallyBuilder,
    lowest: f64,
    highest: f64,
}

impl<'a> Builder<'a> {
    fn for_about(paths: usize) -> Self {
        Self {
            settled: TallyBuilder::for_losses(paths),
            open: Vec::with_capacity(paths),
            worst: TallyBuilder::for_losses(paths),
            lowest: f64::INFINITY,
            highest: f64::NEG_INFINITY,
        }
    }

    #[inline(always)]
    fn add(&mut self, path: Path<'a>, worst: f64) {
        if path.len() == 1 {
            self.settled.add(worst, 1);
            return;
        }
        self.worst.add(worst, 1);
        self.lowest = self.lowest.min(path[1].level);
        self.highest = self.highest.max(path[path.len() - 1].level);
        self.open.push(path);
    }

    fn finish(self) -> Stretch<'a> {
        Stretch {
            settled: self.settled.finish(),
            open: self.open,
            worst: self.worst.finish(),
            lowest: self.lowest,
            highest: self.highest,
        }
    }
}
