//! Tail probabilities, and the risk at which one falls to δ.
//!
//! A p-value that is too small certifies what it should not. So each routine here either keeps its
//! error on the safe side or fails, and none gives up silently after so many iterations.

pub mod binomial;
pub mod deviance;
pub mod gaffke;
pub mod inversion;
pub mod normal;
pub mod safe_logs;
