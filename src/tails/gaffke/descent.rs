//! f(0) = (1/π) Im ∫ exp φ(s) ds, along the path of steepest descent φ(s) = −u²/2.
//!
//! On that path nothing oscillates, even with rare losses at huge n, and the trapezoid rule in u
//! converges faster than any power of its spacing. φ′ has a positive imaginary part in the upper
//! half-plane, so φ is one-to-one there: a root finder that stays in it cannot find a wrong root.

use std::f64::consts::PI;

use num_complex::Complex64;

use super::exponent::{Derivatives, Exponent};
use super::factors::totals;
use super::not_converged;
use super::saddle::Saddle;
use crate::error::Result;

/// This is over ten times the largest relative error of [`rough_density`] that a search could find.
pub const ROUGH_ERROR: f64 = 0.01;
/// About five nodes this far apart give that accuracy.
const ROUGH_SPACING: f64 = 1.0;
/// Each of those nodes is located well within the rule's own error.
const ROUGH_TOLERANCE: f64 = 1e-4;

/// The spacings that [`density`] tries. The first is small enough even where the rule agrees by
/// chance with its check.
const SPACINGS: [f64; 3] = [0.18, 0.09, 0.045];
/// Each node is located well within the accuracy that [`density`] promises.
const NODE_TOLERANCE: f64 = 1e-11;
/// If the rule is this close to that with twice the spacing, it is itself far closer to the truth.
const AGREEMENT: f64 = 1e-8;
/// Here exp(−u²/2) is under 1e-55, so a sum that has not ended has gone wrong.
const LAST_U: f64 = 16.0;

/// A point takes one or two corrections as a rule. This only keeps a failure from looping forever.
const MOST_CORRECTIONS: usize = 200;
/// A correction moves a point by at most this fraction of its distance from the real line, which
/// keeps it in the upper half-plane.
const LARGEST_REACH: f64 = 0.5;
/// However little a node counts, it is located this well, as the next one starts from it.
const LOOSEST_TOLERANCE: f64 = 1e-3;

/// f(0), to a relative error under [`ROUGH_ERROR`].
pub fn rough_density(saddle: &Saddle) -> Result<f64> {
    Ok(trapezoid(saddle, ROUGH_SPACING, ROUGH_TOLERANCE)?.fine)
}

/// f(0), to a relative error under 1e-10.
pub fn density(saddle: &Saddle) -> Result<f64> {
    for spacing in SPACINGS {
        let Rules { fine, coarse } = trapezoid(saddle, spacing, NODE_TOLERANCE)?;
        if (fine - coarse).abs() < AGREEMENT * fine {
            return Ok(fine);
        }
    }
    Err(not_converged("integral"))
}

/// The trapezoid rule with all its nodes, and with every other one.
struct Rules {
    fine: f64,
    coarse: f64,
}

/// Each node's term may be off by about `tolerance`.
fn trapezoid(saddle: &Saddle, spacing: f64, tolerance: f64) -> Result<Rules> {
    let mut exponent = Exponent::new(&saddle.factors);
    let mut point = Point::start(saddle);
    // The saddle's own term is 1, and the rule halves it, as it is at the end.
    let (mut all_terms, mut even_terms) = (0.5, 0.5);
    for node in 1..=(LAST_U / spacing) as u32 {
        let u = f64::from(node) * spacing;
        let height = (-0.5 * u * u).exp();
        let expected_term = height * point.velocity.l1_norm();
        point = point.advance(&mut exponent, u, spacing, tolerance / expected_term)?;
        // φ leaves out the tilt, so that its saddle is exactly at 0. Its exponential is put back.
        let tilt = saddle.tilt * point.s;
        let term = height * point.velocity * (1.0 + tilt * (1.0 + 0.5 * tilt));
        all_terms += term.im;
        if node % 2 == 0 {
            even_terms += term.im;
        }
        // The next term is smaller by about exp(−u · spacing), or at worst by its root.
        if term.l1_norm() < tolerance * (1.0 + u * spacing) {
            return Ok(Rules {
                fine: all_terms * spacing / PI,
                coarse: even_terms * 2.0 * spacing / PI,
            });
        }
    }
    Err(not_converged("integral"))
}

/// A point of the path, with its derivatives in u.
struct Point {
    s: Complex64,
    velocity: Complex64,
    acceleration: Complex64,
    jerk: Complex64,
}

impl Point {
    /// The saddle, from the reversed series of φ = s²/2 + third · s³/3 + fourth · s⁴/4 + ….
    fn start(saddle: &Saddle) -> Self {
        let [third, fourth] = totals(&saddle.factors, |weight| [weight.powi(3), weight.powi(4)]);
        Self {
            s: Complex64::ZERO,
            velocity: Complex64::I,
            acceleration: (2.0 / 3.0 * third).into(),
            jerk: Complex64::I * (1.5 * fourth - 5.0 / 3.0 * third * third),
        }
    }

    /// The point at `u`, one `spacing` further on, with a relative error of about `tolerance`.
    fn advance(
        &self,
        exponent: &mut Exponent,
        u: f64,
        spacing: f64,
        tolerance: f64,
    ) -> Result<Self> {
        // The last point's Taylor series predicts this one, and φ(s) = −u²/2 then corrects it.
        let bend = self.acceleration + spacing / 3.0 * self.jerk;
        let mut s = self.s + spacing * (self.velocity + 0.5 * spacing * bend);
        s.im = s.im.max((1.0 - LARGEST_REACH) * self.s.im);
        for _ in 0..MOST_CORRECTIONS {
            let Derivatives {
                value,
                first,
                second,
                third,
            } = exponent.at(s);
            let inverse = first.inv();
            let newton = -(value + 0.5 * u * u) * inverse;
            // Every pole and every other saddle is real, so Im s is the scale on which φ bends.
            let reach = newton.norm_sqr().sqrt() / s.im;
            if reach > LARGEST_REACH {
                s += newton * (LARGEST_REACH / reach);
                continue;
            }
            // Reversing φ's cubic Taylor series gives Newton's correction two more orders.
            let (a, b) = (0.5 * second * inverse, third * inverse / 6.0);
            let shift = newton * (1.0 - newton * (a - newton * (2.0 * a * a - b)));
            s += shift;
            if reach.powi(3) < tolerance.min(LOOSEST_TOLERANCE) {
                // The derivatives in u come from differentiating φ(s) = −u²/2 three times.
                let inverse = (first + shift * (second + 0.5 * shift * third)).inv();
                let second = second + shift * third;
                let velocity = -u * inverse;
                let acceleration = -(1.0 + second * velocity * velocity) * inverse;
                let pull = third * velocity * velocity + 3.0 * second * acceleration;
                return Ok(Self {
                    s,
                    velocity,
                    acceleration,
                    jerk: -pull * velocity * inverse,
                });
            }
        }
        Err(not_converged("path"))
    }
}
