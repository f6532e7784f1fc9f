//! The smaller of Bentkus's tail and Hoeffding's, in its relative-entropy form.
//!
//! Each is an upper bound on the same tail probability of the mean loss, so the smaller is one too,
//! and δ needs no split between them.

use super::bentkus::Bentkus;
use super::by_p_value::PValueBound;
use crate::error::Result;
use crate::tails::deviance::deviance;
use crate::tally::Tally;

pub struct HoeffdingBentkus;

impl PValueBound for HoeffdingBentkus {
    fn ln_p(&self, losses: &Tally) -> Result<impl Fn(f64) -> Result<f64>> {
        let bentkus = Bentkus.ln_p(losses)?;
        let (mean, count) = (losses.mean(), losses.count() as f64);
        Ok(move |risk: f64| {
            let mean = mean.min(risk);
            let gap = risk - mean;
            let relative_entropy =
                deviance(mean, risk, gap) + deviance(1.0 - mean, 1.0 - risk, -gap);
            Ok(bentkus(risk)?.min(-count * relative_entropy))
        })
    }
}
