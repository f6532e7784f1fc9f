//! The exact bound for losses of 0 or 1, whose sum is binomial.

use super::by_p_value::PValueBound;
use crate::error::{Error, Result};
use crate::tails::binomial::ln_cdf;
use crate::tally::Tally;

pub struct Binomial;

impl PValueBound for Binomial {
    fn ln_p(&self, losses: &Tally) -> Result<impl Fn(f64) -> Result<f64>> {
        let mut values = losses.runs().iter().map(|run| run.loss);
        if let Some(loss) = values.find(|&loss| loss != 0.0 && loss != 1.0) {
            return Err(Error::Invalid(format!(
                "the binomial bound needs every loss to be 0 or 1 (the top of its range), but one \
                 is {loss:?} of the range; use bound=\"gaffke\", which is the same on 0/1 losses"
            )));
        }
        let (ones, count) = (losses.sum(), losses.count() as f64);
        Ok(move |risk| ln_cdf(ones, count, risk))
    }
}
