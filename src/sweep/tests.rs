use super::*;
use crate::bounds::Target;
use crate::numbers::{CutRange, cut_of};
use crate::scan::Rows;

const WIDTH: usize = 7;

/// The false shares at one level, by counting each row's set.
fn naive_losses(levels: &[f32], is_false: &[u8], level: f64) -> Tally {
    let rows = levels.chunks(WIDTH).zip(is_false.chunks(WIDTH));
    let false_share = |(levels, is_false): (&[f32], &[u8])| {
        let set = (0..WIDTH).filter(|&element| f64::from(levels[element]) <= level);
        let falses = set.clone().filter(|&element| is_false[element] != 0);
        falses.count() as f64 / set.count().max(1) as f64
    };
    rows.map(false_share).collect()
}

#[test]
fn the_sweep_ends_where_testing_each_level_does() {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut ended_midway = 0;
    for trial in 0..90 {
        let (count, distinct) = (rng.usize(1..200), rng.u32(2..400));
        let draw_level = |_| rng.u32(..distinct) as f32 / distinct as f32;
        let levels: Vec<f32> = (0..count * WIDTH).map(draw_level).collect();
        let draw_falsity = |&level: &f32| u8::from(rng.f32() < 0.3 + 0.3 * (9.0 * level).sin());
        let is_false: Vec<u8> = levels.iter().map(draw_falsity).collect();
        let (max_risk, delta) = (0.1 + 0.4 * rng.f64(), 0.1);
        let bound = ["gaffke", "bernstein", "hoeffding-bentkus"][trial % 3];
        let test = Test::new(bound, Target { max_risk, delta }, None).unwrap();
        let start = [-1.0, 0.02][trial % 2];

        let mut later: Vec<f64> = levels.iter().map(|&level| level.into()).collect();
        later.retain(|&level| level > start);
        later.sort_by(f64::total_cmp);
        later.dedup();
        let at = |level: f64| naive_losses(&levels, &is_false, level);
        let passes = |level: f64| test.passes(Losses::Tallied(&at(level))).unwrap();
        later.retain(|_| passes(start));
        let passed = later.iter().take_while(|&&level| passes(level)).count();
        let last_passed = later[..passed].last().copied();
        let expected = Outcome {
            starts_safe: passes(start),
            last_passed,
            first_failed: later.get(passed).copied(),
            losses: at(last_passed.unwrap_or(start)),
        };

        let (width, range) = (WIDTH, CutRange::new(cut_of(start), cut_of(f64::MAX)));
        let rows = Rows::Uniform { count, width };
        let made = false_share_paths(&levels, false, &is_false, rows, range).unwrap();
        let path = |ends: &[i64]| &made.points[ends[0] as usize..ends[1] as usize];
        let paths: Vec<_> = made.offsets.windows(2).map(path).collect();
        let outcome = sweep(&paths, &test, &mut Pacer::unstoppable()).unwrap();
        assert_eq!(outcome, expected, "trial {trial}");
        ended_midway += usize::from(last_passed.is_some() && expected.first_failed.is_some());
    }
    assert!(ended_midway > 20);
}
