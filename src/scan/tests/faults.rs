//! Bad data are refused at their first bad place.

use crate::simd::InstructionSet;
use fastrand::Rng;

use super::oracle::{EVERYTHING, Examples, instruction_sets};
use crate::error::{Error, Fault};
use crate::scan::*;
use crate::sets;

fn examples(rows: usize, width: usize) -> Examples<f32> {
    Examples::new(&mut Rng::with_seed(0), &vec![width; rows], |_, _, _| 0.5)
}

fn assert_refused(instructions: InstructionSet, block: Block, values: &[f32], expected: Error) {
    assert_eq!(
        gather(instructions, &[block], EVERYTHING).err().as_ref(),
        Some(&expected)
    );
    assert_eq!(compact(instructions, &block, values).err(), Some(expected));
}

#[test]
fn a_nan_or_a_stray_byte_is_found_at_any_position() {
    for instructions in instruction_sets() {
        for position in 0..130 {
            let mut bad = examples(10, 13);
            bad.values[position] = -f32::NAN;
            assert_refused(
                instructions,
                bad.block(),
                &bad.values,
                Fault::Nan.at(position),
            );
            assert_eq!(sets::first_nan(instructions, &bad.values), Some(position));
            assert!(!sets::are_ordinary(instructions, &bad.values));
            (bad.values[position], bad.mask[position]) = (0.5, 2);
            assert_refused(
                instructions,
                bad.block(),
                &bad.values,
                Fault::StrayByte.at(position),
            );
        }
    }
}

#[test]
fn the_first_of_many_faults_is_named_whatever_the_threads_and_the_sample() {
    crate::pool::set_threads(3);
    let (instructions, good, mut bad) = (
        InstructionSet::new(),
        examples(10, 7),
        examples(10_000, 100),
    );
    bad.mask[300_002..].fill(2);
    bad.values[300_001..].fill(f32::NAN);
    assert_refused(
        instructions,
        bad.block(),
        &bad.values,
        Fault::Nan.at(300_001),
    );
    let sample = Request {
        row_stride: 32,
        ..EVERYTHING
    };
    let refusal = gather(instructions, &[good.block(), bad.block()], sample).err();
    assert_eq!(refusal, Some(Fault::Nan.at(70 + 300_001)));
    let refusal = sets::members(instructions, &bad.values, false, 0.0, &mut bad.mask);
    assert_eq!(refusal, Err(Fault::Nan.at(300_001)));
}

#[test]
fn bad_sizes_and_totals_are_told_apart() {
    let values = [0.5_f32; 6];
    let cases = [
        (
            [1.0, 1.0, 0.0, -1.0, 0.0, 9.0],
            [0.0; 3],
            Fault::BadSize.at(3),
        ),
        (
            [1.0, 1.0, f64::NAN, 0.0, 0.0, 0.0],
            [0.0; 3],
            Fault::BadSize.at(2),
        ),
        (
            [1.0, 1.0, 1.0, 1.1, -1.0, 0.0],
            [0.0; 3],
            Fault::BadTotal.at(1),
        ),
        (
            [0.0, f64::INFINITY, 0.0, 0.0, 0.0, 0.0],
            [0.0; 3],
            Fault::BadTotal.at(0),
        ),
        ([0.5; 6], [1.0, 1.0, 1.5], Fault::BadTotal.at(2)),
        ([0.5; 6], [0.0, -0.1, 0.0], Fault::BadTotal.at(1)),
        ([0.5; 6], [0.0, f64::NAN, 0.0], Fault::BadTotal.at(1)),
    ];
    for (sizes, floors, expected) in cases {
        let block = Block {
            values: values[..].into(),
            negate: false,
            rows: Rows::Uniform { count: 3, width: 2 },
            sizes: Sizes::Given(GivenSizes {
                values: sizes[..].into(),
                floors: Some(&floors),
                upper: 2.0,
            }),
            groups: None,
        };
        assert_refused(InstructionSet::new(), block, &values, expected);
    }
}

#[test]
fn picking_names_the_earliest_bad_row() {
    let pick =
        |values: &[f64], columns| sets::pick(InstructionSet::new(), values, columns, &mut [0.0; 3]);
    let values = [0.0, 0.0, 0.0, f64::NAN, 0.0, 0.0];
    assert_eq!(pick(&values, &[2, 0, 0]), Err(Fault::BadIndex.at(0)));
    assert_eq!(pick(&values, &[0, 0, -1]), Err(Fault::Nan.at(3)));
    assert_eq!(pick(&[], &[0, 0, 0]), Err(Fault::BadIndex.at(0)));
}
