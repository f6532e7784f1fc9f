//! Checking and adding up rows of probabilities.

use super::reduce::sum;
use crate::error::{Fault, Result};

/// How far from 1 a row may sum: enough for probabilities that were rounded to bfloat16.
pub const SUM_TOLERANCE: f64 = 0.01;
/// From here to twice as much, floats are 2⁻⁵⁰ apart. Adding it rounds a probability to that grid.
const ROUNDING_OFFSET: f64 = 4.0;

/// A probability rounded to a multiple of 2⁻⁵⁰. Sums of these are exact, so a level is the same in
/// whatever order it is added up. Otherwise a class could be in the set when λ̂ is calibrated, and
/// out of it when the same row is predicted.
#[inline(always)]
pub fn mass(probability: f64) -> f64 {
    (probability + ROUNDING_OFFSET) - ROUNDING_OFFSET
}

#[inline(always)]
pub fn check_probabilities(row: usize, scores: &[f64]) -> Result<()> {
    // A NaN or a negative score makes the sum infinite, so that one comparison finds any fault.
    let total = sum(
        scores,
        |score| if score >= 0.0 { score } else { f64::INFINITY },
    );
    if (total - 1.0).abs() <= SUM_TOLERANCE {
        Ok(())
    } else {
        Err(Fault::NotProbabilities.at(row))
    }
}
