//! Recovering what floating-point addition rounds away.

/// The rounded sum, and exactly what must be added to it to get the true one.
#[inline(always)]
pub fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let taken = sum - a;
    (sum, (a - (sum - taken)) + (b - taken))
}
