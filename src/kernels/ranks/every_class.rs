//! The levels of all the classes of one row.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8};

use super::{Ahead, LANES, Ranking, lanes_of, mass};
use crate::numbers::cut_of;
use crate::simd::InstructionSet;

/// Up to this many classes, comparing every pair is quicker than a sort, which mispredicts.
const MOST_COMPARED_IN_PAIRS: usize = 256;

pub struct RankedClass {
    /// Minus the score, as an integer, which is quicker to sort by than a float.
    order: i64,
    class: usize,
}

impl Ranking {
    /// `ranked` is scratch space.
    #[inline(always)]
    pub(super) fn rank_every_class(
        self,
        scores: &[f64],
        levels: &mut [f64],
        ranked: &mut Vec<RankedClass>,
    ) {
        if scores.len() > MOST_COMPARED_IN_PAIRS {
            return self.rank_by_sorting(scores, levels, ranked);
        }
        dispatch!(InstructionSet::new(), simd => {
            for (own, levels) in scores.chunks(LANES).zip(levels.chunks_mut(LANES)) {
                let mut lanes = [0.0; LANES];
                lanes[..own.len()].copy_from_slice(own);
                let found = self.levels_among(lanes_of(simd, &lanes), scores, Ahead::default());
                levels.copy_from_slice(&found.map(f64x8::to_array).as_flattened()[..own.len()]);
            }
        });
    }

    fn rank_by_sorting(self, scores: &[f64], levels: &mut [f64], ranked: &mut Vec<RankedClass>) {
        let ranked_class = |(class, &score): (usize, &f64)| RankedClass {
            order: -cut_of(score),
            class,
        };
        ranked.clear();
        ranked.extend(scores.iter().enumerate().map(ranked_class));
        ranked.sort_unstable_by_key(|ranked| ranked.order);
        let mut ahead = Ahead::default();
        for tied in ranked.chunk_by(|a, b| a.order == b.order) {
            let level = self.level(ahead);
            for &RankedClass { class, .. } in tied {
                levels[class] = level;
                ahead.mass += if self.with_mass {
                    mass(scores[class])
                } else {
                    0.0
                };
                ahead.classes += 1.0;
            }
        }
    }
}
