//! Bounds that are defined by a p-value. The upper limit is the risk at which it falls to δ.

use super::{Bound, Losses, Target};
use crate::error::Result;
use crate::tails::level::{Search, ln_level, rounded_up};
use crate::tally::Tally;

/// The tallies given to these methods are never empty.
pub trait Tail: Send + Sync {
    /// The largest mean that the losses can have.
    const RANGE: f64 = 1.0;

    /// ln p as a function of the risk, which is under `RANGE`.
    fn ln_p(&self, losses: &Tally) -> Result<impl Fn(f64) -> Result<f64>>;

    fn upper(&self, losses: &Tally, delta: f64) -> Result<f64> {
        let search = Search {
            ceiling: Self::RANGE,
            ..Search::around(
                losses.mean(),
                losses.scatter(),
                losses.count() as f64,
                delta,
            )
        };
        let ln_p = self.ln_p(losses)?;
        search.run(delta, |risk| ln_p(risk).map(rounded_up))
    }

    fn passes(&self, losses: &Tally, target: Target) -> Result<bool> {
        Ok(self.safe_ln_p(losses, target.max_risk)? <= ln_level(target.delta))
    }

    /// ln p at any risk, rounded up.
    fn safe_ln_p(&self, losses: &Tally, risk: f64) -> Result<f64> {
        let ln_p = self.ln_p(losses)?;
        if risk >= Self::RANGE {
            return Ok(f64::NEG_INFINITY);
        }
        ln_p(risk).map(rounded_up)
    }
}

pub struct ByTail<T>(pub T);

impl<T: Tail> Bound for ByTail<T> {
    fn upper(&self, losses: Losses, delta: f64) -> Result<f64> {
        let losses = losses.tally();
        if losses.runs().is_empty() {
            return Ok(f64::INFINITY);
        }
        self.0.upper(&losses, delta)
    }

    fn p_value(&self, losses: Losses, target: Target) -> Result<f64> {
        let losses = losses.tally();
        if losses.runs().is_empty() {
            return Ok(1.0);
        }
        self.0.safe_ln_p(&losses, target.max_risk).map(f64::exp)
    }

    fn passes(&self, losses: Losses, target: Target) -> Result<bool> {
        let losses = losses.tally();
        Ok(!losses.runs().is_empty() && self.0.passes(&losses, target)?)
    }
}
