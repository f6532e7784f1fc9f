//! Waudby-Smith and Ramdas's bound: bet, loss by loss, that the mean is under the risk.

use super::{Bound, Losses, Target};
use crate::error::{Error, Result};
use crate::tails::level::{Search, ln_level, rounded_up};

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
        Search::around(mean, scatter, count, delta)
            .run(delta, |risk| Ok(ln_p(bets.iter().copied(), risk, f64::MAX)))
    }

    fn p_value(&self, losses: Losses, target: Target) -> Result<f64> {
        Ok(ln_p(bets(losses, target.delta)?, target.max_risk, f64::MAX).exp())
    }

    fn passes(&self, losses: Losses, target: Target) -> Result<bool> {
        // Just over 1/δ, so that stopping there decides as playing on would.
        let enough = (1.0 + 1e-9) / target.delta;
        Ok(ln_p(bets(losses, target.delta)?, target.max_risk, enough) <= ln_level(target.delta))
    }
}

#[derive(Clone, Copy)]
struct Bet {
    stake: f64,
    loss: f64,
}

/// Each stake is sized by the variance of the losses before it.
fn bets(losses: Losses, delta: f64) -> Result<impl Iterator<Item = Bet>> {
    let Losses::Ordered(count, losses) = losses else {
        return Err(Error::Invalid(
            "the wsr bound needs each example's loss, in a random order, and not a tally of \
             them; use bound=\"gaffke\""
                .into(),
        ));
    };
    let budget = -2.0 * delta.ln() / count as f64;
    // One imagined loss starts the estimates at a mean of 1/2 and a variance of 1/4.
    let (mut seen, mut sum, mut scatter) = (1.0_f64, 0.5, 0.25);
    Ok(losses.map(move |loss| {
        let stake = (budget * seen / scatter).sqrt().min(1.0);
        seen += 1.0;
        sum += loss;
        scatter += (loss - sum / seen).powi(2);
        Bet { stake, loss }
    }))
}

/// Minus the logarithm of the highest wealth reached, stopping once it is over `enough`.
fn ln_p(mut bets: impl Iterator<Item = Bet>, risk: f64, enough: f64) -> f64 {
    /// The true wealth is `wealth / LOAN^loans`, so that a losing streak cannot underflow it.
    const LOAN: f64 = 1e100;
    if risk >= 1.0 && bets.next().is_some() {
        return f64::NEG_INFINITY;
    }
    let (mut wealth, mut peak, mut loans) = (1.0, 1.0_f64, 0_u64);
    for Bet { stake, loss } in bets {
        wealth *= 1.0 - stake * (loss - risk);
        if wealth < 1.0 / LOAN {
            wealth *= LOAN;
            loans += 1;
        } else if loans == 0 {
            peak = if wealth > peak { wealth } else { peak };
            if peak > enough {
                break;
            }
        } else if wealth > 1.0 {
            wealth /= LOAN;
            loans -= 1;
        }
    }
    rounded_up(-peak.ln())
}
