//! Gathering and compacting blocks of every format and shape.

use crate::simd::InstructionSet;
use fastrand::Rng;
use half::f16;

use super::oracle::{EVERYTHING, Examples, instruction_sets};
use crate::masks::{self, Overlap};
use crate::numbers::{CutRange, Number, Values, cut_of};
use crate::scan::*;
use crate::sets;

const EVERY_EXAMPLE: Request = Request {
    every_example: true,
    ..EVERYTHING
};

fn awkward(rng: &mut Rng) -> f64 {
    let infinity = f64::INFINITY;
    let special = [0.0, -0.0, infinity, -infinity, 1.0, 255.0, 6e-8, -6e-8];
    match rng.u8(..4) {
        0 => special[rng.usize(..special.len())],
        1 => f64::from(rng.i8(-3..4)),
        _ => rng.f64() * 300.0 - 100.0,
    }
}

fn check_format<T: Number>(convert: impl Fn(f64) -> T)
where
    for<'a> Values<'a>: From<&'a [T]>,
{
    let mut rng = Rng::with_seed(1);
    for _ in 0..200 {
        let widths = vec![[1, 3, 64, 80, 200][rng.usize(..5)]; rng.usize(1..40)];
        let mut examples = Examples::new(&mut rng, &widths, |rng, _, _| convert(awkward(rng)));
        examples.negate = rng.bool();
        let (values, naive) = (&examples.values, examples.staircases(None));
        let near_a_step = |()| cut_of(examples.level(rng.usize(..values.len()))) - rng.i64(0..2);
        let mut cuts = [(); 3].map(near_a_step);
        cuts.sort_unstable();
        for instructions in instruction_sets() {
            let request = Request::new(CutRange::new(cuts[0], cuts[2]));
            let window = gather(instructions, &[examples.block()], request).unwrap();
            for cut in cuts {
                assert_eq!(window.tally_at(cut), naive.tally(cut));
            }
            let mut tallies = window.tallies(cuts.to_vec()).unwrap();
            for cut in [cuts[1], cuts[0], cuts[2], cuts[0]] {
                assert_eq!(*tallies.at(cut), naive.tally(cut));
            }
            let (lam, mut sets) = (awkward(&mut rng), vec![9; values.len()]);
            sets::members(instructions, values, examples.negate, lam, &mut sets).unwrap();
            let is_member = |element| u8::from(examples.level(element) <= lam);
            assert_eq!(sets, (0..values.len()).map(is_member).collect::<Vec<_>>());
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

fn examples_of_every_shape() -> Vec<Examples<f32>> {
    let mut rng = Rng::with_seed(3);
    let shapes = [
        vec![],
        vec![0; 5],
        vec![1; 70_000],
        vec![70; 900],
        (0..50_000).map(|_| rng.usize(..3)).collect(),
        (0..500).map(|_| 64 * rng.usize(..3)).collect(),
        [vec![0; 100_000], vec![5]].concat(),
        [vec![400_000], vec![1; 50_000], vec![0; 50_000]].concat(),
        [vec![0; 200_000], vec![50_000; 12], vec![2; 9]].concat(),
    ];
    let examples = |widths: Vec<usize>| Examples::new(&mut rng, &widths, |rng, _, _| rng.f32());
    shapes.map(examples).into()
}

/// Checks each example's loss, in order, and that it is in its group.
fn assert_same_examples(instructions: InstructionSet, blocks: &[Block], examples: &Examples<f32>) {
    let (naive, cut) = (examples.staircases(None), cut_of(0.4));
    for (lo, hi) in [(cut_of(0.3), cut_of(0.5)), (cut - 1, cut), (cut, cut)] {
        let window = gather(instructions, blocks, Request::new(CutRange::new(lo, hi))).unwrap();
        assert_eq!(window.tally_at(cut), naive.tally(cut));
    }
    let window = gather(instructions, blocks, EVERY_EXAMPLE).unwrap();
    let order: Vec<i64> = (0..window.open_examples() as i64).collect();
    let losses: Vec<f64> = window.stairs(&order).unwrap().losses_at(cut).collect();
    assert_eq!(losses, naive.losses(cut));
    let groups = window.members_by_group(3, &mut Pacer::unstoppable());
    for (members, group) in groups.unwrap().iter().zip(0..) {
        let mut kept = window.examples_at(&members.places).cuts;
        let mut expected = examples.staircases(Some(group)).rows.concat();
        kept.sort_unstable();
        expected.sort_unstable();
        assert_eq!(kept, expected);
    }
}

fn block_of<'a>(compacted: &'a Compacted<f32>) -> Block<'a> {
    let one_step_each = Rows::Uniform {
        count: compacted.rows(),
        width: 1,
    };
    let block = Block {
        values: compacted.values[..].into(),
        negate: false,
        rows: compacted
            .offsets
            .as_deref()
            .map_or(one_step_each, |offsets| Rows::Ragged { offsets }),
        sizes: Sizes::Equal { mask: None },
        groups: compacted.groups.as_deref(),
    };
    block.check_shape().unwrap();
    block
}

#[test]
fn rows_of_any_lengths_are_gathered_and_compacted() {
    crate::pool::set_threads(3);
    for examples in examples_of_every_shape() {
        for instructions in instruction_sets() {
            assert_same_examples(instructions, &[examples.block()], &examples);
            let compacted = compact(instructions, &examples.block(), &examples.values).unwrap();
            let blocks: Vec<_> = compacted.iter().map(block_of).collect();
            assert_same_examples(instructions, &blocks, &examples);
        }
    }
}

#[test]
fn rows_with_given_sizes_all_stay_when_compacted() {
    let values = [0.1_f32, 0.2, 0.3];
    let block = Block {
        values: values[..].into(),
        negate: false,
        rows: Rows::Ragged {
            offsets: &[0, 0, 2, 3],
        },
        sizes: Sizes::Given(GivenSizes {
            values: [0.25, 0.5, 0.0][..].into(),
            floors: Some(&[0.5, 0.0, 1.0]),
            upper: 1.0,
        }),
        groups: Some(&[7, 8, 9]),
    };
    let compacted = compact(InstructionSet::new(), &block, &values)
        .unwrap()
        .remove(0);
    assert_eq!(compacted.values, [0.1, 0.2]);
    assert_eq!(compacted.offsets, Some(vec![0, 0, 2, 2]));
    assert_eq!(compacted.sizes, Some(vec![0.25, 0.5]));
    assert_eq!(compacted.groups, Some(vec![7, 8, 9]));
    let window = gather(InstructionSet::new(), &[block], EVERYTHING).unwrap();
    assert_eq!(
        window.tally_at(cut_of(0.15)),
        [0.5, 0.5, 1.0].into_iter().collect()
    );
}

#[test]
fn long_rows_that_come_together_are_not_one_chunk() {
    let offsets: Vec<i64> = [0; 1000]
        .into_iter()
        .chain((1..=10).map(|row| 1000 * row))
        .collect();
    let rows = Rows::Ragged { offsets: &offsets };
    let chunks: Vec<_> = rows.chunks(500).collect();
    assert!(
        chunks
            .iter()
            .all(|chunk| rows.elements(chunk).len() <= 2000)
    );
    assert!(chunks.into_iter().flatten().eq(0..rows.count()));
}

#[test]
fn masks_are_counted_and_searched_at_any_density() {
    let mut rng = Rng::with_seed(5);
    for (width, share) in [(1, 0.5), (91, 0.0005), (91, 0.04), (64, 1.0), (40_000, 0.3)] {
        let rows = 80_000 / width;
        let byte = |_| if rng.f64() < share { rng.u8(1..) } else { 0 };
        let mask: Vec<u8> = (0..rows * width).map(byte).collect();
        let places: Vec<i64> = (0..)
            .zip(&mask)
            .filter(|(_, byte)| **byte != 0)
            .map(|(place, _)| place)
            .collect();
        let ones = |row: &[u8]| row.iter().filter(|&&byte| byte != 0).count() as i64;
        for instructions in instruction_sets() {
            assert_eq!(masks::true_places(instructions, &mask), places);
            let mut counts = vec![9; rows];
            masks::count_true(instructions, &mask, &mut counts);
            assert!(counts.into_iter().eq(mask.chunks(width).map(ones)));
        }
    }
}

#[test]
fn sets_may_have_no_elements() {
    let (instructions, nothing) = (InstructionSet::new(), [0.0_f32; 0]);
    let mut counts = [Overlap {
        in_first: 9,
        in_second: 9,
        in_both: 9,
    }; 4];
    masks::overlap(instructions, &[], &[], &mut counts);
    assert_eq!(counts, [Overlap::default(); 4]);
    masks::overlap(instructions, &[], &[], &mut []);
    assert_eq!(
        sets::members(instructions, &nothing, false, 0.5, &mut []),
        Ok(())
    );
    assert_eq!(sets::first_nan(instructions, &nothing), None);
    assert!(sets::is_mask(instructions, &[], 1));
}
