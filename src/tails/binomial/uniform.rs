//! The beta distribution near its mean, by Temme's uniform expansion, at one cost for every n.
//!
//! Let u be the standardised distance below the mean, and η²/2 the deviance there. Then η has a
//! normal density times g(η) = η/u, up to a constant, and g's power series integrates term by term.

use crate::tails::normal::{PEAK, scaled_tail};

const TERMS: usize = 20;

/// A polynomial in the skew (a − b)/√(ab), lowest power first.
type Polynomial = [f64; TERMS + 1];

/// The coefficients of g as a series in η/√(a + b), from order 1. Only every other power of the
/// skew occurs in each, so row i holds those of skew^2i, times one more skew at odd orders.
const ROWS: [[f64; TERMS]; TERMS / 2 + 1] = {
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

/// Whether the terms left out are under about 1e-14 of the tail. Past 8 standard deviations
/// the continued fraction is as quick.
pub fn converges(a: f64, b: f64, deviance: f64) -> bool {
    deviance <= (0.25 * a.min(b) - 4.0).min(32.0)
}

/// exp(deviance) · P(Beta(a, b) ≤ x), for the x below the mean that has this deviance.
pub fn scaled_lower_tail(a: f64, b: f64, deviance: f64) -> f64 {
    let skew_squared = (a - b) * (a - b) / (a * b);
    let mut coefficients = ROWS[TERMS / 2];
    for row in ROWS[..TERMS / 2].iter().rev() {
        for (coefficient, term) in coefficients.iter_mut().zip(row) {
            *coefficient = *coefficient * skew_squared + term;
        }
    }
    let variance = 1.0 / (a + b);
    let eta_squared = 2.0 * deviance * variance;

    // The normal tail's moment of each order is `whole` times the tail plus `edge` times the
    // density. The multiples of the tail add up to the normalising constant. Orders go in pairs,
    // an odd and an even one, which share a vector register.
    let (mut whole, mut constant, mut power) = (1.0, 1.0, 1.0);
    let (mut edge, mut sums) = ([0.0; 2], [0.0; 2]);
    for (pair, terms) in coefficients.as_chunks::<2>().0.iter().enumerate() {
        let order = (2 * pair + 1) as f64;
        edge = [0, 1].map(|i| power + [order - 1.0, order][i] * variance * edge[i]);
        sums = [0, 1].map(|i| sums[i] + terms[i] * edge[i]);
        whole *= order * variance;
        constant += terms[1] * whole;
        power *= eta_squared;
    }
    let z = (2.0 * deviance).sqrt();
    let odd = (a - b) * (variance / (a * b)).sqrt() * sums[0];
    scaled_tail(z) + PEAK * (odd + z * variance * sums[1]) / constant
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
