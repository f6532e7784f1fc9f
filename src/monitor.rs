//! Betting that a stream's mean loss is above γ.
//!
//! A bet of the fraction s of the wealth multiplies it by 1 + s (loss / γ − 1). That is never
//! negative, and while the risk is at most γ its mean is at most 1. A single run of bets would
//! dwindle during a long quiet spell, and then react late. So a capital of 1 is held in reserve and
//! released little by little, which starts a new run of bets at each example and at each stake.
//!
//! The *evidence* is all the wealth plus the reserve. It starts at 1, and releasing capital does
//! not change it, so it is a supermartingale while the risk is at most γ. By Ville's inequality,
//! the chance that it ever reaches 1/δ is then at most δ.

use bytemuck::{Pod, Zeroable};

use crate::error::{Fault, Result};

/// The best stake depends on the unknown size of the rise. With this many, one is close to it, and
/// dividing the capital among them costs little.
const STAKES: usize = 8;
/// The reserve is released about evenly over this many examples, and then ever more slowly.
const EVEN_SPELL: f64 = 1000.0;
/// The smallest stake suits a rise of this fraction of γ (or of 1 − γ, if that is less).
const SMALLEST_RISE: f64 = 0.03;
/// A loss of 0 never takes more than half of the wealth, so a few do not undo a real rise.
const LARGEST_STAKE: f64 = 0.5;
/// Giving up wealth is always valid, and an infinity could never be saved.
const MOST_WEALTH: f64 = 1e200;

/// All that is remembered of one group. Python keeps it as floats, in this order.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Account {
    examples: f64,
    total_loss: f64,
    evidence: f64,
    /// One for each stake.
    wealth: [f64; STAKES],
}

/// The floats in an [`Account`].
pub const ACCOUNT_LENGTH: usize = size_of::<Account>() / size_of::<f64>();

/// Enters each loss in its group's account, and writes the evidence after it. NaN is skipped.
///
/// The losses are from 0 to 1, and `max_risk` is between them.
pub fn place_bets(
    losses: &[f64],
    groups: &[i64],
    max_risk: f64,
    accounts: &mut [Account],
    evidence: &mut [f64],
) -> Result<()> {
    let stakes = stakes(max_risk);
    let rows = losses.iter().zip(groups).zip(evidence);
    for (row, ((&loss, &group), evidence)) in rows.enumerate() {
        if loss.is_nan() {
            *evidence = f64::NAN;
            continue;
        }
        let Some(account) = accounts.get_mut(group as usize) else {
            return Err(Fault::BadIndex.at(row));
        };
        account.bet(loss, max_risk, &stakes);
        *evidence = account.evidence;
    }
    Ok(())
}

impl Account {
    fn bet(&mut self, loss: f64, max_risk: f64, stakes: &[f64; STAKES]) {
        let reserve_left = reserve(self.examples + 1.0);
        let released = (reserve(self.examples) - reserve_left) / STAKES as f64;
        let gain = loss / max_risk - 1.0;
        for (wealth, stake) in self.wealth.iter_mut().zip(stakes) {
            *wealth = ((*wealth + released) * (1.0 + stake * gain)).min(MOST_WEALTH);
        }
        self.examples += 1.0;
        self.total_loss += loss;
        self.evidence = self.wealth.iter().sum::<f64>() + reserve_left;
    }
}

/// The capital that is not yet released after so many examples. It falls only as their fourth
/// root, which keeps a late rise almost as quick to flag as an early one.
fn reserve(examples: f64) -> f64 {
    (EVEN_SPELL / (EVEN_SPELL + examples)).sqrt().sqrt()
}

/// The fractions of the wealth that a loss of 0 forfeits, in a geometric sequence.
///
/// Against 0/1 losses of mean p, the best fraction is (p − γ) / (1 − γ).
fn stakes(max_risk: f64) -> [f64; STAKES] {
    let smallest = SMALLEST_RISE * (max_risk / (1.0 - max_risk)).min(1.0);
    let ratio = (smallest / LARGEST_STAKE).powf(1.0 / (STAKES - 1) as f64);
    std::array::from_fn(|index| LARGEST_STAKE * ratio.powi(index as i32))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trace_of(losses: &[f64], groups: &[i64], max_risk: f64) -> Result<Vec<f64>> {
        let mut trace = vec![0.0; losses.len()];
        place_bets(
            losses,
            groups,
            max_risk,
            &mut [Account::default(); 2],
            &mut trace,
        )?;
        Ok(trace)
    }

    fn evidence(losses: &[f64], max_risk: f64) -> f64 {
        trace_of(losses, &vec![0; losses.len()], max_risk).unwrap()[losses.len() - 1]
    }

    #[test]
    fn the_recurrence_is_the_mixture_over_starts_and_stakes() {
        let mut random = fastrand::Rng::with_seed(1);
        let losses: Vec<f64> = (0..300).map(|_| random.f64().powi(2)).collect();
        let unspent = |count: usize| (1.0 + count as f64 / 1000.0).powf(-0.25);
        let mut expected = unspent(losses.len());
        for start in 0..losses.len() {
            for stake in stakes(0.25) {
                let factors = losses[start..].iter();
                let growth: f64 = factors.map(|l| 1.0 + stake / 0.25 * (l - 0.25)).product();
                expected += (unspent(start) - unspent(start + 1)) * growth / 8.0;
            }
        }
        assert!((evidence(&losses, 0.25) / expected - 1.0).abs() < 1e-10);
    }

    #[test]
    fn the_expected_evidence_at_the_limit_is_one() {
        for risk in [0.001_f64, 0.3, 0.95] {
            let terms = (0..1_u32 << 10).map(|bits| {
                let losses: Vec<f64> = (0..10).map(|bit| f64::from(bits >> bit & 1)).collect();
                let ones = bits.count_ones() as i32;
                risk.powi(ones) * (1.0 - risk).powi(10 - ones) * evidence(&losses, risk)
            });
            assert!((terms.sum::<f64>() - 1.0).abs() < 1e-12);
        }
    }

    #[test]
    fn groups_and_skipped_losses_leave_an_account_alone() {
        let trace = trace_of(&[1.0, 0.5, f64::NAN, 0.25], &[0, 1, 0, 0], 0.1).unwrap();
        assert!(trace[2].is_nan());
        assert_eq!(trace[3], evidence(&[1.0, 0.25], 0.1));
    }

    #[test]
    fn the_evidence_stays_finite() {
        assert!(evidence(&[1.0; 5000], 0.1).is_finite());
        assert!(evidence(&[1.0, 0.0, 1.0], 1e-310).is_finite());
    }

    #[test]
    fn an_unknown_group_is_refused() {
        for group in [-1, 2] {
            assert_eq!(
                trace_of(&[0.0; 2], &[0, group], 0.1),
                Err(Fault::BadIndex.at(1))
            );
        }
    }
}
