//! Upper confidence bounds on a mean loss, one a file.
//!
//! The losses are from 0 to 1, unless a bound says otherwise. A bound passes a target if its upper
//! limit is within it, or, which is the same, if its p-value for "the risk is higher" is at most δ.
//! Most bounds define one of the two, and `by_limit` or `by_p_value` supplies the rest.

mod anytime;
mod bentkus;
mod bernstein;
mod binomial;
mod by_limit;
mod by_p_value;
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
use by_p_value::ByPValue;
pub use risk_test::Test;

/// The risk to stay under, as a fraction of the loss's range, and the chance of failing to.
#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Target {
    pub max_risk: f64,
    pub delta: f64,
}

/// The losses of the examples, in the form that the caller has them.
pub enum Losses<'a> {
    Tallied(&'a Tally),
    /// The losses in a random order. They are made on demand, as a bet can stop early.
    Ordered {
        count: u64,
        losses: &'a mut dyn Iterator<Item = f64>,
    },
}

pub trait Bound: Send + Sync {
    /// The upper limit on the risk, which is infinite where there are too few losses.
    fn upper(&self, losses: Losses, delta: f64) -> Result<f64>;

    /// Only a bet looks at the target's `delta`, to size its stakes.
    fn p_value(&self, losses: Losses, target: Target) -> Result<f64>;

    /// Whether the limit is within the target. It is not where there are no losses.
    fn passes(&self, losses: Losses, target: Target) -> Result<bool>;

    /// Whether these losses pass, and provably would however any of them were lowered. It is
    /// monotone even where `passes` is not, so one call can vouch for a whole range of λ.
    fn clears(&self, losses: &Tally, target: Target) -> Result<bool> {
        self.passes(Losses::Tallied(losses), target)
    }
}

/// The bound of this name. `cv`, a limit on the coefficient of variation, is for `pinelis-utev`.
pub fn named(name: &str, cv: Option<f64>) -> Result<Arc<dyn Bound>> {
    Ok(match (name, cv) {
        ("anytime", None) => Arc::new(ByPValue {
            bound: anytime::Anytime,
        }),
        ("bentkus", None) => Arc::new(ByPValue {
            bound: bentkus::Bentkus,
        }),
        ("bernstein", None) => Arc::new(ByLimit {
            bound: bernstein::Bernstein,
        }),
        ("binomial", None) => Arc::new(ByPValue {
            bound: binomial::Binomial,
        }),
        ("clt", None) => Arc::new(ByLimit { bound: clt::Clt }),
        ("conformal", None) => Arc::new(ByLimit {
            bound: conformal::Conformal,
        }),
        ("gaffke", None) => Arc::new(ByPValue {
            bound: gaffke::Gaffke,
        }),
        ("hoeffding", None) => Arc::new(ByLimit {
            bound: hoeffding::Hoeffding,
        }),
        ("hoeffding-bentkus", None) => Arc::new(ByPValue {
            bound: hoeffding_bentkus::HoeffdingBentkus,
        }),
        ("pinelis-utev", Some(cv)) => Arc::new(ByPValue {
            bound: pinelis_utev::PinelisUtev::new(cv)?,
        }),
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
            Self::Ordered { losses, .. } => Cow::Owned(losses.collect()),
        }
    }
}

#[cfg(test)]
mod tests;
