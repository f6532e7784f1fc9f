//! Upper confidence bounds on a mean loss, one a file.

mod bentkus;
mod bernstein;
mod binomial;
mod by_limit;
mod by_tail;
mod clt;
mod conformal;
mod gaffke;
mod hoeffding;
mod hoeffding_bentkus;
mod pinelis_utev;
mod risk_test;
mod spread;
mod wsr;

use std::borrow::Cow;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::error::{Error, Result};
use crate::tally::Tally;
use by_limit::ByLimit;
use by_tail::ByTail;
pub use risk_test::Test;

/// The risk to stay under, as a share of the loss's range, and the chance of failing to.
#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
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

/// The bound of this name. `cv`, a limit on the coefficient of variation, is for `pinelis-utev`.
pub fn named(name: &str, cv: Option<f64>) -> Result<Arc<dyn Bound>> {
    Ok(match (name, cv) {
        ("bentkus", None) => Arc::new(ByTail(bentkus::Bentkus)),
        ("bernstein", None) => Arc::new(ByLimit(bernstein::Bernstein)),
        ("binomial", None) => Arc::new(ByTail(binomial::Binomial)),
        ("clt", None) => Arc::new(ByLimit(clt::Clt)),
        ("conformal", None) => Arc::new(ByLimit(conformal::Conformal)),
        ("gaffke", None) => Arc::new(ByTail(gaffke::Gaffke)),
        ("hoeffding", None) => Arc::new(ByLimit(hoeffding::Hoeffding)),
        ("hoeffding-bentkus", None) => Arc::new(ByTail(hoeffding_bentkus::HoeffdingBentkus)),
        ("pinelis-utev", Some(cv)) => Arc::new(ByTail(pinelis_utev::PinelisUtev::new(cv)?)),
        ("wsr", None) => Arc::new(wsr::Wsr),
        _ => {
            let cv = if cv.is_some() { "with" } else { "without" };
            return Err(Error::Invalid(format!(
                "there is no bound {name:?} {cv} a cv"
            )));
        }
    })
}

impl<'a> Losses<'a> {
    fn tally(self) -> Cow<'a, Tally> {
        match self {
            Self::Tallied(tally) => Cow::Borrowed(tally),
            Self::Ordered(_, losses) => Cow::Owned(losses.collect()),
        }
    }
}

#[cfg(test)]
mod tests;
