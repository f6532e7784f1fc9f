//! f(0) = (1/π) Im ∫ exp φ(s) ds, along the path of steepest descent φ(s) = −u²/2.
//!
//! On that path nothing oscillates, even with rare losses at huge n, and the trapezoid rule in u
//! converges faster than any power of its step. φ′ has a positive imaginary part in the upper
//! half-plane, so φ is one-to-one there: a root finder that stays in it cannot find a wrong root.

use std::f64::consts::PI;

use num_complex::Complex64;

use super::exponent::Exponent;
use super::factor::totals;
use super::not_converged;
use super::saddle::Saddle;
use crate::error::Result;

/// Over ten times the largest relative error of [`rough_density`] that a search could find.
pub const ROUGH_ERROR: f64 = 0.01;

pub fn rough_density(saddle: &Saddle) -> Result<f64> {
    Ok(trapezoid(saddle, 1.0, 1e-4)?[0])
}

/// f(0), to a relative error under 1e-10.
pub fn density(saddle: &Saddle) -> Result<f64> {
    for step in [0.18, 0.09, 0.045] {
        let [fine, coarse] = trapezoid(saddle, step, 1e-11)?;
        // The finer rule is far closer than this. The first step is small enough even where the
        // two agree by chance.
        if (fine - coarse).abs() < 1e-8 * fine {
            return Ok(fine);
        }
    }
    Err(not_converged("integral"))
}

/// The rule with this step and with twice it. Each node may be off by about `tolerance`.
fn trapezoid(saddle: &Saddle, step: f64, tolerance: f64) -> Result<[f64; 2]> {
    let mut exponent = Exponent::new(&saddle.factors);
    let mut point = Point::start(saddle);
    let mut sums = [0.5; 2];
    for node in 1..=(16.0 / step) as u32 {
        let u = f64::from(node) * step;
        let height = (-0.5 * u * u).exp();
        let size = height * point.velocity.l1_norm();
        point = point.advance(&mut exponent, u, step, tolerance / size)?;
        // φ leaves out the tilt, so that its saddle is exactly at 0.
        let tilt = saddle.tilt * point.s;
        let term = height * point.velocity * (1.0 + tilt * (1.0 + 0.5 * tilt));
        sums[0] += term.im;
        if node % 2 == 0 {
            sums[1] += term.im;
        }
        // The next term is smaller by about exp(−u · step), or at worst by its root.
        if term.l1_norm() < tolerance * (1.0 + u * step) {
            return Ok([sums[0] * step / PI, sums[1] * 2.0 * step / PI]);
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

    /// The point at `u`, one `step` further on, with a relative error of about `tolerance`.
    fn advance(&self, exponent: &mut Exponent, u: f64, step: f64, tolerance: f64) -> Result<Self> {
        let bend = self.acceleration + step / 3.0 * self.jerk;
        let mut s = self.s + step * (self.velocity + 0.5 * step * bend);
        s.im = s.im.max(0.5 * self.s.im);
        for _ in 0..200 {
            let [value, first, second, third] = exponent.at(s);
            let inverse = first.inv();
            let newton = -(value + 0.5 * u * u) * inverse;
            // Every pole and every other saddle is real, so Im s is the scale on which φ bends.
            let reach = newton.norm_sqr().sqrt() / s.im;
            if reach > 0.5 {
                s += newton * (0.5 / reach);
                continue;
            }
            let (a, b) = (0.5 * second * inverse, third * inverse / 6.0);
            let shift = newton * (1.0 - newton * (a - newton * (2.0 * a * a - b)));
            s += shift;
            if reach.powi(3) < tolerance.min(1e-3) {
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
