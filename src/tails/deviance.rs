//! Differences of logarithms that cancel when they are computed as written.

/// 1/3, 1/5, 1/7, …: enough for `odd_powers` up to |v| = 1/2.
const ODD_RECIPROCALS: [f64; 28] = {
    let mut table = [0.0; 28];
    let mut i = 0;
    while i < table.len() {
        table[i] = 1.0 / (2 * i + 3) as f64;
        i += 1;
    }
    table
};

/// atanh(v) − v, for |v| ≤ 1/2.
#[inline(always)]
fn odd_powers(v: f64) -> f64 {
    if v.abs() <= 0.125 {
        first_odd_powers::<10>(v)
    } else {
        first_odd_powers::<28>(v)
    }
}

#[inline(always)]
fn first_odd_powers<const TERMS: usize>(v: f64) -> f64 {
    let square = v * v;
    let pairs = ODD_RECIPROCALS[..TERMS].as_chunks().0.iter();
    let pairs = pairs.map(|[first, second]| first + second * square).rev();
    let sum = pairs.reduce(|sum, pair| sum * (square * square) + pair);
    sum.unwrap_or_default() * square * v
}

/// The most that |x| may be in [`log_remainder`].
pub const SMALL: f64 = 0.22;

/// −ln(1 − x) − x, without a branch, so that loops over it vectorise.
#[inline(always)]
pub fn log_remainder(x: f64) -> f64 {
    let v = x / (2.0 - x);
    x * v + 2.0 * first_odd_powers::<10>(v)
}

/// `seen · ln(seen / expected) + expected − seen`, the Poisson deviance (Loader 2000).
/// The caller gives `shortfall = expected − seen`, which it may know better than `expected`.
#[inline(always)]
pub fn deviance(seen: f64, expected: f64, shortfall: f64) -> f64 {
    let v = shortfall / (2.0 * seen + shortfall);
    if v.abs() < 0.5 {
        return shortfall * v - 2.0 * seen * odd_powers(v);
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
