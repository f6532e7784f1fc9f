//! The search finds λ̂ as it is defined, however wrong its guesses and however little its memory.

use std::cell::Cell;

use crate::simd::InstructionSet;
use fastrand::Rng;

use super::oracle::{BOTTOM, EVERYTHING, Examples, Staircases, TOP};
use crate::bounds::{Target, Test};
use crate::error::{Error, Fault, Result};
use crate::numbers::CutRange;
use crate::scan::*;

fn test(bound: &str, max_risk: f64) -> Test {
    let delta = 0.1;
    Test::new(bound, Target { max_risk, delta }, None).unwrap()
}

fn scope(examples: &Examples<f64>, max_bytes: usize) -> Scope {
    Scope {
        axis: EVERYTHING.range,
        examples: examples.groups.len(),
        elements: examples.values.len(),
        cheap_samples: true,
        max_bytes,
    }
}

struct Finished {
    search: Search,
    passes: usize,
}

/// Drives a search to its end, by way of bytes at each turn, as on a cluster.
fn finish(mut search: Search, examples: &Examples<f64>) -> Result<Finished> {
    let mut passes = 0;
    while let Some(request) = search.request() {
        passes += usize::from(!request.is_sample());
        search = match gather_in_groups(
            InstructionSet::new(),
            &[examples.block()],
            request,
            &search.group_ranges(),
        ) {
            Ok(window) => search.after(&window, &mut Pacer::unstoppable())?,
            Err(_) if request.is_sample() => search.without_sample()?,
            Err(error) => return Err(error),
        };
        search = borsh::from_slice(&borsh::to_vec(&search).unwrap()).unwrap();
    }
    Ok(Finished { search, passes })
}

fn exact(test: &Test, examples: &Examples<f64>, max_bytes: usize) -> Finished {
    finish(
        Search::exact(test.clone(), scope(examples, max_bytes)),
        examples,
    )
    .unwrap()
}

/// For a monotone bound, λ̂ is the cut that passes while the one below it fails.
fn assert_is_the_edge(answer: &Answer, naive: &Staircases, test: &Test) {
    let cut = answer.cut.unwrap();
    assert!(naive.passes(test, cut) && !naive.passes(test, cut - 1));
    assert_eq!(answer.losses, naive.tally(cut));
}

/// So many elements that the search takes samples. `shift` moves the levels of a row.
fn large(rows: usize, shift: impl Fn(usize) -> f64) -> Examples<f64> {
    let widths = vec![600_000 / rows; rows];
    Examples::new(&mut Rng::with_seed(4), &widths, |rng, row, _| {
        rng.f64() + shift(row)
    })
}

/// Shifts the rows of width 2,400 that a sample takes, and no others.
fn misleading(shift: f64) -> Examples<f64> {
    large(250, |row| if row % 8 == 0 { shift } else { 0.0 })
}

#[test]
fn the_search_finds_what_a_sweep_of_every_step_finds() {
    let mut rng = Rng::with_seed(2);
    for case in 0..120 {
        let widths = vec![rng.usize(1..30); rng.usize(3..40)];
        // Rows that are nearly alike are where a variance bound stops being monotone.
        let spacing = f64::from(case % 2 == 0);
        let level = |rng: &mut Rng, _, column| rng.f64() + spacing * column as f64;
        let mut examples = Examples::new(&mut rng, &widths, level);
        examples.mask.fill(1);
        let test = test(
            ["gaffke", "clt", "bernstein"][case % 3],
            0.2 + 0.7 * rng.f64(),
        );
        let naive = examples.staircases(None);
        let cut = naive.sweep(&test);
        let expected = Answer {
            cut,
            losses: naive.tally(cut.unwrap_or(TOP)),
            precision: 8,
        };
        for max_bytes in [usize::MAX, 2000, 0] {
            let search = exact(&test, &examples, max_bytes).search;
            assert_eq!(
                search.answers().unwrap(),
                std::slice::from_ref(&expected),
                "case {case}"
            );
        }
    }
}

#[test]
fn a_sample_that_is_like_the_rest_leaves_one_narrow_pass() {
    for rows in [30, 250, 30_000] {
        let (examples, test) = (large(rows, |_| 0.0), test("gaffke", 0.2));
        // All the steps would take 2.4 MB, and so would need a second pass.
        let finished = exact(&test, &examples, 1 << 20);
        assert_eq!(finished.passes, 1);
        let answer = &finished.search.answers().unwrap()[0];
        assert_is_the_edge(answer, &examples.staircases(None), &test);
    }
}

#[test]
fn a_wrong_guess_costs_passes_and_changes_no_answer() {
    for shift in [-5.0, 5.0] {
        let (examples, test) = (misleading(shift), test("hoeffding", 0.3));
        for max_bytes in [usize::MAX, 4096] {
            let finished = exact(&test, &examples, max_bytes);
            assert!(finished.passes > 1);
            let answer = &finished.search.answers().unwrap()[0];
            assert_is_the_edge(answer, &examples.staircases(None), &test);
        }
    }
}

#[test]
fn each_group_has_its_own_answer() {
    let cases = [
        (0.0, usize::MAX, 1),
        (-4.0, usize::MAX, 2),
        (0.0, 1 << 20, 1),
        (-4.0, 1 << 20, 2),
    ];
    for (shift, max_bytes, passes) in cases {
        let examples = large(3000, |row| if row % 3 == 1 { shift } else { 0.0 });
        let test = test("hoeffding", 0.1);
        let search = Search::in_groups(test.clone(), scope(&examples, max_bytes), 4).unwrap();
        let finished = finish(search, &examples).unwrap();
        assert_eq!(finished.passes, passes);
        let answers = finished.search.answers().unwrap();
        for group in 0..3 {
            let naive = examples.staircases(Some(group));
            assert_is_the_edge(&answers[group as usize], &naive, &test);
        }
        assert_eq!((answers[3].cut, answers[3].losses.count()), (None, 0));
    }
}

#[test]
fn a_sweeps_end_is_guessed_from_samples_alone() {
    let examples = large(3000, |_| 0.0);
    let sweep_end = |max_risk| {
        let search = Search::for_sweep_end(test("wsr", max_risk), scope(&examples, usize::MAX));
        let finished = finish(search.unwrap(), &examples).unwrap();
        assert_eq!(finished.passes, 0);
        finished.search.sweep_end().unwrap()
    };
    let risk = examples.staircases(None).tally(sweep_end(0.2)).mean();
    assert!((0.22..0.3).contains(&risk), "{risk}");
    assert_eq!(sweep_end(0.85), BOTTOM);
}

#[test]
fn a_refused_sample_leads_to_the_pass() {
    let mut examples = large(3000, |_| 0.0);
    examples.values[7] = f64::NAN;
    let search = Search::exact(test("gaffke", 0.1), scope(&examples, usize::MAX));
    let pass = search.without_sample().unwrap();
    assert!(!pass.request().unwrap().is_sample());
    assert!(pass.without_sample().is_err());
    assert_eq!(finish(search, &examples).err(), Some(Fault::Nan.at(7)));
}

#[test]
fn a_window_that_was_not_asked_for_is_refused() {
    let examples = Examples::new(&mut Rng::with_seed(0), &[9; 50], |rng, _, _| rng.f64());
    let search = Search::exact(test("gaffke", 0.3), scope(&examples, usize::MAX));
    let window = |request| gather(InstructionSet::new(), &[examples.block()], request).unwrap();
    assert!(
        search
            .after(
                &window(Request::new(CutRange::new(0, 1))),
                &mut Pacer::unstoppable()
            )
            .is_err()
    );
    let finished = search
        .after(&window(EVERYTHING), &mut Pacer::unstoppable())
        .unwrap();
    assert!(
        finished
            .after(&window(EVERYTHING), &mut Pacer::unstoppable())
            .is_err()
    );
}

#[test]
fn data_that_change_between_passes_end_the_search() {
    let before = misleading(5.0);
    let mut search = Search::exact(test("hoeffding", 0.3), scope(&before, usize::MAX));
    let mut sampling = true;
    while sampling {
        let request = search.request().unwrap();
        sampling = request.is_sample();
        let window = gather(InstructionSet::new(), &[before.block()], request).unwrap();
        search = search.after(&window, &mut Pacer::unstoppable()).unwrap();
    }
    let after = large(250, |_| 100.0);
    assert_eq!(finish(search, &after).err(), Some(Error::data_changed()));
}

#[test]
fn a_search_in_many_groups_can_be_stopped_after_each_lap() {
    let examples = Examples::new(&mut Rng::with_seed(0), &[9; 50], |rng, _, _| rng.f64());
    let search = Search::in_groups(test("hoeffding", 0.4), scope(&examples, usize::MAX), 20_000);
    let search = search.unwrap();
    let request = search.request().unwrap();
    let window = gather(InstructionSet::new(), &[examples.block()], request).unwrap();
    let checkpoints = Cell::new(0);
    let stop_at_the_third = || {
        checkpoints.set(checkpoints.get() + 1);
        match checkpoints.get() {
            3 => Err(Error::Interrupted),
            _ => Ok(()),
        }
    };
    let stopped = search.after(&window, &mut Pacer::new(&stop_at_the_third));
    assert_eq!(stopped.err(), Some(Error::Interrupted));
    assert_eq!(checkpoints.get(), 3);
}
