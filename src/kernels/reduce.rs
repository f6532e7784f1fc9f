//! Sums, extremes and searches of a row, written so that the compiler can vectorise them.

/// The independent running results of a loop: two of the widest vectors, to hide their latency.
const LANES: usize = 16;

/// `combine` must not depend on the order of its terms, as each lane takes its own.
#[inline(always)]
fn reduce(
    values: &[f64],
    start: f64,
    term: impl Fn(f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    let (vectors, rest) = values.as_chunks::<LANES>();
    let mut total = rest
        .iter()
        .fold(start, |total, &value| combine(total, term(value)));
    if !vectors.is_empty() {
        let mut lanes = [start; LANES];
        for vector in vectors {
            for (lane, &value) in lanes.iter_mut().zip(vector) {
                *lane = combine(*lane, term(value));
            }
        }
        total = lanes.into_iter().fold(total, &combine);
    }
    total
}

#[inline(always)]
pub fn sum(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    reduce(values, 0.0, term, |a, b| a + b)
}

#[inline(always)]
pub fn largest(values: &[f64]) -> f64 {
    // `f64::max` has rules for NaN that take more instructions.
    let larger = |a, b| if b > a { b } else { a };
    reduce(values, f64::NEG_INFINITY, |value| value, larger)
}

#[inline(always)]
pub fn smallest(values: &[f64]) -> f64 {
    let smaller = |a, b| if b < a { b } else { a };
    reduce(values, f64::INFINITY, |value| value, smaller)
}

/// The first position of `wanted`, or 0 if it is not there.
#[inline(always)]
pub fn position(values: &[f64], wanted: f64) -> usize {
    // A whole vector is searched without an early exit, which would keep it from being vectorised.
    let holds_it = |vector: &[f64; LANES]| {
        vector
            .iter()
            .fold(false, |seen, &value| seen | (value == wanted))
    };
    let (vectors, _) = values.as_chunks();
    let start = LANES * vectors.iter().position(holds_it).unwrap_or(vectors.len());
    let offset = values[start..].iter().position(|&value| value == wanted);
    offset.map_or(0, |offset| start + offset)
}
