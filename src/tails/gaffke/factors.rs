//! The factors of the integrand, and sums over them.

/// The factor (1 − weight · s)^−count.
#[derive(Debug, Clone, Copy)]
pub struct Factor {
    pub weight: f64,
    pub count: f64,
}

/// The running sums of each total: four of the widest vectors, to hide a division's latency.
const LANES: usize = 32;

/// Σ count · terms(weight). It keeps several running sums, which the compiler vectorises;
/// their number is fixed, so every machine gets the same result.
#[inline(always)]
pub fn totals<const N: usize>(factors: &[Factor], terms: impl Fn(f64) -> [f64; N]) -> [f64; N] {
    let mut sums = [0.0; N];
    let (chunks, rest) = factors.as_chunks::<LANES>();
    if !chunks.is_empty() {
        let mut lanes = [[0.0; LANES]; N];
        for chunk in chunks {
            for (lane, factor) in chunk.iter().enumerate() {
                for (sum, term) in lanes.iter_mut().zip(terms(factor.weight)) {
                    sum[lane] += factor.count * term;
                }
            }
        }
        sums = lanes.map(|lanes| lanes.iter().sum());
    }
    for factor in rest {
        for (sum, term) in sums.iter_mut().zip(terms(factor.weight)) {
            *sum += factor.count * term;
        }
    }
    sums
}
