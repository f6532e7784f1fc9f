//! The lowest score in one row's set, by selection.
//!
//! Levels rise as scores fall. So if a class is in the set, all that score as much are too, and
//! otherwise none that score as little are. Each round takes a vector of pivots, and leaves
//! undecided only the classes between the lowest pivot that is in and the highest that is out.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::{Ahead, LANES, Ranking, lanes_of};
use crate::simd::{WORD, take_lowest};

/// With more scores than this, reading them for a few pivots in turn is quicker than for all at once.
const MOST_COMPARED_WITH_EACH_PIVOT: usize = 256;

/// Where the set ends among some pivots.
struct Split {
    /// It is ∞ if none is in the set.
    lowest_in: f64,
    highest_out: Option<f64>,
}

/// Scratch space for the scores that are undecided before a round, and after it.
#[derive(Default)]
pub struct Undecided {
    before: Vec<f64>,
    after: Vec<f64>,
}

impl Ranking {
    /// It is `None` if the set at `lam` is empty.
    #[inline(always)]
    pub(super) fn lowest_member<S: Simd>(
        self,
        simd: S,
        scores: &[f64],
        lam: f64,
        scratch: &mut Undecided,
    ) -> Option<f64> {
        // The best class has the lowest level that there can be.
        if self.level(Ahead::default()) > lam {
            return None;
        }
        let (mut undecided, mut members, mut lowest) = (scores, Ahead::default(), f64::INFINITY);
        while !undecided.is_empty() {
            let pivots = spread_over(undecided);
            let split = match undecided.len() {
                ..=MOST_COMPARED_WITH_EACH_PIVOT => {
                    self.split_at_once(simd, pivots, undecided, members, lam)
                }
                _ => self.split_by_bisection(pivots, undecided, members, lam),
            };
            lowest = lowest.min(split.lowest_in);
            if undecided.len() <= LANES {
                break;
            }
            members = members + self.ahead_of(lowest.next_down(), undecided);
            let low = split.highest_out.map_or(f64::NEG_INFINITY, f64::next_up);
            copy_between(simd, undecided, low, lowest, &mut scratch.after);
            std::mem::swap(&mut scratch.before, &mut scratch.after);
            undecided = &scratch.before;
        }
        Some(lowest)
    }

    #[inline(always)]
    fn split_at_once<S: Simd>(
        self,
        simd: S,
        pivots: [f64; LANES],
        scores: &[f64],
        before: Ahead,
        lam: f64,
    ) -> Split {
        let pivots = lanes_of(simd, &pivots);
        let levels = self.levels_among(pivots, scores, before);
        let [top, bottom] = [f64::INFINITY, f64::NEG_INFINITY].map(|end| f64x8::splat(simd, end));
        let (mut lowest_in, mut highest_out, mut are_all_in) = (top, bottom, true);
        for (pivots, levels) in pivots.into_iter().zip(levels) {
            let is_in = levels.simd_le(lam);
            lowest_in = lowest_in.min(is_in.select(pivots, top));
            highest_out = highest_out.max(is_in.select(bottom, pivots));
            are_all_in &= is_in.all_true();
        }
        Split {
            lowest_in: lowest_in.reduce_min(),
            highest_out: (!are_all_in).then_some(highest_out.reduce_max()),
        }
    }

    #[inline(always)]
    fn split_by_bisection(
        self,
        mut pivots: [f64; LANES],
        scores: &[f64],
        before: Ahead,
        lam: f64,
    ) -> Split {
        pivots.sort_unstable_by(f64::total_cmp);
        let (mut undecided, mut split) = (
            &pivots[..],
            Split {
                lowest_in: f64::INFINITY,
                highest_out: None,
            },
        );
        // Most sets are small, so the highest pivot is tried first.
        let mut index = LANES - 1;
        while let Some(&pivot) = undecided.get(index) {
            if self.level(before + self.ahead_of(pivot, scores)) <= lam {
                split.lowest_in = pivot;
                undecided = &undecided[..index];
            } else {
                split.highest_out = Some(pivot);
                undecided = &undecided[index + 1..];
            }
            index = undecided.len() / 2;
        }
        split
    }
}

/// Scores that lie apart, as neighbours score alike. If there are few, each is taken at least once.
#[inline(always)]
fn spread_over(scores: &[f64]) -> [f64; LANES] {
    let mut pivots = [0.0; LANES];
    for (lane, pivot) in pivots.iter_mut().enumerate() {
        *pivot = scores[lane * scores.len() / LANES];
    }
    pivots
}

/// Sets `kept` to the scores that are at least `low`, and under `high`.
#[inline(always)]
fn copy_between<S: Simd>(simd: S, scores: &[f64], low: f64, high: f64, kept: &mut Vec<f64>) {
    let lanes = f64x8::<S>::LEN;
    kept.clear();
    for scores in scores.chunks(WORD) {
        let mut bits = 0;
        match scores.len().checked_sub(lanes) {
            // The last vector may overlap the one before it, which marks some scores twice.
            Some(last) => {
                for index in 0..scores.len().div_ceil(lanes) {
                    let start = last.min(index * lanes);
                    let vector = f64x8::from_slice(simd, &scores[start..][..lanes]);
                    bits |= (vector.simd_ge(low) & vector.simd_lt(high)).to_bitmask() << start;
                }
            }
            None => {
                for (index, score) in scores.iter().enumerate() {
                    bits |= u64::from((low..high).contains(score)) << index;
                }
            }
        }
        kept.extend((0..bits.count_ones()).map(|_| scores[take_lowest(&mut bits)]));
    }
}
