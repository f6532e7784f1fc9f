//! The binomial distribution. F(k; n, p) is the chance that Beta(k + 1, n − k) exceeds p, and
//! whichever side of that beta lies away from its mean is computed directly.

mod fraction;
mod uniform;

use super::deviance::deviance;
use super::inversion::Inversion;
use super::safe_logs::rounded_up;
use crate::error::{Error, Result};

/// Up to here a float holds every whole number, `n + 1` included.
pub const MAX_TRIALS: f64 = ((1_u64 << 53) - 1) as f64;
/// With fewer terms than this, the defining sum is quicker than either expansion.
const SHORT_SUM_TERMS: f64 = 48.0;
/// Under this n · p / (1 − p), that sum cannot overflow, nor its factor (1 − p)ⁿ underflow.
const SHORT_SUM_RATE: f64 = 100.0;
/// Nearer to 1 than this, the sum's rounding errors could make it fall as k rises.
const LARGEST_SHORT_SUM: f64 = 1.0 - 1e-6;
/// A mean times a count is off by a few roundings, and this relative error covers them.
const INTEGER_TOLERANCE: f64 = 16.0 * f64::EPSILON;
/// Past 10¹², the relative tolerance would swallow real fractions, so it stops growing there.
const LARGEST_INTEGER_ERROR: f64 = 0.004;

/// P(Binomial(n, p) ≤ k).
pub fn cdf(k: f64, n: f64, p: f64) -> Result<f64> {
    check_arguments(k, n, p)?;
    if let Some(sum) = short_sum(k, n, p).filter(|&sum| sum < LARGEST_SHORT_SUM) {
        return Ok(sum);
    }
    let side = far_side(k, n, p)?;
    Ok(if side.is_cdf {
        side.mass()
    } else {
        1.0 - side.mass()
    })
}

/// The logarithm of [`cdf`], finite wherever the probability is not exactly 0.
pub fn ln_cdf(k: f64, n: f64, p: f64) -> Result<f64> {
    check_arguments(k, n, p)?;
    // Above a half, the logarithm keeps its digits only if it comes from the complement.
    if let Some(sum) = short_sum(k, n, p).filter(|&sum| sum < 0.5) {
        return Ok(sum.ln());
    }
    let side = far_side(k, n, p)?;
    Ok(if side.is_cdf {
        side.factor.ln() - side.exponent
    } else {
        (0.0 - side.mass()).ln_1p()
    })
}

/// The Clopper–Pearson limit: the smallest p with F(k; n, p) ≤ `delta`, rounded up.
pub fn upper(k: f64, n: f64, delta: f64) -> Result<f64> {
    check_counts(k, n)?;
    if !(delta > 0.0 && delta < 1.0) {
        return invalid("delta must be strictly between 0 and 1", delta);
    }
    if k == n {
        return Ok(1.0);
    }
    Inversion::around(k / n, k * (n - k) / n, n, delta)
        .smallest_passing_risk(delta, |p| ln_cdf(k, n, p).map(rounded_up))
}

/// The logarithm of Bentkus's bound, e · F(⌈total⌉; n, p) or else 1, on the chance that `n` losses
/// in [0, 1] of true mean `p` add up to `total` or less. It must be the ceiling: the floor would
/// count losses just under 1 as fewer than they are, and is not valid.
pub fn ln_bentkus(total: f64, n: f64, p: f64) -> Result<f64> {
    Ok((1.0 + ln_cdf(integer_if_near(total).ceil().min(n), n, p)?).min(0.0))
}

/// [`ln_bentkus`] as a probability, from the mean loss.
pub fn bentkus(mean: f64, n: f64, p: f64) -> Result<f64> {
    if !(0.0..=1.0).contains(&mean) {
        return invalid("mean must be between 0 and 1", mean);
    }
    ln_bentkus(mean * n, n, p).map(f64::exp)
}

/// Undoes the rounding error in a total that should be an integer, such as 100 · 0.07, whose
/// ceiling would otherwise be 8.
pub fn integer_if_near(total: f64) -> f64 {
    let integer = total.round();
    if (total - integer).abs() <= (INTEGER_TOLERANCE * integer).min(LARGEST_INTEGER_ERROR) {
        integer
    } else {
        total
    }
}

/// A probability of `factor · exp(−exponent)`: the CDF, or else its complement.
struct Side {
    factor: f64,
    exponent: f64,
    is_cdf: bool,
}

impl Side {
    fn mass(&self) -> f64 {
        self.factor * (-self.exponent).exp()
    }
}

/// The sum that defines the CDF, where it is short and in range. Nothing else is as quick there.
fn short_sum(k: f64, n: f64, p: f64) -> Option<f64> {
    if !(k < n.min(SHORT_SUM_TERMS) && n * p < SHORT_SUM_RATE * (1.0 - p)) {
        return None;
    }
    let odds = p / (1.0 - p);
    let (mut term, mut sum) = (1.0, 1.0);
    for j in (0..k as u32).map(f64::from) {
        term *= odds * (n - j) / (j + 1.0);
        sum += term;
    }
    Some(sum * (n * (-p).ln_1p()).exp())
}

/// The side of p on which the beta distribution's mean is not. It is the smaller, give or take, so
/// its relative error stays small however far out it is.
fn far_side(k: f64, n: f64, p: f64) -> Result<Side> {
    if k == n || p == 0.0 || p == 1.0 {
        return Ok(Side {
            factor: 0.0,
            exponent: 0.0,
            is_cdf: k < n && p == 1.0,
        });
    }
    let (a, b, q) = (k + 1.0, n - k, 1.0 - p);
    // At large n all accuracy rests on this difference, so it is rounded only once.
    let excess = (a + b).mul_add(p, -a);
    let exponent = deviance(a, (a + b) * p, excess) + deviance(b, (a + b) * q, -excess);
    let is_cdf = excess > 0.0;
    // The upper tail of Beta(a, b) at p is the lower tail of Beta(b, a) at 1 − p.
    let (a, b, x) = if is_cdf { (b, a, q) } else { (a, b, p) };
    let factor = if uniform::converges(a, b, exponent) {
        uniform::scaled_lower_tail(a, b, exponent)
    } else {
        fraction::scaled_lower_tail(a, b, x, excess.abs())?
    };
    Ok(Side {
        factor,
        exponent,
        is_cdf,
    })
}

fn check_arguments(k: f64, n: f64, p: f64) -> Result<()> {
    check_counts(k, n)?;
    if !(0.0..=1.0).contains(&p) {
        return invalid("p must be between 0 and 1", p);
    }
    Ok(())
}

fn check_counts(k: f64, n: f64) -> Result<()> {
    let is_count_up_to = |x: f64, most: f64| (0.0..=most).contains(&x) && x as i64 as f64 == x;
    if !is_count_up_to(n, MAX_TRIALS) {
        return invalid("n must be a whole number from 0 to 2**53 - 1", n);
    }
    if !is_count_up_to(k, n) {
        return invalid(&format!("k must be a whole number from 0 to n = {n}"), k);
    }
    Ok(())
}

#[cold]
fn invalid<T>(rule: &str, value: f64) -> Result<T> {
    Err(Error::Invalid(format!("{rule}, got {value:?}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_pascals_triangle() {
        for p in [1e-3, 0.125, 0.5, 0.875] {
            let mut masses = vec![1.0];
            for n in 1..=400 {
                masses.push(0.0);
                for k in (0..=n).rev() {
                    masses[k] = masses[k] * (1.0 - p) + if k > 0 { masses[k - 1] * p } else { 0.0 };
                }
                let mut sum = 0.0;
                for (k, mass) in masses.iter().enumerate() {
                    sum += mass;
                    let found = cdf(k as f64, n as f64, p).unwrap();
                    assert!((found - sum).abs() <= 1e-12 * sum + 1e-300, "{k} {n} {p}");
                }
            }
        }
    }

    #[test]
    fn holds_up_at_large_n() {
        assert!((cdf(3e7, 1e8, 0.3).unwrap() - 0.500_049_331_9).abs() < 1e-10);
        assert!((ln_cdf(0.0, 1e4, 0.1).unwrap() + 1_053.605_157).abs() < 1e-6);
        assert_eq!(cdf((MAX_TRIALS - 1.0) / 2.0, MAX_TRIALS, 0.5), Ok(0.5));
        assert!(cdf(0.0, MAX_TRIALS + 1.0, 0.5).is_err());
    }

    #[test]
    fn the_limit_without_losses_is_rounded_up() {
        for n in [1.0, 22.0, 1e6, 1e12] {
            let exact = -(0.1_f64.ln() / n).exp_m1();
            assert!((1.0..1.0 + 1e-12).contains(&(upper(0.0, n, 0.1).unwrap() / exact)));
        }
    }

    #[test]
    fn only_rounding_error_escapes_the_ceiling() {
        assert_eq!(integer_if_near(100.0 * 0.07), 7.0);
        assert_eq!(integer_if_near(7.0 + 1e-12).ceil(), 8.0);
        assert_eq!(integer_if_near(1e-300).ceil(), 1.0);
    }
}
