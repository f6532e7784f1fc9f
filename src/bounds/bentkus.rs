//! Bentkus's bound: no losses in [0, 1] have a tail over e times the binomial's.

use super::by_p_value::PValueBound;
use crate::error::Result;
use crate::tails::binomial::ln_bentkus;
use crate::tally::Tally;

pub struct Bentkus;

impl PValueBound for Bentkus {
    fn ln_p(&self, losses: &Tally) -> Result<impl Fn(f64) -> Result<f64>> {
        let (total, count) = (losses.sum(), losses.count() as f64);
        Ok(move |risk| ln_bentkus(total, count, risk))
    }
}
