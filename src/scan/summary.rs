//! What is kept of open examples that outgrew the memory allowed: enough to choose a narrower
//! window.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};

use super::segment::{Segment, builder_for};
use crate::numbers::{Cut, CutRange};
use crate::tally::Tally;

/// A segment of thousands of steps leaves this many, so a summary takes next to no memory.
const SAMPLED_STEPS_PER_SEGMENT: usize = 16;
/// The next window reaches this fraction of the steps to either side of the guess. So a pass
/// leaves a sixteenth of the steps, and the guess may be a little off.
const REACH: f64 = 1.0 / 32.0;

#[derive(Debug, Clone, BorshSerialize, BorshDeserialize)]
pub struct Summary {
    pub losses_at_lo: Tally,
    pub losses_at_hi: Tally,
    sample: Vec<SampledStep>,
}

#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
struct SampledStep {
    cut: Cut,
    /// The number of steps that this one stands for.
    weight: u64,
}

impl Summary {
    pub fn of(segments: &[Arc<Segment>], range: CutRange) -> Self {
        let (mut at_lo, mut at_hi) = (builder_for(segments), builder_for(segments));
        let mut sample = Vec::new();
        for segment in segments {
            segment.count_losses(range.lo, &mut at_lo);
            segment.count_losses(range.hi, &mut at_hi);
            let stride = segment
                .cuts
                .len()
                .div_ceil(SAMPLED_STEPS_PER_SEGMENT)
                .max(1);
            sample.extend(segment.cuts.chunks(stride).map(|cuts| SampledStep {
                cut: cuts[0],
                weight: cuts.len() as u64,
            }));
        }
        Self {
            losses_at_lo: at_lo.finish(),
            losses_at_hi: at_hi.finish(),
            sample,
        }
    }

    pub fn union(summaries: &[Self]) -> Self {
        let samples = summaries.iter().flat_map(|summary| &summary.sample);
        Self {
            losses_at_lo: Tally::union(summaries.iter().map(|summary| &summary.losses_at_lo)),
            losses_at_hi: Tally::union(summaries.iter().map(|summary| &summary.losses_at_hi)),
            sample: samples.copied().collect(),
        }
    }

    /// A range around the cut that has about `fraction_below` of the steps below it. It is strictly
    /// narrower than `range`, the summary's own, which must have two cuts or more inside.
    pub fn narrower_range(&self, range: CutRange, fraction_below: f64) -> CutRange {
        let mut sample = self.sample.clone();
        sample.sort_unstable_by_key(|step| step.cut);
        let total: u64 = sample.iter().map(|step| step.weight).sum();
        let quantile = |fraction: f64| {
            let mut so_far = 0;
            let reached = sample.iter().find(|step| {
                so_far += step.weight;
                so_far as f64 >= fraction * total as f64
            });
            reached.or(sample.last()).map_or(range.hi, |step| step.cut)
        };
        let lowest = quantile(fraction_below - REACH);
        let narrower = CutRange::new(lowest - 1, quantile(fraction_below + REACH));
        if narrower == range {
            // So many steps are tied that only a single cut is sure to be narrower.
            return CutRange::around(quantile(fraction_below));
        }
        narrower
    }
}
