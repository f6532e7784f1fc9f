//! A bound that stays valid however often it is applied to a growing sample.
//!
//! A gambler stakes a fixed share c of their wealth, on each example, that its loss is below the
//! risk γ. Their wealth is multiplied by 1 + c (γ − loss) / (1 − γ). If the true risk is γ or more,
//! that has a mean of at most 1, and so has a mixture over several stakes. By Ville's inequality,
//! such a wealth ever reaches 1 / δ with a chance of at most δ. The product ignores the order.

use super::by_p_value::PValueBound;
use crate::error::Result;
use crate::tally::Tally;

/// Each stake is half the one before. The last suits a risk that takes a billion examples to show.
const STAKES: i32 = 16;

/// It is below 1, so that the largest loss does not take all of the wealth.
const BOLDEST_STAKE: f64 = 0.9;

pub struct Anytime;

impl PValueBound for Anytime {
    fn ln_p(&self, losses: &Tally) -> Result<impl Fn(f64) -> Result<f64>> {
        Ok(move |risk: f64| Ok((-ln_mixed_wealth(losses, risk)).min(0.0)))
    }
}

fn ln_mixed_wealth(losses: &Tally, risk: f64) -> f64 {
    let ln_parts: Vec<f64> = (0..STAKES)
        .map(|k| starting_share(k).ln() + ln_growth(losses, risk, BOLDEST_STAKE / 2f64.powi(k)))
        .collect();
    let largest = ln_parts.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let relative_sum: f64 = ln_parts.iter().map(|part| (part - largest).exp()).sum();
    largest + relative_sum.ln()
}

/// The shares are in proportion to 1 / ((k + 1) (k + 2)), whose sum is STAKES / (STAKES + 1).
fn starting_share(k: i32) -> f64 {
    f64::from(STAKES + 1) / f64::from(STAKES * (k + 1) * (k + 2))
}

fn ln_growth(losses: &Tally, risk: f64, stake: f64) -> f64 {
    let odds = stake / (1.0 - risk);
    let runs = losses.runs().iter();
    runs.map(|run| run.count as f64 * (odds * (risk - run.loss)).ln_1p())
        .sum()
}
