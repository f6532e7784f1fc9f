//! The standard normal distribution.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

/// 1 / √(2π), the density at 0.
pub const DENSITY_AT_ZERO: f64 = 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

/// P(Z > z).
pub fn tail(z: f64) -> f64 {
    0.5 * libm::erfc(z * FRAC_1_SQRT_2)
}

/// exp(z²/2) · P(Z > z) for z from 0 to 8, several times faster than `tail`: a least-squares
/// rational fit, with a relative error under 1e-15.
#[inline]
pub fn scaled_tail(z: f64) -> f64 {
    // The coefficients run from the highest power down.
    const NUMERATOR: [f64; 8] = [
        2.3287979021345133e-05,
        0.0005082923812664365,
        0.005246633199088265,
        0.03288257865018192,
        0.13482697372723212,
        0.36336699948090995,
        0.6041828885507959,
        0.5,
    ];
    const DENOMINATOR: [f64; 9] = [
        5.8374315800935614e-05,
        0.001274099401731724,
        0.013209755626695803,
        0.08369802305463346,
        0.3510030656206952,
        0.9906164893455578,
        1.8274901686841554,
        2.006250337904379,
        1.0,
    ];
    let horner = |terms: &[f64]| terms[1..].iter().fold(terms[0], |sum, term| sum * z + term);
    horner(&NUMERATOR) / horner(&DENOMINATOR)
}

/// The z with P(Z > z) = `delta`, for `delta` in (0, 1). Taking the tail keeps a tiny one exact.
pub fn upper_quantile(delta: f64) -> f64 {
    if delta == 0.5 {
        return 0.0;
    }
    if delta > 0.5 {
        return -upper_quantile(1.0 - delta);
    }
    // Hastings's formula is within 0.003. Each of Halley's corrections triples the digits, so
    // three reach all that a float has.
    let t = (-2.0 * delta.ln()).sqrt();
    let mut z = t - (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t));
    for _ in 0..3 {
        let newton = (tail(z) - delta) / (DENSITY_AT_ZERO * (-0.5 * z * z).exp());
        z += newton / (1.0 - 0.5 * z * newton);
    }
    z
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fit_matches_erfc() {
        for z in (0..=512).map(|i| f64::from(i) / 64.0) {
            assert!((scaled_tail(z) * (-0.5 * z * z).exp() / tail(z) - 1.0).abs() < 2e-14);
        }
    }

    #[test]
    fn the_quantile_inverts_the_tail() {
        assert!((upper_quantile(0.025) - 1.959_963_984_540_054).abs() < 1e-15);
        for delta in [1e-300, 1e-30, 1e-5, 0.1, 0.499_999, 0.5, 0.7, 0.999] {
            assert!((tail(upper_quantile(delta)) / delta - 1.0).abs() < 1e-12);
        }
        assert!((38.0..39.0).contains(&upper_quantile(5e-324)));
    }
}
