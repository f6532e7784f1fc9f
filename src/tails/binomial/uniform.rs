//! The beta distribution near its mean, by Temme's uniform expansion, at one cost for every n.
//!
//! Let u be the standardised distance below the mean, and η²/2 the deviance there. Then η has a
//! normal density times g(η) = η/u, up to a constant, and g's power series integrates term by term.

use crate::tails::normal::PEAK;

const TERMS: usize = 20;

/// A polynomial in the skew (a − b)/√(ab), lowest power first.
type Polynomial = [f64; TERMS + 1];

/// The coefficients of g as a series in η/√(a + b).
const SERIES: [Polynomial; TERMS + 1] = series();

/// Whether the terms left out are under about 1e-14 of the tail. Far out, the continued fraction
/// is as quick, and it cannot underflow.
pub fn converges(a: f64, b: f64, deviance: f64) -> bool {
    deviance <= (0.25 * a.min(b) - 4.0).min(32.0)
}

/// P(Beta(a, b) ≤ x), for the x below the mean that has this deviance.
pub fn lower_tail(a: f64, b: f64, deviance: f64) -> f64 {
    let skew = (a - b) / (a * b).sqrt();
    let skew_squared = skew * skew;
    let coefficient = |j: usize| {
        // Only every other power of the skew occurs.
        let lower = (0..j / 2).rev().map(|i| SERIES[j][j % 2 + 2 * i]);
        lower.fold(SERIES[j][j], |sum, term| sum * skew_squared + term)
    };
    let variance = 1.0 / (a + b);
    let (eta, eta_squared) = (
        (2.0 * deviance * variance).sqrt(),
        2.0 * deviance * variance,
    );

    // The j-th moment of the normal tail is `whole` times the tail plus `edge` times the density.
    // The multiples of the tail add up to the normalising constant.
    let (mut whole, mut odd_edge, mut even_edge, mut power) = (1.0, 0.0, 0.0, 1.0);
    let (mut constant, mut odd_sum, mut even_sum) = (1.0, 0.0, 0.0);
    macro_rules! add_terms {
        ($($odd:literal)*) => {$(
            let order = f64::from($odd);
            odd_edge = power + (order - 1.0) * variance * odd_edge;
            even_edge = power + order * variance * even_edge;
            whole *= order * variance;
            power *= eta_squared;
            let even = coefficient($odd + 1);
            odd_sum += coefficient($odd) * odd_edge;
            even_sum += even * even_edge;
            constant += even * whole;
        )*};
    }
    // Unrolled by hand, so that the table becomes constants in straight-line code.
    add_terms!(1 3 5 7 9 11 13 15 17 19);
    let _ = power;
    let correction = (skew * odd_sum + eta * even_sum) * variance.sqrt() / constant;
    0.5 * libm::erfc(deviance.sqrt()) + PEAK * (-deviance).exp() * correction
}

/// Solves u u′ = η (1 + skew · u − u²) for u/η as a power series, and takes its reciprocal.
const fn series() -> [Polynomial; TERMS + 1] {
    let mut ratio = [[0.0; TERMS + 1]; TERMS + 1];
    ratio[0][0] = 1.0;
    let (mut square, mut reciprocal) = (ratio, ratio);
    let mut j = 1;
    while j <= TERMS {
        let mut power = 0;
        while power <= j {
            let mut slope = 0.0;
            if power > 0 {
                slope += ratio[j - 1][power - 1];
            }
            if j > 1 {
                slope -= square[j - 2][power];
            }
            square[j][power] = 2.0 * slope / (j + 2) as f64;
            ratio[j][power] = 0.5 * (square[j][power] - cross_terms(&ratio, &ratio, j, power));
            reciprocal[j][power] = -ratio[j][power] - cross_terms(&ratio, &reciprocal, j, power);
            power += 1;
        }
        j += 1;
    }
    reciprocal
}

/// One coefficient in the product of two series, without the parts from their constant terms.
const fn cross_terms(left: &[Polynomial], right: &[Polynomial], j: usize, power: usize) -> f64 {
    let mut sum = 0.0;
    let mut i = 1;
    while i < j {
        let mut part = 0;
        while part <= power {
            sum += left[i][part] * right[j - i][power - part];
            part += 1;
        }
        i += 1;
    }
    sum
}
