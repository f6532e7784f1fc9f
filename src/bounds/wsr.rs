//! Waudby-Smith and Ramdas's bound: bet, loss by loss, that the mean is under the risk.
//!
//! Each bet multiplies the wealth by 1 − stake · (loss − risk), with a stake from 0 to 1 that
//! depends on earlier losses alone. If the true mean is at least the risk, no bet gains on average,
//! and by Ville's inequality the wealth ever reaches 1/δ with chance δ at most. So 1 over the
//! highest wealth is a p-value. The order must be random: on sorted losses, the early bets would
//! all win.

use super::{Bound, Losses, Target};
use crate::error::{Error, Result};
use crate::tails::inversion::Inversion;
use crate::tails::safe_logs::{ln_delta, rounded_up};

/// The bets stop this little past 1/δ. It outweighs the p-value's rounding, so that stopping there
/// decides as playing on would.
const STOPPING_MARGIN: f64 = 1e-9;
/// The estimates start from one imagined loss, with the mean and variance of a fair coin.
const PRIOR_MEAN: f64 = 0.5;
const PRIOR_VARIANCE: f64 = 0.25;
/// A wealth under 1 over this is multiplied by it, so that a losing streak cannot underflow.
const RESCALING: f64 = 1e100;

pub struct Wsr;

impl Bound for Wsr {
    fn upper(&self, losses: Losses, delta: f64) -> Result<f64> {
        let bets: Vec<Bet> = bets(losses, delta)?.collect();
        if bets.is_empty() {
            return Ok(f64::INFINITY);
        }
        let count = bets.len() as f64;
        let mean = bets.iter().map(|bet| bet.loss).sum::<f64>() / count;
        let scatter = bets.iter().map(|bet| (bet.loss - mean).powi(2)).sum();
        let ln_p = |risk| Ok(ln_p(bets.iter().copied(), risk, f64::MAX));
        Inversion::around(mean, scatter, count, delta).smallest_passing_risk(delta, ln_p)
    }

    fn p_value(&self, losses: Losses, target: Target) -> Result<f64> {
        Ok(ln_p(bets(losses, target.delta)?, target.max_risk, f64::MAX).exp())
    }

    fn passes(&self, losses: Losses, target: Target) -> Result<bool> {
        let enough_wealth = (1.0 + STOPPING_MARGIN) / target.delta;
        let ln_p = ln_p(bets(losses, target.delta)?, target.max_risk, enough_wealth);
        Ok(ln_p <= ln_delta(target.delta))
    }
}

#[derive(Clone, Copy)]
struct Bet {
    stake: f64,
    loss: f64,
}

/// Each stake is √(2 ln(1/δ) / (n · variance)), with the variance of the losses before it.
fn bets(losses: Losses, delta: f64) -> Result<impl Iterator<Item = Bet>> {
    let Losses::Ordered { count, losses } = losses else {
        return Err(Error::Invalid(
            "the wsr bound needs each example's loss, in a random order, and not a tally of \
             them; use bound=\"gaffke\""
                .into(),
        ));
    };
    let evidence_per_bet = -2.0 * delta.ln() / count as f64;
    let (mut seen, mut sum, mut scatter) = (1.0_f64, PRIOR_MEAN, PRIOR_VARIANCE);
    Ok(losses.map(move |loss| {
        let stake = (evidence_per_bet * seen / scatter).sqrt().min(1.0);
        seen += 1.0;
        sum += loss;
        scatter += (loss - sum / seen).powi(2);
        Bet { stake, loss }
    }))
}

/// Minus the logarithm of the highest wealth reached, stopping once it is over `enough_wealth`.
fn ln_p(mut bets: impl Iterator<Item = Bet>, risk: f64, enough_wealth: f64) -> f64 {
    if risk >= 1.0 && bets.next().is_some() {
        return f64::NEG_INFINITY;
    }
    // The true wealth is `wealth` divided by `RESCALING` so many times.
    let (mut wealth, mut rescalings) = (1.0, 0_u64);
    let mut highest = 1.0_f64;
    for Bet { stake, loss } in bets {
        wealth *= 1.0 - stake * (loss - risk);
        if wealth < 1.0 / RESCALING {
            wealth *= RESCALING;
            rescalings += 1;
        } else if rescalings == 0 {
            highest = if wealth > highest { wealth } else { highest };
            if highest > enough_wealth {
                break;
            }
        } else if wealth > 1.0 {
            wealth /= RESCALING;
            rescalings -= 1;
        }
    }
    rounded_up(-highest.ln())
}
