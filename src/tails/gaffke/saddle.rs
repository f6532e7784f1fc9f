//! The saddle of M(z)/z on the real line, and the function as seen from there.

use super::factors::{Factor, totals};
use super::not_converged;
use crate::error::Result;
use crate::rounding::ExactSum;
use crate::tails::deviance::{LOG_REMAINDER_REACH, log_remainder};
use crate::tally::{Run, Tally};

/// The search takes a handful of rounds as a rule. This only keeps a failure from looping forever.
const MOST_ROUNDS: usize = 200;
/// If Newton's method has not finished after this many rounds, it takes turns with bisection.
const NEWTON_ROUNDS: usize = 12;
/// Once the squared tilt is under this, one more of Newton's corrections leaves next to none.
const SQUARED_TILT_TOLERANCE: f64 = 1e-12;

/// M(z)/z at z = t + s/σ is M(t)/t times the product of the factors.
pub struct Saddle {
    /// ln(M(t) / (tσ)).
    pub ln_scale: f64,
    /// They are scaled so that Σ count · weight² = 1.
    pub factors: Vec<Factor>,
    /// Σ count · weight, which would be 0 if t were exact.
    pub tilt: f64,
}

impl Saddle {
    /// The `risk` must be strictly between the least loss and 1.
    pub fn find(losses: &Tally, risk: f64) -> Result<Self> {
        let extra = Run {
            // A loss may be over 1 by a rounding error.
            loss: losses.runs().last().map_or(1.0, |run| run.loss.max(1.0)),
            count: 1,
        };
        let mut factors = Vec::with_capacity(losses.runs().len() + 2);
        factors.extend(losses.runs().iter().chain([&extra]).map(|run| Factor {
            weight: run.loss - risk,
            count: run.count as i64 as f64,
        }));
        let t = solve_for_saddle(&factors, extra.loss - risk)?;

        // At large n the first-order terms are huge and nearly cancel, so those of the factors
        // near 1 are added up apart, exactly.
        let observed = &factors[..losses.runs().len()];
        let near = observed.partition_point(|factor| t * factor.weight < -LOG_REMAINDER_REACH)
            ..observed.partition_point(|factor| t * factor.weight <= LOG_REMAINDER_REACH);
        let drift = t * exact_excess(&losses.runs()[near.clone()], risk);
        let [mut ln_m, mut slope] = totals(&factors[near.clone()], |weight| {
            let x = t * weight;
            [log_remainder(x), x * x / (1.0 - x)]
        });
        for factor in factors[..near.start].iter().chain(&factors[near.end..]) {
            let x = t * factor.weight;
            ln_m -= factor.count * (1.0 - x).ln();
            slope += factor.count * (x / (1.0 - x));
        }

        // Weights are in units of 1/t at first, in which that of 1/z is −1.
        for factor in &mut factors {
            factor.weight = t * factor.weight / (1.0 - t * factor.weight);
        }
        factors.push(Factor {
            weight: -1.0,
            count: 1.0,
        });
        let [variance] = totals(&factors, |weight| [weight * weight]);
        let scale = variance.sqrt().recip();
        factors.iter_mut().for_each(|factor| factor.weight *= scale);
        Ok(Self {
            ln_scale: ln_m + drift + scale.ln(),
            factors,
            tilt: (slope + drift - 1.0) * scale,
        })
    }
}

/// Solves Σ count · x/(1 − x) = 1, with x = t · weight, for t between 0 and the pole at 1/`top`.
fn solve_for_saddle(factors: &[Factor], top: f64) -> Result<f64> {
    let [count, first, second] = totals(factors, |weight| [1.0, weight, weight * weight]);
    // No negative term is under −1, and no positive one over the top's: that brackets the root.
    let edge = 0.5 / (count + 1.0);
    let (mut low, mut high) = (edge / top, (1.0 - edge) / top);
    // The first guess solves the equation's series up to t².
    let mut t = 2.0 / (first + (first * first + 4.0 * second).sqrt());
    for round in 0..MOST_ROUNDS {
        if !(low < t && t < high) || (round > NEWTON_ROUNDS && round % 2 == 0) {
            // The root may be very near either end, so the bracket is halved in its log-odds.
            let odds = |t: f64| t * top / (1.0 - t * top);
            t = 1.0 / (top + top / (odds(low) * odds(high)).sqrt());
        }
        let [first, second] = totals(factors, |weight| {
            let weight = t * weight / (1.0 - t * weight);
            [weight, weight * weight]
        });
        let (slope, variance) = (first - 1.0, second + 1.0);
        if slope < 0.0 {
            low = t;
        } else {
            high = t;
        }
        // This is Newton's correction for the equation times (1 − t · top), which is free of that
        // pole.
        let correction = slope / (variance + slope * (1.0 - t * top / (1.0 - t * top)));
        if slope * slope < SQUARED_TILT_TOLERANCE * variance {
            return Ok(t - t * correction);
        }
        if correction.abs() < f64::EPSILON || high - low < 4.0 * f64::EPSILON * t {
            return Ok(t);
        }
        t -= t * correction;
    }
    Err(not_converged("saddle point"))
}

/// Σ count · (loss − risk), worked with twice a float's digits.
fn exact_excess(runs: &[Run], risk: f64) -> f64 {
    let examples: u64 = runs.iter().map(|run| run.count).sum();
    let terms = runs.iter().map(|run| (run.count, run.loss));
    let mut sum = ExactSum::default();
    for (count, value) in terms.chain([(examples, -risk)]) {
        let times = count as i64 as f64;
        let product = times * value;
        // A product with 1 or 2 is exact, and a fused multiply-add may be a slow call.
        if count > 2 {
            sum.lost += times.mul_add(value, -product);
        }
        sum.add(product);
    }
    sum.total()
}
