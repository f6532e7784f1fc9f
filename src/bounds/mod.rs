//! Upper confidence bounds on a mean loss, one a file.

use crate::error::Result;
use crate::tally::Tally;

/// The risk to stay under, as a share of the loss's range, and the chance of failing to.
#[derive(Debug, Clone, Copy)]
pub struct Target {
    pub max_risk: f64,
    pub delta: f64,
}

/// The losses of the examples, in the form that the caller has them.
pub enum Losses<'a> {
    Tallied(&'a Tally),
    /// So many losses in a random order. They are made on demand, as a bet can stop early.
    Ordered(u64, &'a mut dyn Iterator<Item = f64>),
}

pub trait Bound: Send + Sync {
    fn upper(&self, losses: Losses, delta: f64) -> Result<f64>;

    /// Only a bet looks at the target's `delta`, to size its stakes.
    fn p_value(&self, losses: Losses, target: Target) -> Result<f64>;

    /// False where there are no losses.
    fn passes(&self, losses: Losses, target: Target) -> Result<bool>;

    /// Whether these losses pass, and provably would however any of them were lowered. It is
    /// monotone even where `passes` is not, so one call can clear a whole range of λ.
    fn passes_all_lower(&self, losses: &Tally, target: Target) -> Result<bool> {
        self.passes(Losses::Tallied(losses), target)
    }
}
