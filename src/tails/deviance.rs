//! Differences of logarithms that cancel when they are computed as written.

/// Up to this |v|, the series for atanh(v) − v reaches a float's precision in [`LONG_TERMS`].
const LONG_REACH: f64 = 0.5;
const LONG_TERMS: usize = 28;
/// Up to this |v|, it does so in [`SHORT_TERMS`].
const SHORT_REACH: f64 = 0.125;
const SHORT_TERMS: usize = 10;
/// The most that |x| may be in [`log_remainder`], for x / (2 − x) to be within the short reach.
pub const LOG_REMAINDER_REACH: f64 = 0.22;

/// The series' coefficients: 1/3, 1/5, 1/7, …
const ODD_RECIPROCALS: [f64; LONG_TERMS] = {
    let mut table = [0.0; LONG_TERMS];
    let mut i = 0;
    while i < table.len() {
        table[i] = 1.0 / (2 * i + 3) as f64;
        i += 1;
    }
    table
};

/// atanh(v) − v, for |v| ≤ 1/2.
#[inline(always)]
fn atanh_remainder(v: f64) -> f64 {
    if v.abs() <= SHORT_REACH {
        atanh_series::<SHORT_TERMS>(v)
    } else {
        atanh_series::<LONG_TERMS>(v)
    }
}

#[inline(always)]
fn atanh_series<const TERMS: usize>(v: f64) -> f64 {
    let square = v * v;
    // Taking the terms in pairs halves the chain of operations that wait for each other.
    let (pairs, _) = ODD_RECIPROCALS[..TERMS].as_chunks();
    let pairs = pairs
        .iter()
        .map(|[first, second]| first + second * square)
        .rev();
    let sum = pairs.reduce(|sum, pair| sum * (square * square) + pair);
    sum.unwrap_or_default() * square * v
}

/// −ln(1 − x) − x, without a branch, so that loops over it vectorise.
#[inline(always)]
pub fn log_remainder(x: f64) -> f64 {
    let v = x / (2.0 - x);
    x * v + 2.0 * atanh_series::<SHORT_TERMS>(v)
}

/// `seen · ln(seen / expected) + expected − seen`, the Poisson deviance (Loader 2000).
/// The caller gives `shortfall = expected − seen`, which it may know better than `expected`.
#[inline(always)]
pub fn deviance(seen: f64, expected: f64, shortfall: f64) -> f64 {
    // ln(expected / seen) is 2 atanh(v), whose first term cancels against the shortfall.
    let v = shortfall / (2.0 * seen + shortfall);
    if v.abs() < LONG_REACH {
        return shortfall * v - 2.0 * seen * atanh_remainder(v);
    }
    if seen == 0.0 {
        return expected;
    }
    let ratio = seen / expected;
    let ln_ratio = if ratio.is_normal() {
        ratio.ln()
    } else {
        seen.ln() - expected.ln()
    };
    seen * ln_ratio + shortfall
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_plain_formula_where_that_is_accurate() {
        for expected in [1e-300, 0.1, 0.34, 0.7, 1.5, 2.99, 3.01, 1e9_f64] {
            let plain = expected - 1.0 - expected.ln();
            assert!((deviance(1.0, expected, expected - 1.0) / plain - 1.0).abs() < 1e-14);
        }
    }

    #[test]
    fn is_half_a_square_near_its_zero() {
        assert!((deviance(1.0, 1.0, 1e-20) / 5e-41 - 1.0).abs() < 1e-15);
        assert_eq!(deviance(0.0, 0.0, 0.0), 0.0);
    }
}
