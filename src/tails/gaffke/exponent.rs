//! φ(s) = −Σ count · (ln(1 − weight · s) + weight · s), in the upper half-plane.

use num_complex::Complex64;

use super::factor::Factor;

/// The highest power in the series. A factor joins it only while |weight · s| ≤ 1/2, and
/// Σ count · weight² ≤ 1, so the remainder is under |s|² (|s| / 2 radius)²⁴ / 13: some 5e-7
/// at the edge, where the integrand has all but vanished, and 7e-15 at half of that distance.
const ORDER: usize = 25;

/// A normal curve has vanished well inside this radius.
const FIRST_RADIUS: f64 = 10.0;

/// φ and its first three derivatives at a point.
pub type Jet = [Complex64; 4];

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
        // A few logarithms cost less than the series, and lose nothing while the counts are low.
        let few = factors.len() <= 12 && factors.iter().all(|factor| factor.count <= 1000.0);
        Self::within(factors, if few { f64::INFINITY } else { FIRST_RADIUS })
    }

    fn within(factors: &'a [Factor], radius: f64) -> Self {
        let is_large = |factor: &&Factor| factor.weight.abs() * radius > 0.5;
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

    pub fn at(&mut self, s: Complex64) -> Jet {
        if self.series.is_some() && s.norm_sqr() > self.radius * self.radius {
            *self = Self::within(self.factors, 2.0 * s.norm());
        }
        let mut jet = Jet::default();
        if let Some(series) = &self.series {
            for coefficient in series.iter().rev().chain(&[0.0; 2]) {
                jet = [
                    jet[0] * s + coefficient,
                    jet[1] * s + jet[0],
                    jet[2] * s + jet[1],
                    jet[3] * s + jet[2],
                ];
            }
            jet[2] *= 2.0;
            jet[3] *= 6.0;
        }
        jet[0] -= self.large_drift * s;
        jet[1] -= self.large_drift;
        for &Factor { weight, count } in &self.large {
            let base = 1.0 - weight * s;
            let size = base.norm_sqr();
            let pole = base.conj() * (weight / size);
            jet[0] -= count * Complex64::new(0.5 * size.ln(), libm::atan2(base.im, base.re));
            jet[1] += count * pole;
            jet[2] += count * pole * pole;
            jet[3] += count * pole * pole * (2.0 * pole);
        }
        jet
    }
}

/// Σ count · weight^r / r, for r from 2.
fn series<'a>(factors: impl Iterator<Item = &'a Factor>) -> [f64; ORDER - 1] {
    let mut sums = [0.0; ORDER - 1];
    for factor in factors {
        // Two independent chains of products, for the even and the odd powers.
        let square = factor.weight * factor.weight;
        let mut terms = [factor.count, factor.count * factor.weight];
        for pair in sums.as_chunks_mut::<2>().0 {
            terms = terms.map(|term| term * square);
            *pair = [pair[0] + terms[0], pair[1] + terms[1]];
        }
    }
    std::array::from_fn(|i| sums[i] / (i + 2) as f64)
}
