//! The beta distribution away from its mean, or with a small parameter: the continued fraction
//! of DiDonato and Morris (1992), whose terms are all positive when `b` is whole.

use crate::error::{Error, Result};
use crate::tails::normal::DENSITY_AT_ZERO;

/// This many terms are ample wherever the uniform expansion does not apply.
const MAX_TERMS: u32 = 100;
/// The fraction has converged once it is known to within a few roundings.
const TOLERANCE: f64 = 1e-15;

/// The fraction's value after some terms.
#[derive(Clone, Copy)]
struct Convergent {
    top: f64,
    bottom: f64,
}

/// exp(deviance) · P(Beta(a, b) ≤ x), where `gap = a − (a + b) x` is not negative.
#[inline]
pub fn scaled_lower_tail(a: f64, b: f64, x: f64, gap: f64) -> Result<f64> {
    let mut reciprocal = 1.0 / (a + 1.0);
    // All terms are divided by the first, which keeps the convergents within range.
    let scale = (a + 1.0) / (a * (gap + 1.0));
    let mut previous = Convergent {
        top: 0.0,
        bottom: 1.0,
    };
    let mut latest = Convergent {
        top: 1.0,
        bottom: 1.0,
    };
    let mut determinant = 1.0;
    for m in (1..=MAX_TERMS).map(f64::from) {
        let common = m * (b - m) * x * reciprocal;
        let numerator = common * (a + m - 1.0) * (a + b + m - 1.0) * x * reciprocal * scale * scale;
        reciprocal = 1.0 / (a + 2.0 * m + 1.0);
        let denominator = (m + common + (a + m) * (gap + 1.0 + m * (2.0 - x)) * reciprocal) * scale;
        let next = Convergent {
            top: denominator * latest.top + numerator * previous.top,
            bottom: denominator * latest.bottom + numerator * previous.bottom,
        };
        (previous, latest) = (latest, next);
        determinant *= numerator;
        // The last two convergents enclose the limit, and this is their relative distance.
        if determinant <= TOLERANCE * latest.top * previous.bottom {
            let stirling = stirling_ratio(a + b) / (stirling_ratio(a) * stirling_ratio(b));
            return Ok(
                DENSITY_AT_ZERO * (a * b / (a + b)).sqrt() * stirling * scale * latest.top
                    / latest.bottom,
            );
        }
    }
    Err(Error::Invalid(format!(
        "the tail of Beta({a}, {b}) at {x:?} did not converge; please report this"
    )))
}

/// Γ(x) over Stirling's approximation of it, for whole x.
fn stirling_ratio(x: f64) -> f64 {
    /// The values from x = 1 up to where Stirling's series is as accurate as a float.
    const TABLE: [f64; 15] = [
        1.0844375514192275,
        1.042207120816673,
        1.0280645179187893,
        1.0210083037463493,
        1.0167839858278083,
        1.0139728491487383,
        1.0119677572632297,
        1.010465651061946,
        1.009298426421819,
        1.0083653591324002,
        1.0076024283104963,
        1.0069669974961886,
        1.0064295757367707,
        1.0059691146999385,
        1.005570189689369,
    ];
    if let Some(&ratio) = TABLE.get(x as usize - 1) {
        return ratio;
    }
    // Stirling's series for the ratio's logarithm has these first five terms.
    let (r, s) = (1.0 / x, 1.0 / (x * x));
    let ln =
        r * (1.0 / 12.0 - s * (1.0 / 360.0 - s * (1.0 / 1260.0 - s * (1.0 / 1680.0 - s / 1188.0))));
    // It is at most 1/192, so a few terms make its exponential.
    1.0 + ln * (1.0 + ln * (0.5 + ln * (1.0 / 6.0 + ln * (1.0 / 24.0 + ln * (1.0 / 120.0)))))
}
