use super::*;

/// Sorts all the rows, and tests each level in turn.
fn naive_runs(levels: &[f64], is_wrong: &[u8], target: Target) -> Vec<Run> {
    let mut rows: Vec<_> = levels.iter().copied().zip(is_wrong).collect();
    rows.retain(|(level, _)| *level < f64::INFINITY);
    rows.sort_by(|first, second| first.0.total_cmp(&second.0));
    let (mut prefixes, mut so_far) = (Vec::new(), Prefix::default());
    for tied in rows.chunk_by(|first, second| first.0 == second.0) {
        so_far.level = Some(tied[0].0);
        so_far.count += tied.len() as u64;
        so_far.errors += tied.iter().filter(|row| *row.1 != 0).count() as u64;
        prefixes.push(so_far);
    }
    let run_of = |rung: Rung| {
        let enough = prefixes.iter().filter(|each| each.count >= rung.rank);
        let start = *enough.clone().next()?;
        let passed = enough.take_while(|each| rung.passes(**each).unwrap());
        let end = passed.last().copied();
        Some(Run { start, end })
    };
    let rungs = rungs(levels.len() as u64, target).unwrap();
    rungs.into_iter().filter_map(run_of).collect()
}

#[test]
fn the_runs_are_those_of_a_full_sort() {
    let shapes: [fn(f64) -> f64; 6] = [
        |share| share,
        |share| (share * 12.0).floor(),
        |share| share.powi(40) - 1.0,
        |share| (share * 1400.0 - 700.0).sinh(),
        |share| (share - 0.3) / f64::from(u8::from((0.01..0.9).contains(&share))),
        |_| 0.0,
    ];
    let mut rng = fastrand::Rng::with_seed(0);
    for rows in [0, 1, 30, 500, 5_000, 70_000] {
        for shape in shapes {
            let (waves, max_risk) = (rng.f64() * 20.0, 0.02 + rng.f64() * 0.3);
            let shares: Vec<f64> = (0..rows).map(|_| rng.f64()).collect();
            let error_rate = |share: f64| share * 0.3 * (1.0 + (waves * share).sin());
            let mut draw = |&share: &f64| u8::from(rng.f64() < error_rate(share));
            let is_wrong: Vec<u8> = shares.iter().map(&mut draw).collect();
            let levels: Vec<f64> = shares.into_iter().map(shape).collect();
            let scores: Vec<f64> = levels.iter().map(|level| -level).collect();

            let middle = rows / 3;
            let parts = [
                Answers {
                    values: levels[..middle].into(),
                    negate: false,
                    is_wrong: &is_wrong[..middle],
                },
                Answers {
                    values: scores[middle..].into(),
                    negate: true,
                    is_wrong: &is_wrong[middle..],
                },
            ];
            let delta = 0.1;
            let target = Target { max_risk, delta };
            let expected = naive_runs(&levels, &is_wrong, target);
            assert_eq!(climb(&parts, target).unwrap(), expected, "{rows} rows");
        }
    }
}

#[test]
fn the_rungs_share_all_of_delta() {
    let (max_risk, delta) = (0.1, 0.1);
    for rows in [10, 61, 1_000_000] {
        let rungs = rungs(rows, Target { max_risk, delta }).unwrap();
        let total: f64 = rungs.iter().map(|rung| rung.target.delta).sum();
        assert!((total - delta).abs() < 1e-15);
    }
}
