//! Gaffke's p-value: P(Σ cᵢEᵢ > 0), where the Eᵢ are standard exponentials and the cᵢ are the
//! losses, with one more of 1, less the risk.
//!
//! With M(z) = Π 1/(1 − z cᵢ), it is the integral of M(z)/z up through that function's saddle t.
//! Seen from there 1/z is one more factor, and p = M(t)/(tσ) · f(0), where f is the density of a
//! sum of signed exponentials with mean 0 and variance 1. `saddle` finds the first part, and
//! `descent` the second.

mod descent;
mod exponent;
mod factors;
mod saddle;

use std::ops::Range;

use super::binomial;
use super::inversion::Inversion;
use super::safe_logs::{ln_delta, rounded_up};
use crate::error::{Error, Result};
use crate::tally::Tally;
use saddle::Saddle;

/// Past this, the saddle can lie closer to a pole than floats resolve.
const MAX_EXAMPLES: u64 = 10_000_000_000_000;

/// f is log-concave, so 1/√12 ≤ f(0) ≤ 1/√2 (Fradelizi 1999). This is the range of its logarithm,
/// widened by 2% for a saddle that is not exact.
const LN_DENSITY_RANGE: Range<f64> = -1.263..-0.326;

/// The integral is too inexact for a limit to be found more closely than this.
const LIMIT_TOLERANCE: f64 = 1e-12;

/// This is added to ln p, so that the integral's error falls on the safe side.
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
    let ln_delta = ln_delta(delta);
    if let Some(ln_p) = closed_form(losses, risk)? {
        return Ok(ln_p <= ln_delta);
    }
    // Most calls are far from the limit, where the density's range or a rough value will decide.
    let saddle = Saddle::find(losses, risk)?;
    let allowed_ln_density = ln_delta - saddle.ln_scale;
    if !LN_DENSITY_RANGE.contains(&allowed_ln_density) {
        return Ok(allowed_ln_density >= LN_DENSITY_RANGE.end);
    }
    let margin = allowed_ln_density - descent::rough_density(&saddle)?.ln();
    if margin.abs() > descent::ROUGH_ERROR {
        return Ok(margin > 0.0);
    }
    Ok(integrate(&saddle)? <= ln_delta)
}

/// The smallest risk that passes, rounded up.
pub fn upper(losses: &Tally, delta: f64) -> Result<f64> {
    let mut inversion = Inversion::for_losses(losses, delta);
    if ones_if_binary(losses).is_none() {
        inversion.tolerance = LIMIT_TOLERANCE;
    }
    inversion.smallest_passing_risk(delta, |risk| ln_p_value(losses, risk))
}

/// How many losses are 1, if all the others are 0.
fn ones_if_binary(losses: &Tally) -> Option<u64> {
    losses
        .runs()
        .iter()
        .try_fold(0, |ones, run| match run.loss {
            0.0 => Some(ones),
            1.0 => Some(run.count),
            _ => None,
        })
}

/// ln p, where it takes no integral.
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
