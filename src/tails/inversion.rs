//! From a p-value to an upper limit: the smallest risk at which the p-value is at most δ.
//!
//! The answer is kept between a risk that fails and one that passes. The secant method closes that
//! bracket as a rule, and halving does where it will not.

use super::normal;
use super::safe_logs::ln_delta;
use crate::error::Result;
use crate::tally::Tally;

/// The normal approximation is usually within this many standard errors of the limit.
const FIRST_STRIDE: f64 = 0.1;
/// Until both sides of the answer have been seen, each stride is this many times the last.
const STRIDE_GROWTH: f64 = 4.0;

/// Where to look for an upper limit. A poor `guess` or `stride` only costs time.
#[derive(Debug, Clone, Copy)]
pub struct Inversion {
    pub guess: f64,
    /// About how far off the guess may be.
    pub stride: f64,
    /// The answer when nothing under it passes. It may be infinite.
    pub ceiling: f64,
    /// The relative width of the bracket at which to stop.
    pub tolerance: f64,
}

/// A risk that was tried.
#[derive(Clone, Copy)]
struct Probe {
    risk: f64,
    /// √(−ln δ) − √(−ln p). It is nearly linear in the risk, which suits a secant.
    shortfall: f64,
}

impl Inversion {
    /// Starts from a normal approximation for `count` losses and one more of 1.
    pub fn around(mean: f64, scatter: f64, count: f64, delta: f64) -> Self {
        let room = (1.0 - mean).abs();
        let standard_error = (scatter + room * room).sqrt() / (count + 1.0);
        Self {
            guess: mean + room / (count + 1.0) + normal::upper_quantile(delta) * standard_error,
            stride: FIRST_STRIDE * standard_error,
            ceiling: 1.0,
            tolerance: 2.0 * f64::EPSILON,
        }
    }

    pub fn for_losses(losses: &Tally, delta: f64) -> Self {
        Self::around(
            losses.mean(),
            losses.scatter(),
            losses.count() as f64,
            delta,
        )
    }

    /// `ln_p_at` must fall as the risk rises. The answer is the end of the bracket that was seen to
    /// pass, so it errs on the safe side.
    pub fn smallest_passing_risk(
        self,
        delta: f64,
        ln_p_at: impl Fn(f64) -> Result<f64>,
    ) -> Result<f64> {
        let ln_delta = ln_delta(delta);
        let (mut failing, mut passing) = (0.0, self.ceiling);
        let (mut risk, mut stride) = (self.guess, self.stride.max(f64::MIN_POSITIVE));
        // The first secant is NaN, and so is not trusted.
        let mut previous = Probe {
            risk: f64::NAN,
            shortfall: f64::NAN,
        };
        let (mut last_move, mut move_before_last) = (f64::INFINITY, f64::INFINITY);
        while passing - failing > self.tolerance * failing && failing.next_up() < passing {
            if !(failing < risk && risk < passing) {
                risk = middle(failing, passing);
            }
            let ln_p = ln_p_at(risk)?;
            let direction = if ln_p <= ln_delta {
                passing = risk;
                -1.0
            } else {
                failing = risk;
                1.0
            };
            // A difference of roots is written as a quotient, which does not cancel.
            let shortfall = (ln_p - ln_delta) / ((-ln_p).sqrt() + (-ln_delta).sqrt());
            let secant_move =
                direction * shortfall * (previous.risk - risk) / (shortfall - previous.shortfall);
            previous = Probe { risk, shortfall };
            // A move of at least this much gets past the answer at last, and closes the bracket.
            let smallest_move = 0.5 * self.tolerance * risk;
            // This is Brent's rule: the secant is trusted only while its moves keep halving.
            let trusts_secant =
                secant_move >= 0.0 && secant_move.max(smallest_move) < 0.5 * move_before_last;
            let distance = if trusts_secant {
                secant_move.max(smallest_move)
            } else if failing == 0.0 || passing == self.ceiling {
                let distance = stride;
                stride *= STRIDE_GROWTH;
                distance
            } else {
                (middle(failing, passing) - risk).abs()
            };
            (move_before_last, last_move) = (last_move, distance);
            risk += direction * distance;
        }
        // A risk of 0 was only assumed to fail.
        if failing == 0.0 && ln_p_at(0.0)? <= ln_delta {
            return Ok(0.0);
        }
        Ok(passing)
    }
}

/// The float with as many floats between it and either end, so 64 halvings close any bracket.
fn middle(low: f64, high: f64) -> f64 {
    f64::from_bits(low.to_bits().midpoint(high.to_bits()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inversion(guess: f64, ceiling: f64) -> Inversion {
        Inversion {
            guess,
            ceiling,
            ..Inversion::around(0.5, 1.0, 100.0, 0.1)
        }
    }

    #[test]
    fn finds_the_safe_end_from_any_guess() {
        for guess in [f64::NAN, -1.0, 0.0, 1e-200, 0.3, 1.0, 1e200] {
            for rate in [1e-100, 3.0, 1e100] {
                let found = inversion(guess, f64::INFINITY)
                    .smallest_passing_risk(0.1, |risk| Ok(-rate * risk));
                let ln_p = -rate * found.unwrap();
                assert!(ln_p.exp() <= 0.1 && ln_p > 0.1_f64.ln() - 1e-14);
            }
        }
    }

    #[test]
    fn copes_with_steps_and_constants() {
        let step = |risk| Ok(if risk < 0.25 { 0.0 } else { f64::NEG_INFINITY });
        let found = inversion(0.9, 1.0)
            .smallest_passing_risk(0.1, step)
            .unwrap();
        assert!((0.25..0.25 + 1e-15).contains(&found));
        assert_eq!(
            inversion(0.5, 1.0).smallest_passing_risk(0.1, |_| Ok(0.0)),
            Ok(1.0)
        );
        assert_eq!(
            inversion(0.5, 1.0).smallest_passing_risk(0.1, |_| Ok(-9.0)),
            Ok(0.0)
        );
    }
}
