//! Maurer and Pontil's empirical Bernstein bound. With x = √(2 ln(2/δ)), the limit is
//! mean + x · standard error + 7x² / (6(n − 1)).

use std::f64::consts::LN_2;

use super::by_limit::LimitBound;
use super::spread::Spread;
use crate::error::Result;
use crate::tally::Tally;

pub struct Bernstein;

impl LimitBound for Bernstein {
    /// A standard error takes two losses.
    const FEWEST_LOSSES: u64 = 2;

    fn upper(&self, losses: &Tally, delta: f64) -> f64 {
        limit_by(Spread::limit, losses, delta)
    }

    fn p_value(&self, losses: &Tally, risk: f64) -> Result<f64> {
        let spread = Spread::of(losses);
        let gap = risk - spread.mean;
        if gap <= 0.0 {
            return Ok(1.0);
        }
        // The limit is a quadratic in x. This form of its positive root has no cancellation.
        let root = (spread.standard_error.powi(2) + 4.0 * range_term(&spread) * gap).sqrt();
        let x = 2.0 * gap / (spread.standard_error + root);
        Ok((2.0 * (-0.5 * x * x).exp()).min(1.0))
    }

    fn envelope(&self, losses: &Tally, delta: f64) -> f64 {
        limit_by(Spread::envelope, losses, delta)
    }
}

/// The limit, with `mean_and_error` to supply its first two terms.
fn limit_by(mean_and_error: fn(&Spread, f64) -> f64, losses: &Tally, delta: f64) -> f64 {
    let spread = Spread::of(losses);
    let x_squared = 2.0 * (LN_2 - delta.ln());
    mean_and_error(&spread, x_squared.sqrt()) + range_term(&spread) * x_squared
}

/// The coefficient of x².
fn range_term(spread: &Spread) -> f64 {
    7.0 / (6.0 * (spread.count - 1.0))
}
