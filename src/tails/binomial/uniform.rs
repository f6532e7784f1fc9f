//! The beta distribution near its mean, by Temme's uniform expansion, at one cost for every n.
//!
//! Let u be the standardised distance below the mean, and η²/2 the deviance there. Then η has a
//! normal density times g(η) = η/u, up to a constant, and g's power series integrates term by term.

use crate::tails::normal::{DENSITY_AT_ZERO, scaled_tail};

/// The orders of g's series that are used. The three limits below are set for this many.
const TERMS: usize = 20;
/// The series converges more slowly the nearer x is to 0 or 1. The deviance may be this fraction
/// of the smaller parameter, less [`DEVIANCE_OFFSET`].
const DEVIANCE_PER_PARAMETER: f64 = 0.25;
/// This rules out parameters under 16, for which the series is too inexact even at the mean.
const DEVIANCE_OFFSET: f64 = 4.0;
/// This is 8 standard deviations. Past them, the continued fraction is as quick.
const LARGEST_DEVIANCE: f64 = 32.0;

/// A polynomial in the skew (a − b)/√(ab), lowest power first.
type Polynomial = [f64; TERMS + 1];

/// The coefficients of g as a series in η/√(a + b), from order 1. Only every other power of the
/// skew occurs in each, so row i holds those of skew^2i, times one more skew at odd orders.
const COEFFICIENTS: [[f64; TERMS]; TERMS / 2 + 1] = {
    let series = series();
    let mut rows = [[0.0; TERMS]; TERMS / 2 + 1];
    let mut order = 1;
    while order <= TERMS {
        let mut power = order % 2;
        while power <= order {
            rows[power / 2][order - 1] = series[order][power];
            power += 2;
        }
        order += 1;
    }
    rows
};

/// Whether the terms left out are under about 1e-14 of the tail.
pub fn converges(a: f64, b: f64, deviance: f64) -> bool {
    deviance <= (DEVIANCE_PER_PARAMETER * a.min(b) - DEVIANCE_OFFSET).min(LARGEST_DEVIANCE)
}

/// exp(deviance) · P(Beta(a, b) ≤ x), for the x below the mean that has this deviance.
#[inline]
pub fn scaled_lower_tail(a: f64, b: f64, deviance: f64) -> f64 {
    let skew_squared = (a - b) * (a - b) / (a * b);
    let mut coefficients = COEFFICIENTS[TERMS / 2];
    for row in COEFFICIENTS[..TERMS / 2].iter().rev() {
        for (coefficient, term) in coefficients.iter_mut().zip(row) {
            *coefficient = *coefficient * skew_squared + term;
        }
    }
    let variance = 1.0 / (a + b);
    let eta_squared = 2.0 * deviance * variance;

    // The normal tail's moment of each order is a multiple of the tail plus a multiple of the
    // density at its edge. Only even orders have the first, and those add up to the normalising
    // constant. Orders go in pairs, an odd and an even one, which fit one vector register.
    let (mut tail_multiple, mut normaliser, mut eta_power) = (1.0, 1.0, 1.0);
    let (mut edge_multiples, mut edge_sums) = ([0.0; 2], [0.0; 2]);
    let (pairs, _) = coefficients.as_chunks::<2>();
    for (index, pair) in pairs.iter().enumerate() {
        let odd_order = (2 * index + 1) as f64;
        let orders_below = [odd_order - 1.0, odd_order];
        edge_multiples = [0, 1].map(|i| eta_power + orders_below[i] * variance * edge_multiples[i]);
        edge_sums = [0, 1].map(|i| edge_sums[i] + pair[i] * edge_multiples[i]);
        let [_, even_coefficient] = pair;
        tail_multiple *= odd_order * variance;
        normaliser += even_coefficient * tail_multiple;
        eta_power *= eta_squared;
    }
    let [odd_sum, even_sum] = edge_sums;
    let z = (2.0 * deviance).sqrt();
    let odd_part = (a - b) * (variance / (a * b)).sqrt() * odd_sum;
    scaled_tail(z) + DENSITY_AT_ZERO * (odd_part + z * variance * even_sum) / normaliser
}

/// Solves u u′ = η (1 + skew · u − u²) for u/η as a power series, and takes its reciprocal.
const fn series() -> [Polynomial; TERMS + 1] {
    // `ratio` is the series of u/η, `square` that of its square, and `reciprocal` that of g.
    let mut ratio = [[0.0; TERMS + 1]; TERMS + 1];
    ratio[0][0] = 1.0;
    let (mut square, mut reciprocal) = (ratio, ratio);
    let mut order = 1;
    while order <= TERMS {
        let mut power = 0;
        while power <= order {
            let mut slope = 0.0;
            if power > 0 {
                slope += ratio[order - 1][power - 1];
            }
            if order > 1 {
                slope -= square[order - 2][power];
            }
            square[order][power] = 2.0 * slope / (order + 2) as f64;
            ratio[order][power] =
                0.5 * (square[order][power] - cross_terms(&ratio, &ratio, order, power));
            reciprocal[order][power] =
                -ratio[order][power] - cross_terms(&ratio, &reciprocal, order, power);
            power += 1;
        }
        order += 1;
    }
    reciprocal
}

/// One coefficient in the product of two series, without the parts from their constant terms.
const fn cross_terms(left: &[Polynomial], right: &[Polynomial], order: usize, power: usize) -> f64 {
    let mut sum = 0.0;
    let mut left_order = 1;
    while left_order < order {
        let mut left_power = 0;
        while left_power <= power {
            sum += left[left_order][left_power] * right[order - left_order][power - left_power];
            left_power += 1;
        }
        left_order += 1;
    }
    sum
}
