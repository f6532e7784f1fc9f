//! Bounds that are defined by a p-value. The upper limit is the risk at which it falls to δ.

use super::{Bound, Losses, Target};
use crate::error::Result;
use crate::tails::inversion::Inversion;
use crate::tails::safe_logs::{ln_delta, rounded_up};
use crate::tally::Tally;

/// The tallies given to these methods are never empty.
pub trait PValueBound: Send + Sync {
    /// The largest mean that the losses can have.
    const LARGEST_MEAN: f64 = 1.0;

    /// ln p as a function of the risk, which is under `LARGEST_MEAN`.
    fn ln_p(&self, losses: &Tally) -> Result<impl Fn(f64) -> Result<f64>>;

    fn upper(&self, losses: &Tally, delta: f64) -> Result<f64> {
        let inversion = Inversion {
            ceiling: Self::LARGEST_MEAN,
            ..Inversion::for_losses(losses, delta)
        };
        let ln_p = self.ln_p(losses)?;
        inversion.smallest_passing_risk(delta, |risk| ln_p(risk).map(rounded_up))
    }

    fn passes(&self, losses: &Tally, target: Target) -> Result<bool> {
        Ok(self.safe_ln_p(losses, target.max_risk)? <= ln_delta(target.delta))
    }

    /// ln p at any risk, rounded up.
    fn safe_ln_p(&self, losses: &Tally, risk: f64) -> Result<f64> {
        let ln_p = self.ln_p(losses)?;
        if risk >= Self::LARGEST_MEAN {
            return Ok(f64::NEG_INFINITY);
        }
        ln_p(risk).map(rounded_up)
    }
}

pub struct ByPValue<T> {
    pub bound: T,
}

impl<T: PValueBound> Bound for ByPValue<T> {
    fn upper(&self, losses: Losses, delta: f64) -> Result<f64> {
        let losses = losses.tally();
        if losses.runs().is_empty() {
            return Ok(f64::INFINITY);
        }
        self.bound.upper(&losses, delta)
    }

    fn p_value(&self, losses: Losses, target: Target) -> Result<f64> {
        let losses = losses.tally();
        if losses.runs().is_empty() {
            return Ok(1.0);
        }
        self.bound.safe_ln_p(&losses, target.max_risk).map(f64::exp)
    }

    fn passes(&self, losses: Losses, target: Target) -> Result<bool> {
        let losses = losses.tally();
        Ok(!losses.runs().is_empty() && self.bound.passes(&losses, target)?)
    }
}
