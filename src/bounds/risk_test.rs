//! A bound together with the target that it tests losses against.

use std::io;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};

use super::{Bound, Losses, Target, named};
use crate::error::{Error, Result};
use crate::tally::Tally;

#[derive(Clone)]
pub struct Test {
    pub bound: Arc<dyn Bound>,
    pub target: Target,
    /// The name and `cv` rebuild the bound in another process.
    pub name: String,
    pub cv: Option<f64>,
}

impl Test {
    pub fn new(name: &str, target: Target, cv: Option<f64>) -> Result<Self> {
        let Target { max_risk, delta } = target;
        if !(max_risk.is_finite() && max_risk >= 0.0) {
            return Err(Error::Invalid(format!(
                "max_risk must be finite and not negative, got {max_risk:?}"
            )));
        }
        if !(delta > 0.0 && delta < 1.0) {
            return Err(Error::Invalid(format!(
                "delta must be strictly between 0 and 1, got {delta:?}"
            )));
        }
        Ok(Self {
            bound: named(name, cv)?,
            target,
            name: name.to_owned(),
            cv,
        })
    }

    pub fn passes(&self, losses: Losses) -> Result<bool> {
        self.bound.passes(losses, self.target)
    }

    pub fn clears(&self, losses: &Tally) -> Result<bool> {
        self.bound.clears(losses, self.target)
    }

    pub fn p_value(&self, losses: Losses) -> Result<f64> {
        self.bound.p_value(losses, self.target)
    }

    pub fn upper(&self, losses: Losses) -> Result<f64> {
        self.bound.upper(losses, self.target.delta)
    }
}

impl BorshSerialize for Test {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        (&self.name, self.target, self.cv).serialize(writer)
    }
}

impl BorshDeserialize for Test {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let (name, target, cv) = <(String, Target, Option<f64>)>::deserialize_reader(reader)?;
        Self::new(&name, target, cv).map_err(io::Error::other)
    }
}
