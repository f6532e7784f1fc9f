//! A confidence interval for a weighted mean loss, from a histogram of the examples.
//!
//! Each bin says only between which values its losses and weights lie. Gaffke's bound is monotone,
//! so testing the worst values that they can have had errs on the safe side.

use bytemuck::{Pod, Zeroable};

use crate::error::Result;
use crate::tails::gaffke;
use crate::tally::{Run, Tally};

/// So many place the end of a weighted interval more finely than the histogram's grid.
const HALVINGS: usize = 20;

/// Losses run from 0 to 1, and so do weights, which are shares of the largest possible.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Bin {
    pub count: f64,
    pub lowest_loss: f64,
    pub highest_loss: f64,
    pub lowest_share: f64,
    pub highest_share: f64,
}

pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// Whether `low` would be above the limit if every loss were 1.
    pub is_testable: bool,
}

/// Each end is wrong with a chance of at most `delta`.
pub fn interval(bins: &[Bin], limit: f64, delta: f64) -> Result<Interval> {
    // An upper bound on 1 − loss is a lower bound on the loss.
    let mirrored = |bin: &Bin| 1.0 - bin.lowest_loss;
    Ok(Interval {
        low: 1.0 - upper_bound(bins, mirrored, delta)?,
        high: upper_bound(bins, |bin| bin.highest_loss, delta)?,
        is_testable: is_shown_below(bins, |_| 0.0, (1.0 - limit).max(0.0), delta)?,
    })
}

fn upper_bound(bins: &[Bin], loss_of: impl Fn(&Bin) -> f64, delta: f64) -> Result<f64> {
    if bins.is_empty() {
        return Ok(1.0);
    }
    if bins.iter().all(|bin| bin.lowest_share == 1.0) {
        return gaffke::upper(&tally(bins, loss_of), delta);
    }
    // With weights, what the bound sees depends on the risk that is tested.
    let (mut failing, mut passing) = (0.0, 1.0);
    for _ in 0..HALVINGS {
        let risk = f64::midpoint(failing, passing);
        if is_shown_below(bins, &loss_of, risk, delta)? {
            passing = risk;
        } else {
            failing = risk;
        }
    }
    Ok(passing)
}

/// Each loss is pulled toward `risk` by the weight that its example lacks. The plain mean of the
/// results is above `risk` exactly when the weighted mean is. Calibration does the same, in
/// Python's `WeightedLosses.pulled_toward`.
fn is_shown_below(
    bins: &[Bin],
    loss_of: impl Fn(&Bin) -> f64,
    risk: f64,
    delta: f64,
) -> Result<bool> {
    let pulled = |bin: &Bin| {
        let loss = loss_of(bin);
        let share = if loss > risk {
            bin.highest_share
        } else {
            bin.lowest_share
        };
        (share * loss + (1.0 - share) * risk).min(1.0)
    };
    Ok(!bins.is_empty() && gaffke::passes(&tally(bins, pulled), risk, delta)?)
}

fn tally(bins: &[Bin], loss_of: impl Fn(&Bin) -> f64) -> Tally {
    let run = |bin: &Bin| Run {
        loss: loss_of(bin),
        count: bin.count as u64,
    };
    Tally::from_runs(bins.iter().map(run).collect())
}
