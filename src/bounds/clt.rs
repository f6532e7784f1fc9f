//! The central limit theorem's bound, which holds only as n grows.

use super::by_limit::LimitBound;
use super::spread::Spread;
use crate::error::Result;
use crate::tails::normal;
use crate::tally::Tally;

pub struct Clt;

impl LimitBound for Clt {
    /// A standard error takes two losses.
    const FEWEST_LOSSES: u64 = 2;

    fn upper(&self, losses: &Tally, delta: f64) -> f64 {
        Spread::of(losses).limit(normal::upper_quantile(delta))
    }

    fn p_value(&self, losses: &Tally, risk: f64) -> Result<f64> {
        let Spread {
            mean,
            standard_error,
            ..
        } = Spread::of(losses);
        if standard_error == 0.0 {
            return Ok(f64::from(mean > risk));
        }
        Ok(normal::tail((risk - mean) / standard_error))
    }

    fn envelope(&self, losses: &Tally, delta: f64) -> f64 {
        Spread::of(losses).envelope(normal::upper_quantile(delta))
    }
}
