//! Conformal risk control, which holds on average over calibration sets and has no δ.
//!
//! The limit is the mean loss with one more example, whose loss is taken to be 1. The next example
//! is exchangeable with the others and has a loss of at most 1, so its expected loss is within it.
//! That needs a monotone loss which is within the target at the safe end, for every example.

use super::by_limit::LimitBound;
use crate::error::{Error, Result};
use crate::tails::binomial::integer_if_near;
use crate::tally::Tally;

pub struct Conformal;

impl LimitBound for Conformal {
    fn upper(&self, losses: &Tally, _delta: f64) -> f64 {
        (integer_if_near(losses.sum()) + 1.0) / (losses.count() as f64 + 1.0)
    }

    fn p_value(&self, _losses: &Tally, _risk: f64) -> Result<f64> {
        Err(Error::Invalid(
            "the conformal bound holds only on average, so it has no p-value; use bound=\"gaffke\""
                .into(),
        ))
    }
}
