//! φ(s) = −Σ count · (ln(1 − weight · s) + weight · s), in the upper half-plane.

use num_complex::Complex64;

use super::factors::Factor;

/// The highest power in the series. A factor joins it only while |weight · s| ≤ 1/2, and
/// Σ count · weight² ≤ 1, so the remainder is under |s|² (|s| / 2 radius)²⁴ / 13: some 5e-7
/// at the edge, where the integrand has all but vanished, and 7e-15 at half of that distance.
const ORDER: usize = 25;

/// A normal curve has vanished well inside this radius.
const FIRST_RADIUS: f64 = 10.0;

/// A factor joins the series only while |weight · s| is at most this, as [`ORDER`] assumes.
const SERIES_REACH: f64 = 0.5;

/// Up to this many factors, their logarithms cost less than the series.
const FEW_FACTORS: usize = 12;

/// A count multiplies its logarithm's rounding error, and up to here that does no harm.
const LOW_COUNT: f64 = 1000.0;

/// φ and its first three derivatives at a point.
#[derive(Default)]
pub struct Derivatives {
    pub value: Complex64,
    pub first: Complex64,
    pub second: Complex64,
    pub third: Complex64,
}

/// φ, as one power series for the factors of small weight, and a logarithm for each of the others.
/// So a point costs the same however many distinct losses there are.
pub struct Exponent<'a> {
    factors: &'a [Factor],
    /// The split below holds for |s| up to here.
    radius: f64,
    /// The factors too large for the series, and their Σ count · weight.
    large: Vec<Factor>,
    large_drift: f64,
    /// The coefficients of s², s³, … from the other factors, if there are any.
    series: Option<[f64; ORDER - 1]>,
}

impl<'a> Exponent<'a> {
    pub fn new(factors: &'a [Factor]) -> Self {
        let few =
            factors.len() <= FEW_FACTORS && factors.iter().all(|factor| factor.count <= LOW_COUNT);
        Self::within(factors, if few { f64::INFINITY } else { FIRST_RADIUS })
    }

    fn within(factors: &'a [Factor], radius: f64) -> Self {
        let is_large = |factor: &&Factor| factor.weight.abs() * radius > SERIES_REACH;
        let large: Vec<Factor> = factors.iter().filter(is_large).copied().collect();
        let small = factors.iter().filter(|factor| !is_large(factor));
        Self {
            factors,
            radius,
            large_drift: large.iter().map(|f| f.count * f.weight).sum(),
            series: (large.len() < factors.len()).then(|| series(small)),
            large,
        }
    }

    #[inline(always)]
    pub fn at(&mut self, s: Complex64) -> Derivatives {
        if self.series.is_some() && s.norm_sqr() > self.radius * self.radius {
            *self = Self::within(self.factors, 2.0 * s.norm());
        }
        let mut phi = Derivatives::default();
        if let Some(series) = &self.series {
            // This is Horner's rule, down to the coefficients of s and 1, which are zero. It gives
            // each derivative divided by its order's factorial.
            for coefficient in series.iter().rev().chain(&[0.0; 2]) {
                phi = Derivatives {
                    value: phi.value * s + coefficient,
                    first: phi.first * s + phi.value,
                    second: phi.second * s + phi.first,
                    third: phi.third * s + phi.second,
                };
            }
            phi.second *= 2.0;
            phi.third *= 6.0;
        }
        phi.value -= self.large_drift * s;
        phi.first -= self.large_drift;
        for &Factor { weight, count } in &self.large {
            let base = 1.0 - weight * s;
            let squared_modulus = base.norm_sqr();
            let pole = base.conj() * (weight / squared_modulus);
            phi.value -=
                count * Complex64::new(0.5 * squared_modulus.ln(), libm::atan2(base.im, base.re));
            phi.first += count * pole;
            phi.second += count * pole * pole;
            phi.third += count * pole * pole * (2.0 * pole);
        }
        phi
    }
}

/// Σ count · weight^r / r, for r from 2.
fn series<'a>(factors: impl Iterator<Item = &'a Factor>) -> [f64; ORDER - 1] {
    let mut sums = [0.0; ORDER - 1];
    for factor in factors {
        // The even and the odd powers are two chains of products, which do not wait for each other.
        let square = factor.weight * factor.weight;
        let mut terms = [factor.count, factor.count * factor.weight];
        let (pairs, _) = sums.as_chunks_mut::<2>();
        for pair in pairs {
            terms = terms.map(|term| term * square);
            for (sum, term) in pair.iter_mut().zip(terms) {
                *sum += term;
            }
        }
    }
    std::array::from_fn(|i| sums[i] / (i + 2) as f64)
}
