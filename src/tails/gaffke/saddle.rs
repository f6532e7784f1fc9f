//! The saddle of M(z)/z on the real line, and the function as seen from there.

use super::not_converged;
use crate::error::Result;
use crate::tails::deviance::deviance;
use crate::tally::{Run, Tally};

/// The factor (1 − weight · s)^−count.
#[derive(Debug, Clone, Copy)]
pub struct Factor {
    pub weight: f64,
    pub count: f64,
}

/// M(z)/z at z = t + s/σ is M(t)/t times the product of the factors.
pub struct Saddle {
    /// ln(M(t) / (tσ)).
    pub ln_scale: f64,
    /// Scaled so that Σ count · weight² = 1.
    pub factors: Vec<Factor>,
    /// Σ count · weight, which would be 0 if t were exact.
    pub tilt: f64,
}

impl Saddle {
    /// For a `risk` strictly between the least loss and 1.
    pub fn find(losses: &Tally, risk: f64) -> Result<Self> {
        let extra = Run {
            // A loss may be over 1 by a rounding error.
            loss: losses.runs().last().map_or(1.0, |run| run.loss.max(1.0)),
            count: 1,
        };
        let runs = || losses.runs().iter().chain([&extra]);
        let mut factors = Vec::with_capacity(losses.runs().len() + 2);
        factors.extend(runs().map(|run| Factor {
            weight: run.loss - risk,
            count: run.count as i64 as f64,
        }));
        let t = locate(&factors, extra.loss - risk)?;

        // At large n the first-order terms are huge and nearly cancel, so those of the factors
        // near 1 are added up apart, exactly. Weights are in units of 1/t for now.
        let (mut drift, mut drifting) = (ExactSum::default(), 0.0);
        let (mut ln_m, mut slope, mut variance) = (0.0, -1.0, 1.0);
        for (factor, run) in factors.iter_mut().zip(runs()) {
            let x = t * factor.weight;
            factor.weight = x / (1.0 - x);
            variance += factor.count * factor.weight * factor.weight;
            if x.abs() < 0.125 {
                drift.add_product(factor.count, run.loss);
                drifting += factor.count;
                ln_m += factor.count * deviance(1.0, 1.0 - x, -x);
                slope += factor.count * x * factor.weight;
            } else {
                ln_m -= factor.count * (1.0 - x).ln();
                slope += factor.count * factor.weight;
            }
        }
        drift.add_product(drifting, -risk);
        let drift = t * drift.value();

        factors.push(Factor {
            weight: -1.0,
            count: 1.0,
        });
        let scale = variance.sqrt().recip();
        factors.iter_mut().for_each(|factor| factor.weight *= scale);
        Ok(Self {
            ln_scale: ln_m + drift + scale.ln(),
            factors,
            tilt: (slope + drift) * scale,
        })
    }
}

/// Solves Σ count · x/(1 − x) = 1, with x = t · weight, for t between 0 and the pole at 1/`top`.
fn locate(factors: &[Factor], top: f64) -> Result<f64> {
    let (mut count, mut first, mut second) = (0.0, 0.0, 0.0);
    for factor in factors {
        count += factor.count;
        first += factor.count * factor.weight;
        second += factor.count * factor.weight * factor.weight;
    }
    // No negative term is under −1, and no positive one over the top's: that brackets the root.
    let edge = 0.5 / (count + 1.0);
    let (mut low, mut high) = (edge / top, (1.0 - edge) / top);
    let mut t = 2.0 / (first + (first * first + 4.0 * second).sqrt());
    for round in 0..200 {
        // A Newton's method that has not finished by now takes turns with bisection.
        if !(low < t && t < high) || (round > 12 && round % 2 == 0) {
            let odds = |t: f64| t * top / (1.0 - t * top);
            t = 1.0 / (top + top / (odds(low) * odds(high)).sqrt());
        }
        let (mut slope, mut variance) = (-1.0, 1.0);
        for factor in factors {
            let x = t * factor.weight;
            let weight = x / (1.0 - x);
            slope += factor.count * weight;
            variance += factor.count * weight * weight;
        }
        if slope < 0.0 {
            low = t;
        } else {
            high = t;
        }
        // Newton's step for the equation times (1 − t · top), which is free of that pole.
        let step = slope / (variance + slope * (1.0 - t * top / (1.0 - t * top)));
        if slope * slope < 1e-12 * variance {
            return Ok(t - t * step);
        }
        if step.abs() < f64::EPSILON || high - low < 4.0 * f64::EPSILON * t {
            return Ok(t);
        }
        t -= t * step;
    }
    Err(not_converged("saddle point"))
}

/// A sum of products with twice a float's digits.
#[derive(Default)]
struct ExactSum {
    sum: f64,
    lost: f64,
}

impl ExactSum {
    #[inline]
    fn add_product(&mut self, count: f64, value: f64) {
        let product = count * value;
        if count > 2.0 {
            self.lost += count.mul_add(value, -product);
        }
        let next = self.sum + product;
        let taken = next - self.sum;
        self.lost += (self.sum - (next - taken)) + (product - taken);
        self.sum = next;
    }

    fn value(&self) -> f64 {
        self.sum + self.lost
    }
}
