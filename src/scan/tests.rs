//! The scan against a naive oracle, on the best instruction set and on the portable one.

use fastrand::Rng;
use fearless_simd::Level;
use half::f16;

use super::*;
use crate::bounds::{Bound, Losses, Target, named};
use crate::error::Error;
use crate::tally::Tally;

const EVERYTHING: Request = Request {
    lo: -(f64::INFINITY.to_bits() as Key) - 1,
    hi: f64::INFINITY.to_bits() as Key,
    stride: 1,
    thin: 1,
    all_rows: false,
    max_bytes: usize::MAX,
};

fn instruction_sets() -> [Level; 3] {
    [Level::new(), Level::baseline(), Level::fallback()]
}

fn awkward(rng: &mut Rng) -> f64 {
    let special = [
        0.0,
        -0.0,
        f64::INFINITY,
        f64::NEG_INFINITY,
        1.0,
        255.0,
        6e-8,
        -6e-8,
    ];
    match rng.u8(..4) {
        0 => special[rng.usize(..special.len())],
        1 => f64::from(rng.i8(-3..4)),
        _ => rng.f64() * 300.0 - 100.0,
    }
}

fn masked<'a>(values: Values<'a>, bytes: &'a [u8], width: usize, flip: bool) -> Steps<'a> {
    let mask = Mask {
        bytes,
        true_byte: Some(1),
        counts_true: true,
    };
    let rows = Rows::Uniform {
        count: bytes.len() / width,
        width,
    };
    Steps {
        values,
        flip,
        rows,
        sizes: Sizes::Equal(Some(mask)),
        groups: None,
    }
}

fn naive_losses(keys: &[Key], mask: &[u8], width: usize, cut: Key) -> Tally {
    let rows = keys.chunks(width).zip(mask.chunks(width));
    rows.filter_map(|(keys, mask)| {
        let steps: Vec<_> = keys.iter().zip(mask).filter(|step| *step.1 != 0).collect();
        let missed = steps.iter().filter(|step| *step.0 > cut).count();
        (!steps.is_empty()).then(|| missed as f64 / steps.len() as f64)
    })
    .collect()
}

fn check_format<T: Number>(convert: impl Fn(f64) -> T)
where
    for<'a> Values<'a>: From<&'a [T]>,
{
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let (width, flip) = ([1, 3, 64, 80, 200][rng.usize(..5)], rng.bool());
        let values: Vec<T> = (0..width * rng.usize(1..40))
            .map(|_| convert(awkward(&mut rng)))
            .collect();
        let mask: Vec<u8> = values.iter().map(|_| rng.u8(..2)).collect();
        let sign = if flip { -1.0 } else { 1.0 };
        let keys: Vec<Key> = values
            .iter()
            .map(|value| key(sign * value.to_f64()))
            .collect();
        let mut cuts = [(); 3].map(|()| keys[rng.usize(..keys.len())] - rng.i64(0..2));
        cuts.sort_unstable();
        let request = Request {
            lo: cuts[0],
            hi: cuts[2],
            ..EVERYTHING
        };
        let steps = masked(values[..].into(), &mask, width, flip);
        for level in instruction_sets() {
            let window = gather(level, &[steps], request).unwrap();
            for cut in cuts {
                assert_eq!(window.tally_at(cut), naive_losses(&keys, &mask, width, cut));
            }
            let (lam, mut sets) = (awkward(&mut rng), vec![9; values.len()]);
            sets::members(level, &values, flip, lam, &mut sets).unwrap();
            let expected = values
                .iter()
                .map(|value| u8::from(sign * value.to_f64() <= lam));
            assert_eq!(sets, expected.collect::<Vec<_>>());
        }
    }
}

#[test]
fn every_format_and_instruction_set_agrees_with_the_oracle() {
    check_format(|value| value as u8);
    check_format(f16::from_f64);
    check_format(|value| value as f32);
    check_format(|value| value);
}

#[test]
fn a_nan_or_a_stray_byte_is_found_at_any_position() {
    for level in instruction_sets() {
        for position in 0..130 {
            let (mut values, mut mask) = (vec![0.5f32; 130], vec![0u8; 130]);
            values[position] = -f32::NAN;
            let result = gather(
                level,
                &[masked(values[..].into(), &mask, 13, true)],
                EVERYTHING,
            );
            assert_eq!(result.err(), Some(Error::BadData));
            (values[position], mask[position]) = (0.5, 2);
            let result = gather(
                level,
                &[masked(values[..].into(), &mask, 13, true)],
                EVERYTHING,
            );
            assert_eq!(result.err(), Some(Error::BadData));
        }
    }
}

fn naive_sweep(
    keys: &[Key],
    mask: &[u8],
    width: usize,
    bound: &dyn Bound,
    target: Target,
) -> Option<Key> {
    let mut cuts = [keys, &[EVERYTHING.lo]].concat();
    cuts.sort_unstable();
    let passes = |cut: &Key| {
        let losses = naive_losses(keys, mask, width, *cut);
        bound.passes(Losses::Tallied(&losses), target).unwrap()
    };
    cuts.into_iter().rev().take_while(passes).last()
}

#[test]
fn the_search_finds_what_a_sweep_of_every_step_finds() {
    let mut rng = Rng::with_seed(2);
    for case in 0..120 {
        let (count, width) = (rng.usize(3..40), rng.usize(1..30));
        // Rows that are nearly alike are where a variance bound stops being monotone.
        let alike = case % 2 == 0;
        let level = |index: usize| rng.f64() + if alike { (index % width) as f64 } else { 0.0 };
        let values: Vec<f64> = (0..count * width).map(level).collect();
        let keys: Vec<Key> = values.iter().map(|&value| key(value)).collect();
        let mask = vec![1; values.len()];
        let bound = named(["gaffke", "clt", "bernstein"][case % 3], None).unwrap();
        let target = Target {
            max_risk: 0.2 + 0.7 * rng.f64(),
            delta: 0.1,
        };
        let steps = masked(values[..].into(), &mask, width, false);
        let window = gather(Level::new(), &[steps], EVERYTHING).unwrap();
        let found = match window.search(&*bound, target, true).unwrap() {
            Outcome::Found(cut, losses) => {
                assert_eq!(losses, naive_losses(&keys, &mask, width, cut));
                Some(cut)
            }
            Outcome::Below(_) => Some(EVERYTHING.lo),
            _ => None,
        };
        assert_eq!(
            found,
            naive_sweep(&keys, &mask, width, &*bound, target),
            "case {case}"
        );
    }
}

#[test]
fn a_compacted_batch_has_the_same_losses() {
    let mut rng = Rng::with_seed(3);
    let values: Vec<f32> = (0..70 * 90).map(|_| rng.f32()).collect();
    let mask: Vec<u8> = (0..values.len())
        .map(|index| u8::from(index < 300 || rng.u8(..50) == 0))
        .collect();
    let steps = masked(values[..].into(), &mask, 70, false);
    let keys: Vec<Key> = values.iter().map(|&value| key(value.into())).collect();
    for level in instruction_sets() {
        let block = &compact(level, &steps, &values).unwrap()[0];
        let (values, rows) = (block.values[..].into(), Rows::Ragged(&block.offsets));
        let steps = Steps {
            values,
            rows,
            sizes: Sizes::Equal(None),
            ..steps
        };
        let window = gather(level, &[steps], EVERYTHING).unwrap();
        assert_eq!(
            window.tally_at(key(0.4)),
            naive_losses(&keys, &mask, 70, key(0.4))
        );
    }
}
