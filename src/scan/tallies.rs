//! The losses at many cuts, from one reading of a window.
//!
//! Between two neighbouring cuts, few examples' losses change. So the tally at one cut is that at
//! the next, less the losses that those examples leave, plus the ones that they take.

use std::sync::Arc;

use super::segment::Segment;
use super::window::{STEP_COST, Window};
use crate::error::{Error, Result};
use crate::numbers::Cut;
use crate::pool::{map_each, threads_for};
use crate::simd::{WORD, take_lowest};
use crate::tally::{Tally, TallyBuilder};

/// One word marks the gaps in which an example has steps, which puts those in order with no sort.
pub const MOST_CUTS: usize = WORD;
/// Each gap has two builders of this size, so that all of them fit a core's cache together.
const LOSSES_OF_A_GAP: usize = 1 << 9;

/// A tally that can be moved from cut to cut.
pub struct Tallies {
    /// In ascending order. Gap i holds the steps above cut i, up to the next cut.
    cuts: Vec<Cut>,
    gaps: Vec<Gap<Tally>>,
    position: usize,
    losses: Tally,
}

/// The losses of the examples that have steps in a gap, on either side of it.
struct Gap<T> {
    above: T,
    below: T,
}

impl Window {
    /// It takes up to [`MOST_CUTS`] cuts, in any order, which lie in the window's range.
    pub fn tallies(&self, mut cuts: Vec<Cut>) -> Result<Tallies> {
        cuts.sort_unstable();
        cuts.dedup();
        let (1..=MOST_CUTS, Some(&lo), Some(&hi)) = (cuts.len(), cuts.first(), cuts.last()) else {
            return Err(Error::Invalid(format!("give from 1 to {MOST_CUTS} cuts")));
        };
        let window = self.narrowed(lo, hi);
        let cost = window.steps() * STEP_COST;
        let share = window.segments.len().div_ceil(threads_for(cost)).max(1);
        let shares: Vec<_> = window.segments.chunks(share).collect();
        let parts = map_each(&shares, cost, |segments| gaps_of(segments, &cuts));
        let joined = |gap: usize| Gap {
            above: Tally::union(parts.iter().map(|part| &part[gap].above)),
            below: Tally::union(parts.iter().map(|part| &part[gap].below)),
        };
        Ok(Tallies {
            gaps: (0..cuts.len() - 1).map(joined).collect(),
            position: cuts.len() - 1,
            losses: window.tally_at(hi),
            cuts,
        })
    }
}

impl Tallies {
    /// The losses at one of the cuts. It is quickest to go through them in order.
    pub fn at(&mut self, cut: Cut) -> &Tally {
        while self.position > 0 && self.cuts[self.position] > cut {
            self.position -= 1;
            let Gap { above, below } = &self.gaps[self.position];
            self.losses = self.losses.without(above).merged(below);
        }
        while self.position < self.gaps.len() && self.cuts[self.position] < cut {
            let Gap { above, below } = &self.gaps[self.position];
            self.losses = self.losses.without(below).merged(above);
            self.position += 1;
        }
        &self.losses
    }
}

/// All the segments' steps are above the first of the `cuts`, and none is above the last.
fn gaps_of(segments: &[Arc<Segment>], cuts: &[Cut]) -> Vec<Gap<Tally>> {
    let steps: usize = segments.iter().map(|segment| segment.cuts.len()).sum();
    let builder = || TallyBuilder::for_about((steps / cuts.len()).min(LOSSES_OF_A_GAP));
    let new_gap = |_| Gap {
        above: builder(),
        below: builder(),
    };
    let mut gaps: Vec<_> = (1..cuts.len()).map(new_gap).collect();
    let mut size_in_gap = [0; MOST_CUTS];
    for segment in segments {
        let gap_of = |step: &Cut| cuts[1..].partition_point(|cut| cut < step) as u8;
        let gap_of_step: Vec<u8> = segment.cuts.iter().map(gap_of).collect();
        for (index, example) in segment.examples.iter().enumerate() {
            // The bits are in reverse, so that the lowest one stands for the highest gap.
            let mut has_steps = 0_u64;
            for step in segment.steps_of(index) {
                let gap = usize::from(gap_of_step[step]);
                size_in_gap[gap] += segment.size_of_step(step);
                has_steps |= 1 << (WORD - 1 - gap);
            }
            let mut missed = example.missed;
            while has_steps != 0 {
                let gap = WORD - 1 - take_lowest(&mut has_steps);
                gaps[gap].above.add_ratio(missed, example.denominator, 1);
                missed += std::mem::take(&mut size_in_gap[gap]);
                gaps[gap].below.add_ratio(missed, example.denominator, 1);
            }
        }
    }
    let finished = |gap: Gap<TallyBuilder>| Gap {
        above: gap.above.finish(),
        below: gap.below.finish(),
    };
    gaps.into_iter().map(finished).collect()
}
