//! Gaffke's bound: a quantile of the losses' Dirichlet-weighted mean, with one more loss of 1.

use super::Target;
use super::by_tail::Tail;
use crate::error::Result;
use crate::tails::gaffke;
use crate::tally::Tally;

pub struct Gaffke;

impl Tail for Gaffke {
    fn ln_p(&self, losses: &Tally) -> Result<impl Fn(f64) -> Result<f64>> {
        Ok(|risk| gaffke::ln_p_value(losses, risk))
    }

    fn upper(&self, losses: &Tally, delta: f64) -> Result<f64> {
        gaffke::upper(losses, delta)
    }

    fn passes(&self, losses: &Tally, target: Target) -> Result<bool> {
        gaffke::passes(losses, target.max_risk, target.delta)
    }

    fn safe_ln_p(&self, losses: &Tally, risk: f64) -> Result<f64> {
        gaffke::ln_p_value(losses, risk)
    }
}
