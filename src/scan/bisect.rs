//! Bisecting a window's steps without sorting them.
//!
//! Each round tries the cut of one sampled step, and drops the steps on the side that is ruled out,
//! with the examples that this settles. So all rounds together cost about as much as two.

use super::few_steps::FEW_STEPS;
use super::window::Window;
use crate::error::Result;
use crate::numbers::Cut;
use crate::tally::Tally;

/// The first pivot of a bisection that knows nothing of where its answer is.
pub const MIDDLE: f64 = 0.5;
/// A guess tests a tally of this many runs, which places a bound well within one step as a rule.
pub const COARSE_RUNS: usize = 1 << 10;
/// The median of this many steps is within a few percent of the true one, and is quick to find.
const MOST_SAMPLED_STEPS: usize = 255;
/// A bound is above the mean loss, so λ̂ is above the cut where that mean meets the target. The
/// first pivot goes lower still, by this factor, as steps differ in size.
const PIVOT_CAUTION: f64 = 1.25;
/// The first pivot has at most this fraction of the steps below it, as a sample places a more
/// extreme one poorly.
const HIGHEST_FIRST_PIVOT: f64 = 0.9;

/// A cut, with the losses there.
pub struct LossesAt {
    pub cut: Cut,
    pub losses: Tally,
}

pub struct Bisected {
    /// The lowest step's cut at which the condition was seen to hold.
    pub lowest: Option<LossesAt>,
    /// The window just below that cut, with the steps that were left undecided.
    pub rest: Window,
}

impl Window {
    /// Looks for the lowest step at whose cut a condition `holds`, given that it then holds at all
    /// higher cuts. The first pivot has the fraction `first_pivot` of the steps below it. It stops
    /// once no more than `tolerated_steps` are undecided.
    pub(super) fn bisect(
        &self,
        mut holds: impl FnMut(&Tally) -> Result<bool>,
        first_pivot: f64,
        tolerated_steps: usize,
    ) -> Result<Bisected> {
        let (mut rest, mut lowest, mut pivot) = (self.clone(), None, first_pivot);
        while rest.steps() > tolerated_steps {
            if rest.steps() + rest.open_examples() <= 2 * FEW_STEPS {
                let last = rest.bisect_few_steps(holds)?;
                let lowest = last.lowest.or(lowest);
                return Ok(Bisected { lowest, ..last });
            }
            let sample = rest.sample_cuts(rest.steps().isqrt().min(MOST_SAMPLED_STEPS));
            let cut = sample[(sample.len() as f64 * pivot) as usize];
            let losses = rest.tally_at(cut);
            if holds(&losses)? {
                lowest = Some(LossesAt { cut, losses });
                rest = rest.narrowed(rest.range.lo, cut - 1);
            } else {
                rest = rest.narrowed(cut, rest.range.hi);
            }
            pivot = MIDDLE;
        }
        Ok(Bisected { lowest, rest })
    }
}

/// A fraction of a window's steps that is probably below λ̂, from the losses at its two ends. With
/// a small target, trying it first rules out far more than half of the steps.
pub fn first_pivot(at_lo: &Tally, at_hi: &Tally, max_risk: f64) -> f64 {
    let fraction_above = (max_risk - at_hi.mean()) / (at_lo.mean() - at_hi.mean());
    let fraction_below = 1.0 - PIVOT_CAUTION * fraction_above;
    // The comparison is false for the NaN that a window without examples gives.
    if fraction_below > MIDDLE {
        fraction_below.min(HIGHEST_FIRST_PIVOT)
    } else {
        MIDDLE
    }
}
