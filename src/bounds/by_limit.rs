//! Bounds that are defined by a formula for the upper limit.

use super::{Bound, Losses, Target};
use crate::error::Result;
use crate::tally::Tally;

pub trait LimitBound: Send + Sync {
    /// With fewer losses than this the limit is infinite, and only `p_value` is ever asked.
    const FEWEST_LOSSES: u64 = 1;

    fn upper(&self, losses: &Tally, delta: f64) -> f64;

    /// The δ at which the limit is `risk`.
    fn p_value(&self, losses: &Tally, risk: f64) -> Result<f64>;

    /// A limit that is at least that of any losses which are no higher than these. For a monotone
    /// bound, their own limit will do.
    fn envelope(&self, losses: &Tally, delta: f64) -> f64 {
        self.upper(losses, delta)
    }
}

pub struct ByLimit<T> {
    pub bound: T,
}

impl<T: LimitBound> Bound for ByLimit<T> {
    fn upper(&self, losses: Losses, delta: f64) -> Result<f64> {
        let losses = losses.tally();
        if losses.count() < T::FEWEST_LOSSES {
            return Ok(f64::INFINITY);
        }
        Ok(self.bound.upper(&losses, delta))
    }

    fn p_value(&self, losses: Losses, target: Target) -> Result<f64> {
        let losses = losses.tally();
        // It is asked first, as a bound without p-values must say so whatever the losses.
        let p = self.bound.p_value(&losses, target.max_risk)?;
        Ok(if losses.count() < T::FEWEST_LOSSES {
            1.0
        } else {
            p
        })
    }

    fn passes(&self, losses: Losses, target: Target) -> Result<bool> {
        let upper = self.upper(losses, target.delta)?;
        Ok(upper.is_finite() && upper <= target.max_risk)
    }

    fn clears(&self, losses: &Tally, target: Target) -> Result<bool> {
        Ok(losses.count() >= T::FEWEST_LOSSES
            && self.bound.envelope(losses, target.delta) <= target.max_risk)
    }
}
