//! Hoeffding's bound, which knows only the mean and the range.

use super::by_limit::LimitBound;
use crate::error::Result;
use crate::tally::Tally;

pub struct Hoeffding;

impl LimitBound for Hoeffding {
    fn upper(&self, losses: &Tally, delta: f64) -> f64 {
        losses.mean() + (-delta.ln() / (2.0 * losses.count() as f64)).sqrt()
    }

    fn p_value(&self, losses: &Tally, risk: f64) -> Result<f64> {
        let gap = (risk - losses.mean()).max(0.0);
        Ok((-2.0 * losses.count() as f64 * gap * gap).exp())
    }
}
