//! Gaffke's p-value: P(Σ cᵢEᵢ > 0), where the Eᵢ are standard exponentials and the cᵢ are the
//! losses, with one more of 1, less the risk.
//!
//! With M(z) = Π 1/(1 − z cᵢ), it is the integral of M(z)/z up through that function's saddle t.
//! Seen from there 1/z is one more factor, and p = M(t)/(tσ) · f(0), where f is the density of a
//! sum of signed exponentials with mean 0 and variance 1. `saddle` finds the first part, and
//! `descent` the second.

mod descent;
mod exponent;
mod factor;
mod saddle;

use super::binomial;
use super::level::{Search, ln_level, rounded_up};
use crate::error::{Error, Result};
use crate::tally::Tally;
use saddle::Saddle;

/// Past this, the saddle can lie closer to a pole than floats resolve.
const MAX_EXAMPLES: u64 = 10_000_000_000_000;

/// f is log-concave, so 1/√12 ≤ f(0) ≤ 1/√2 (Fradelizi 1999). These are the logarithms,
/// widened by 2% for a saddle that is not exact.
const LN_DENSITY_RANGE: [f64; 2] = [-1.263, -0.326];

/// Added to ln p, so that the integral's error falls on the safe side.
const ALLOWANCE: f64 = 1e-10;

/// ln p, rounded up.
pub fn ln_p_value(losses: &Tally, risk: f64) -> Result<f64> {
    match closed_form(losses, risk)? {
        Some(ln_p) => Ok(ln_p),
        None => integrate(&Saddle::find(losses, risk)?),
    }
}

/// Whether the p-value is at most `delta`, with no more work than it takes to tell.
pub fn passes(losses: &Tally, risk: f64, delta: f64) -> Result<bool> {
    let level = ln_level(delta);
    if let Some(ln_p) = closed_form(losses, risk)? {
        return Ok(ln_p <= level);
    }
    let saddle = Saddle::find(losses, risk)?;
    let allowed = level - saddle.ln_scale;
    if !(LN_DENSITY_RANGE[0]..LN_DENSITY_RANGE[1]).contains(&allowed) {
        return Ok(allowed >= LN_DENSITY_RANGE[1]);
    }
    let margin = allowed - descent::rough_density(&saddle)?.ln();
    if margin.abs() > descent::ROUGH_ERROR {
        return Ok(margin > 0.0);
    }
    Ok(integrate(&saddle)? <= level)
}

/// The smallest risk that passes, rounded up.
pub fn upper(losses: &Tally, delta: f64) -> Result<f64> {
    let mut search = Search::around(
        losses.mean(),
        losses.scatter(),
        losses.count() as f64,
        delta,
    );
    if ones_if_binary(losses).is_none() {
        search.tolerance = 1e-12;
    }
    search.run(delta, |risk| ln_p_value(losses, risk))
}

/// How many losses are 1, if all the others are 0.
pub fn ones_if_binary(losses: &Tally) -> Option<u64> {
    losses
        .runs()
        .iter()
        .try_fold(0, |ones, run| match run.loss {
            0.0 => Some(ones),
            1.0 => Some(run.count),
            _ => None,
        })
}

fn closed_form(losses: &Tally, risk: f64) -> Result<Option<f64>> {
    if risk >= 1.0 {
        return Ok(Some(f64::NEG_INFINITY));
    }
    if losses.runs().first().is_none_or(|run| run.loss >= risk) {
        return Ok(Some(0.0));
    }
    let count = losses.count();
    if let Some(ones) = ones_if_binary(losses) {
        let ln_p = binomial::ln_cdf(ones as f64, count as f64, risk)?;
        return Ok(Some(rounded_up(ln_p)));
    }
    if count > MAX_EXAMPLES {
        return Err(Error::Invalid(format!(
            "the gaffke bound takes up to 10**13 examples, got {count}; use bound=\"bernstein\""
        )));
    }
    Ok(None)
}

fn integrate(saddle: &Saddle) -> Result<f64> {
    Ok((saddle.ln_scale + descent::density(saddle)?.ln() + ALLOWANCE).min(0.0))
}

#[cold]
fn not_converged(what: &str) -> Error {
    Error::Invalid(format!(
        "the gaffke bound's {what} did not converge; please report this, and meanwhile use \
         bound=\"hoeffding-bentkus\""
    ))
}

#[cfg(test)]
mod tests;
