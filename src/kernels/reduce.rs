//! Sums, extremes and searches of a row, written so that the compiler can vectorise them.

/// The independent running results of a loop: two of the widest vectors, to hide their latency.
pub const LANES: usize = 16;

/// `combine` must not depend on the order of its terms, as each lane takes its own. Combining a
/// value with `neutral` must leave it as it is.
#[inline(always)]
fn reduce(
    values: &[f64],
    neutral: f64,
    term: impl Fn(f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    let Some(last_vector) = values.last_chunk::<LANES>() else {
        let terms = values.iter().map(|&value| term(value));
        return terms.fold(neutral, combine);
    };
    // What is left over is read as one more vector, less the values that the others hold.
    let (vectors, rest) = values.as_chunks::<LANES>();
    let is_left_over = &NONE_THEN_ALL[rest.len()..][..LANES];
    let mut lanes = [neutral; LANES];
    for (lane, (&value, &is_new)) in lanes.iter_mut().zip(last_vector.iter().zip(is_left_over)) {
        *lane = select(is_new, term(value), neutral);
    }
    for vector in vectors {
        for (lane, &value) in lanes.iter_mut().zip(vector) {
            *lane = combine(*lane, term(value));
        }
    }
    // If the compiler saw the narrow rounds below, it would make the loop above narrow too.
    let mut lanes = std::hint::black_box(lanes);
    // Halving the lanes takes four rounds, where going through them takes sixteen.
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = combine(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

/// `chosen` if the `condition` is a word of ones, and `other` if it is 0. An `if` may become a branch.
#[inline(always)]
pub fn select(condition: u64, chosen: f64, other: f64) -> f64 {
    f64::from_bits((chosen.to_bits() & condition) | (other.to_bits() & !condition))
}

/// Words of zeros and then of ones. The [`LANES`] words from position n on end with n of ones.
static NONE_THEN_ALL: [u64; 2 * LANES] = {
    let mut words = [0; 2 * LANES];
    let mut lane = LANES;
    while lane < words.len() {
        words[lane] = u64::MAX;
        lane += 1;
    }
    words
};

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
