//! A test's level δ, and the search for the risk at which a p-value falls to it.

use super::normal;
use crate::error::Result;

/// Raises the logarithm of a p-value by more than its rounding error, and to 0 at most.
pub fn rounded_up(ln_p: f64) -> f64 {
    (ln_p + (-1e-13 * ln_p).min(1e-12)).min(0.0)
}

/// ln δ, rounded so that a logarithm at or under it has an `exp` at or under δ.
pub fn ln_level(delta: f64) -> f64 {
    let mut level = delta.ln();
    while level.exp() > delta {
        level = level.next_down();
    }
    level
}

/// Where to look for an upper limit. Only `ceiling` bears on the answer.
#[derive(Debug, Clone, Copy)]
pub struct Search {
    pub guess: f64,
    /// About how far off the guess may be.
    pub stride: f64,
    /// The answer when nothing under it passes. It may be infinite.
    pub ceiling: f64,
    /// The relative width of the bracket at which to stop.
    pub tolerance: f64,
}

impl Search {
    /// Starts from a normal approximation for `count` losses and one more of 1.
    pub fn around(mean: f64, scatter: f64, count: f64, delta: f64) -> Self {
        let room = (1.0 - mean).abs();
        let error = (scatter + room * room).sqrt() / (count + 1.0);
        Self {
            guess: mean + room / (count + 1.0) + normal::upper_quantile(delta) * error,
            stride: 0.1 * error,
            ceiling: 1.0,
            tolerance: 2.0 * f64::EPSILON,
        }
    }

    /// The smallest risk whose p-value is at most `delta`, given ln p as a falling function.
    /// It returns the end of its bracket that was seen to pass.
    pub fn run(self, delta: f64, ln_p: impl Fn(f64) -> Result<f64>) -> Result<f64> {
        let level = ln_level(delta);
        let (mut fails, mut passes) = (0.0, self.ceiling);
        let (mut risk, mut stride) = (self.guess, self.stride.max(f64::MIN_POSITIVE));
        let mut previous = (f64::NAN, f64::NAN);
        let mut moves = [f64::INFINITY; 2];
        while passes - fails > self.tolerance * fails && fails.next_up() < passes {
            if !(fails < risk && risk < passes) {
                risk = middle(fails, passes);
            }
            let value = ln_p(risk)?;
            let direction = if value <= level {
                passes = risk;
                -1.0
            } else {
                fails = risk;
                1.0
            };
            // √(−ln p) is nearly linear in the risk, which suits a secant.
            let excess = (value - level) / ((-value).sqrt() + (-level).sqrt());
            let secant = direction * excess * (previous.0 - risk) / (excess - previous.1);
            previous = (risk, excess);
            // Brent's rule: trust the secant only while its moves keep halving.
            let least = 0.5 * self.tolerance * risk;
            let distance = if secant >= 0.0 && secant.max(least) < 0.5 * moves[0] {
                secant.max(least)
            } else if fails == 0.0 || passes == self.ceiling {
                stride *= 4.0;
                0.25 * stride
            } else {
                (middle(fails, passes) - risk).abs()
            };
            moves = [moves[1], distance];
            risk += direction * distance;
        }
        Ok(if fails == 0.0 && ln_p(0.0)? <= level {
            0.0
        } else {
            passes
        })
    }
}

/// The float with as many floats between it and either end, so 64 halvings close any bracket.
fn middle(low: f64, high: f64) -> f64 {
    f64::from_bits(low.to_bits().midpoint(high.to_bits()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(guess: f64, ceiling: f64) -> Search {
        Search {
            guess,
            ceiling,
            ..Search::around(0.5, 1.0, 100.0, 0.1)
        }
    }

    #[test]
    fn finds_the_safe_end_from_any_guess() {
        for guess in [f64::NAN, -1.0, 0.0, 1e-200, 0.3, 1.0, 1e200] {
            for rate in [1e-100, 3.0, 1e100] {
                let found = search(guess, f64::INFINITY).run(0.1, |risk| Ok(-rate * risk));
                let ln_p = -rate * found.unwrap();
                assert!(ln_p.exp() <= 0.1 && ln_p > 0.1_f64.ln() - 1e-14);
            }
        }
    }

    #[test]
    fn copes_with_steps_and_constants() {
        let step = |risk| Ok(if risk < 0.25 { 0.0 } else { f64::NEG_INFINITY });
        let found = search(0.9, 1.0).run(0.1, step).unwrap();
        assert!((0.25..0.25 + 1e-15).contains(&found));
        assert_eq!(search(0.5, 1.0).run(0.1, |_| Ok(0.0)), Ok(1.0));
        assert_eq!(search(0.5, 1.0).run(0.1, |_| Ok(-9.0)), Ok(0.0));
    }
}
