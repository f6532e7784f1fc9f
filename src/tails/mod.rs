//! Tail probabilities.

pub mod binomial;
pub mod deviance;
pub mod gaffke;
pub mod level;
pub mod normal;
