//! Pinelis and Utev's bound, for unbounded losses whose coefficient of variation is limited.

use super::by_tail::Tail;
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

impl Tail for PinelisUtev {
    const RANGE: f64 = f64::INFINITY;

    fn ln_p(&self, losses: &Tally) -> Result<impl Fn(f64) -> Result<f64>> {
        let mean = losses.mean();
        let rate = losses.count() as f64 / (self.cv * self.cv + 1.0);
        Ok(move |risk: f64| {
            let share = if mean == 0.0 {
                0.0
            } else {
                (mean / risk).min(1.0)
            };
            Ok(-rate * deviance(share, 1.0, 1.0 - share))
        })
    }
}
