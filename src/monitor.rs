//! Betting that a stream's mean loss is above γ.
//!
//! A purse of 1 is paid out over all start times and shared among a few stakes. Each bet is fair
//! or worse while the risk is at most γ, so the wealth plus what is left of the purse is a
//! supermartingale, and reaches 1/δ with probability at most δ (Ville's inequality).

use crate::error::{Fault, Result};

const STAKES: usize = 8;
/// The purse is paid out about evenly over this many examples, and then ever more slowly.
const EVEN_SPELL: f64 = 1000.0;
/// The smallest stake suits a rise of this share of γ (or of 1 − γ, if that is less).
const SMALLEST_RISE: f64 = 0.03;
const LARGEST_STAKE: f64 = 0.5;
/// Giving up wealth is always valid, and an infinity could never be saved.
const RICHEST: f64 = 1e200;

/// The examples counted, the sum of their losses, the evidence, and the wealth at each stake.
pub type Account = [f64; ACCOUNT_LENGTH];
pub const ACCOUNT_LENGTH: usize = 3 + STAKES;

/// Enter each loss in its group's account, and write the evidence after it. NaN is skipped.
///
/// The losses are from 0 to 1, and `max_risk` is between them.
pub fn place_bets(
    losses: &[f64],
    groups: &[i64],
    max_risk: f64,
    accounts: &mut [Account],
    trace: &mut [f64],
) -> Result<()> {
    let stakes = stakes(max_risk);
    for (row, ((&loss, &group), after)) in losses.iter().zip(groups).zip(trace).enumerate() {
        if loss.is_nan() {
            *after = f64::NAN;
            continue;
        }
        let [count, total, evidence, wealth @ ..] = accounts
            .get_mut(group as usize)
            .ok_or_else(|| Fault::BadIndex.at(row))?;
        let unspent = purse(*count + 1.0);
        let payout = (purse(*count) - unspent) / STAKES as f64;
        let gain = loss / max_risk - 1.0;
        for (wealth, stake) in wealth.iter_mut().zip(stakes) {
            *wealth = ((*wealth + payout) * (1.0 + stake * gain)).min(RICHEST);
        }
        *count += 1.0;
        *total += loss;
        *evidence = wealth.iter().sum::<f64>() + unspent;
        *after = *evidence;
    }
    Ok(())
}

/// What is left after so many examples. The heavy tail keeps a late rise almost as quick to
/// flag as an early one.
fn purse(count: f64) -> f64 {
    (EVEN_SPELL / (EVEN_SPELL + count)).sqrt().sqrt()
}

/// The shares of the wealth that a loss of 0 forfeits, in geometric steps.
///
/// Against 0/1 losses of mean p, the best share is (p − γ) / (1 − γ).
fn stakes(max_risk: f64) -> [f64; STAKES] {
    let smallest = SMALLEST_RISE * (max_risk / (1.0 - max_risk)).min(1.0);
    let ratio = (smallest / LARGEST_STAKE).powf(1.0 / (STAKES - 1) as f64);
    std::array::from_fn(|step| LARGEST_STAKE * ratio.powi(step as i32))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trace_of(losses: &[f64], groups: &[i64], max_risk: f64) -> Result<Vec<f64>> {
        let mut trace = vec![0.0; losses.len()];
        place_bets(losses, groups, max_risk, &mut [[0.0; _]; 2], &mut trace)?;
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
