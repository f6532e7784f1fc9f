//! Pinelis and Utev's bound, for unbounded losses whose coefficient of variation is limited.
//!
//! With u the mean loss over the risk, at most 1, ln p = −n (1 − u + u ln u) / (cv² + 1).

use super::by_p_value::PValueBound;
use crate::error::{Error, Result};
use crate::tails::deviance::deviance;
use crate::tally::Tally;

pub struct PinelisUtev {
    cv: f64,
}

impl PinelisUtev {
    pub fn new(cv: f64) -> Result<Self> {
        if !(cv.is_finite() && cv >= 0.0) {
            return Err(Error::Invalid(format!(
                "cv, the most that the loss's standard deviation can be as a multiple of its \
                 mean, must be finite and not negative, got {cv:?}"
            )));
        }
        Ok(Self { cv })
    }
}

impl PValueBound for PinelisUtev {
    const LARGEST_MEAN: f64 = f64::INFINITY;

    fn ln_p(&self, losses: &Tally) -> Result<impl Fn(f64) -> Result<f64>> {
        let mean = losses.mean();
        let rate = losses.count() as f64 / (self.cv * self.cv + 1.0);
        Ok(move |risk: f64| {
            let fraction_of_risk = if mean == 0.0 {
                0.0
            } else {
                (mean / risk).min(1.0)
            };
            Ok(-rate * deviance(fraction_of_risk, 1.0, 1.0 - fraction_of_risk))
        })
    }
}
