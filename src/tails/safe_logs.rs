//! The two sides of the test ln p ≤ ln δ, each rounded so that an error cannot make it pass.

/// The relative error that is allowed for in ln p.
const RELATIVE_ALLOWANCE: f64 = 1e-13;
/// However small p is, it is raised by no more than this fraction of itself.
const LARGEST_ALLOWANCE: f64 = 1e-12;

/// Raises the logarithm of a p-value by more than its rounding error, and to 0 at most.
pub fn rounded_up(ln_p: f64) -> f64 {
    let allowance = (-RELATIVE_ALLOWANCE * ln_p).min(LARGEST_ALLOWANCE);
    (ln_p + allowance).min(0.0)
}

/// ln δ, rounded so that a logarithm at or under it has an `exp` at or under δ.
pub fn ln_delta(delta: f64) -> f64 {
    let mut ln = delta.ln();
    while ln.exp() > delta {
        ln = ln.next_down();
    }
    ln
}
