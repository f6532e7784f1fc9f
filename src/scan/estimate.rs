//! Estimating, from one sample's window, the range that holds λ̂ of all the data.
//!
//! The sample's losses are repeated to the size of the data, and tested against a target that is
//! moved by the sample's error: up for the range's low end, and down for its high end.

use borsh::{BorshDeserialize, BorshSerialize};

use super::bisect::{COARSE_RUNS, MIDDLE, first_pivot};
use super::window::Window;
use crate::bounds::{Target, Test};
use crate::error::Result;
use crate::numbers::CutRange;
use crate::tally::Tally;

/// Reading only parts of each example adds an error that the losses' spread does not show. This
/// much mean loss is allowed for it, for each standard error of margin.
const ERROR_OF_PARTIAL_ROWS: f64 = 0.002;
/// A bisection stops once one step in this many is undecided, as the margin is far wider than that.
const RESOLUTION: usize = 1 << 10;

/// Which part of the data to read, and how far to trust it.
#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Sample {
    pub row_stride: usize,
    pub element_stride: usize,
    /// The standard errors to allow for on either side.
    pub margin: f64,
}

impl Sample {
    /// The part of the sample's `window` that probably holds the answer of `test`.
    pub fn likely_range(self, window: &Window, test: &Test) -> Result<CutRange> {
        let mut range = window.range;
        if window.summary.is_some() {
            return Ok(range);
        }
        let max_risk = test.target.max_risk;
        let fixed_error = self.fixed_error(window.steps(), max_risk);
        let error = |losses: &Tally| self.margin * self.standard_error(losses) + fixed_error;
        let may_pass = |losses: &Tally| self.would_clear(test, losses, max_risk + error(losses));
        let will_pass = |losses: &Tally| self.would_clear(test, losses, max_risk - error(losses));
        let tolerated_steps = window.steps() / RESOLUTION;

        let mut candidates = window.clone();
        let losses_at_lo = window.tally_at(range.lo);
        if !may_pass(&losses_at_lo)? {
            let pivot = first_pivot(&losses_at_lo, &window.tally_at(range.hi), max_risk);
            let bisected = window.bisect(may_pass, pivot, tolerated_steps)?;
            let lowest_undecided = bisected.rest.cuts().min().copied();
            let lowest_passing = bisected.lowest.map(|lowest| lowest.cut);
            // Starting just below a step, and no lower, leaves one cut inside where levels are
            // tied.
            range.lo = lowest_undecided.or(lowest_passing).unwrap_or(range.hi) - 1;
            candidates = window.narrowed(range.lo, range.hi);
        }
        if let Some(lowest) = candidates
            .bisect(will_pass, MIDDLE, tolerated_steps)?
            .lowest
        {
            range.hi = lowest.cut;
        }
        Ok(range)
    }

    /// The error of the sample's mean loss as an estimate of that of all the data.
    fn standard_error(self, losses: &Tally) -> f64 {
        let fraction_unseen = 1.0 - 1.0 / self.row_stride as f64;
        (losses.scatter() * fraction_unseen).sqrt() / losses.count() as f64
    }

    /// The error to allow for even where the sampled losses are all alike.
    fn fixed_error(self, steps: usize, max_risk: f64) -> f64 {
        // The mean loss moves in jumps, which are larger the fewer the steps are.
        let of_jumps = self.margin / steps.max(1) as f64 * max_risk.sqrt();
        match self.element_stride {
            1 => of_jumps,
            _ => of_jumps + self.margin * ERROR_OF_PARTIAL_ROWS,
        }
    }

    /// Whether all the data would clear `max_risk`, if they were like these `losses`.
    fn would_clear(self, test: &Test, losses: &Tally, max_risk: f64) -> Result<bool> {
        if !(max_risk > 0.0 && max_risk < 1.0) {
            return Ok(max_risk >= 1.0);
        }
        let target = Target {
            max_risk,
            ..test.target
        };
        let coarse = losses.coarsened(COARSE_RUNS);
        test.bound
            .clears(&coarse.repeated(self.row_stride as u64), target)
    }
}
