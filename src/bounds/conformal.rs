//! Conformal risk control, which holds on average over calibration sets and has no δ.

use super::by_limit::Limit;
use crate::error::{Error, Result};
use crate::tails::binomial::whole_if_near;
use crate::tally::Tally;

pub struct Conformal;

impl Limit for Conformal {
    fn upper(&self, losses: &Tally, _delta: f64) -> f64 {
        (whole_if_near(losses.sum()) + 1.0) / (losses.count() as f64 + 1.0)
    }

    fn p_value(&self, _losses: &Tally, _risk: f64) -> Result<f64> {
        Err(Error::Invalid(
            "the conformal bound holds only on average, so it has no p-value; use bound=\"gaffke\""
                .into(),
        ))
    }
}
