//! The features of an element among the others of its row: a query's items, or a token's classes.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::Base;
use super::math::{LANES, Lanes, across, exp, higher, ln};

/// The score as log-odds and as a chance; the logarithm of its rank; its z-score; the row's best
/// log-odds; and the logarithm of the row's total odds.
pub const FEATURES: usize = 6;

/// Ranks past this are all the same, which keeps the time linear in the length of a row.
const RANKS: usize = 128;
/// Stands for an absent element. It is below any log-odds.
const ABSENT: f32 = -1e4;
/// Keeps the z-scores of a row of equal scores at 0.
const SMALLEST_SPREAD: f32 = 1e-2;

#[derive(Default)]
pub struct Scratch {
    /// The log-odds, with `ABSENT` for absent elements and after the last.
    keys: Vec<f32>,
    best_keys: Vec<f32>,
    ranks: Vec<f32>,
    z_scores: Vec<f32>,
    bests: Vec<f32>,
    totals: Vec<f32>,
}

struct Summary {
    best: f32,
    mean: f32,
    spread: f32,
    log_total: f32,
}

impl Scratch {
    /// Emits the planes that follow the two of the base.
    #[inline(always)]
    pub(super) fn emit_planes<S: Simd>(
        &mut self,
        simd: S,
        base: &Base,
        lengths: impl Iterator<Item = usize>,
        mut emit: impl FnMut(&[f32]),
    ) {
        // Each row is read and written in whole vectors. What runs over its end is masked when it
        // is read, and is written over by the next row.
        let count = base.log_odds.len();
        for plane in [&mut self.keys, &mut self.ranks, &mut self.z_scores] {
            plane.resize(count + LANES, ABSENT);
        }
        for plane in [&mut self.bests, &mut self.totals] {
            plane.resize(count + LANES, 0.0);
        }
        let elements = base.log_odds.iter().zip(&base.present);
        for (key, (&log_odds, &present)) in self.keys.iter_mut().zip(elements) {
            *key = if present > 0.0 { log_odds } else { ABSENT };
        }

        let mut start = 0;
        for length in lengths {
            self.fill_row(simd, start, length);
            start += length;
        }
        for rank in &mut self.ranks[..count] {
            *rank = ln(*rank);
        }
        for plane in [&self.ranks, &self.z_scores, &self.bests, &self.totals] {
            emit(&plane[..count]);
        }
    }

    #[inline(always)]
    fn fill_row<S: Simd>(&mut self, simd: S, start: usize, length: usize) {
        let padded = start..start + length.next_multiple_of(LANES);
        let (vectors, _) = self.keys[padded.clone()].as_chunks::<LANES>();
        let summary = Summary::of(vectors, length);
        let mut rivals = &self.keys[start..start + length];
        if length > RANKS {
            self.best_keys.clear();
            self.best_keys.extend_from_slice(rivals);
            let falling = |first: &f32, second: &f32| second.total_cmp(first);
            self.best_keys.select_nth_unstable_by(RANKS, falling);
            rivals = &self.best_keys[..RANKS];
        }
        for (first, keys) in padded.step_by(LANES).zip(vectors) {
            let lanes = first..first + LANES;
            let z_scores = keys.map(|key| (key - summary.mean) / summary.spread);
            self.ranks[lanes.clone()].copy_from_slice(&ranks_among(simd, rivals, keys));
            self.z_scores[lanes.clone()].copy_from_slice(&z_scores);
            self.bests[lanes.clone()].fill(summary.best);
            self.totals[lanes].fill(summary.log_total);
        }
    }
}

/// For each key, one more than the number of rivals above it.
#[inline(always)]
fn ranks_among<S: Simd>(simd: S, rivals: &[f32], keys: &Lanes) -> Lanes {
    let keys = f32x16::from_slice(simd, keys);
    let counted = {
        #[inline(always)]
        |tally: f32x16<S>, rival: f32| keys.simd_lt(rival).select(tally + 1.0, tally)
    };
    // Four tallies are kept, so that no addition waits for the one before it.
    let mut tallies = [f32x16::splat(simd, 0.0); 4];
    let (fours, rest) = rivals.as_chunks::<4>();
    for four in fours {
        for (tally, &rival) in tallies.iter_mut().zip(four) {
            *tally = counted(*tally, rival);
        }
    }
    for &rival in rest {
        tallies[0] = counted(tallies[0], rival);
    }
    (tallies[0] + tallies[1] + tallies[2] + tallies[3] + 1.0).to_array()
}

impl Summary {
    /// Of the elements that are present among the first `length`.
    #[inline(always)]
    fn of(vectors: &[Lanes], length: usize) -> Self {
        let own_keys = {
            #[inline(always)]
            |index: usize| -> Lanes {
                let left = (length - index * LANES).min(LANES) as u32;
                let own = |lane: usize| (lane as u32) < left;
                std::array::from_fn(|lane| {
                    if own(lane) {
                        vectors[index][lane]
                    } else {
                        ABSENT
                    }
                })
            }
        };
        let mut bests = [ABSENT; LANES];
        for index in 0..vectors.len() {
            let keys = own_keys(index);
            bests = std::array::from_fn(|lane| higher(bests[lane], keys[lane]));
        }
        let best = across(bests, higher);

        let [mut counts, mut gaps, mut squares, mut odds] = [[0.0; LANES]; 4];
        for index in 0..vectors.len() {
            for (lane, key) in own_keys(index).into_iter().enumerate() {
                let present = f32::from(key > ABSENT);
                let gap = (key - best) * present;
                counts[lane] += present;
                gaps[lane] += gap;
                squares[lane] += gap * gap;
                odds[lane] += exp(gap) * present;
            }
        }
        let total = |lanes: Lanes| across(lanes, |first, second| first + second);
        let count = higher(total(counts), 1.0);
        let mean_gap = total(gaps) / count;
        let variance = higher(total(squares) / count - mean_gap * mean_gap, 0.0);
        Self {
            best,
            mean: best + mean_gap,
            spread: variance.sqrt() + SMALLEST_SPREAD,
            log_total: best + ln(higher(total(odds), 1.0)),
        }
    }
}
