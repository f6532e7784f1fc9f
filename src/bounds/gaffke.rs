//! Gaffke's bound: a quantile of the losses' Dirichlet-weighted mean, with one more loss of 1.
//!
//! It is valid for independent losses of any distribution and number, as Gaffke (2005) conjectured
//! and Vlassis and Thomas proved (arXiv:2607.08415). On losses of 0 or 1 it is the binomial bound.

use super::Target;
use super::by_p_value::PValueBound;
use crate::error::Result;
use crate::tails::gaffke;
use crate::tally::Tally;

pub struct Gaffke;

impl PValueBound for Gaffke {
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
