use super::*;

const RANKINGS: [Ranking; 3] = [
    Ranking {
        with_mass: false,
        penalty: 1.0,
        free_ranks: 0.0,
    },
    Ranking {
        with_mass: true,
        penalty: 0.0,
        free_ranks: 0.0,
    },
    Ranking {
        with_mass: true,
        penalty: 0.25,
        free_ranks: 2.0,
    },
];

/// Probabilities that take at most so many different values.
fn drawn_row(rng: &mut fastrand::Rng, width: usize, values: u32) -> Vec<f64> {
    let weights: Vec<f64> = (0..width).map(|_| f64::from(rng.u32(1..=values))).collect();
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

fn level_by_definition(ranking: Ranking, scores: &[f64], own: f64) -> f64 {
    let ahead: Vec<f64> = scores
        .iter()
        .copied()
        .filter(|&score| score > own)
        .collect();
    let mass_ahead: f64 = ahead.iter().map(|&score| mass(score)).sum();
    let paid_ranks = (ahead.len() as f64 + 1.0 - ranking.free_ranks).max(0.0);
    f64::from(ranking.with_mass) * mass_ahead + ranking.penalty * paid_ranks
}

/// Calls `check` on rows of every kind, with their true levels.
fn for_each_case(mut check: impl FnMut(Ranking, Table, &[f64])) {
    let mut rng = fastrand::Rng::with_seed(0);
    for width in [1, 2, 15, 16, 17, 33, 91, 256, 257, 700] {
        for values in [1, 3, 20, 1 << 20] {
            let scores = drawn_row(&mut rng, width, values);
            let table = Table {
                values: scores[..].into(),
                width,
            };
            for ranking in RANKINGS {
                let level = |&own: &f64| level_by_definition(ranking, &scores, own);
                check(
                    ranking,
                    table,
                    &scores.iter().map(level).collect::<Vec<_>>(),
                );
            }
        }
    }
}

#[test]
fn every_way_to_a_level_gives_that_of_the_definition() {
    for_each_case(|ranking, table, expected| {
        let mut levels = vec![0.0; table.width];
        ranking.levels(table, &mut levels).unwrap();
        assert_eq!(levels, expected);

        let last = table.width - 1;
        ranking
            .label_levels(table, &[last as i64], &mut levels[..1])
            .unwrap();
        assert_eq!(levels[0], expected[last]);

        let places: Vec<i64> = (0..table.width as i64).step_by(3).collect();
        let picked = &mut levels[..places.len()];
        ranking.levels_at(table, &places, picked).unwrap();
        assert!(picked.iter().eq(expected.iter().step_by(3)));
    });
}

#[test]
fn a_selection_holds_the_classes_whose_levels_are_reached() {
    for_each_case(|ranking, table, levels| {
        let edges = levels
            .iter()
            .take(20)
            .flat_map(|&level| [level, level.next_down()]);
        for lam in edges.chain([f64::NEG_INFINITY, f64::INFINITY]) {
            let mut set = vec![2; table.width];
            ranking.members(table, &[lam], &mut set).unwrap();
            let expected: Vec<u8> = levels.iter().map(|&level| u8::from(level <= lam)).collect();
            assert_eq!(set, expected);
        }
    });
}

#[test]
fn places_out_of_order_or_range_are_refused() {
    let table = Table {
        values: [0.5, 0.5][..].into(),
        width: 2,
    };
    for places in [[1, 0], [-1, 0], [0, 2]] {
        assert!(
            RANKINGS[0]
                .levels_at(table, &places, &mut [0.0; 2])
                .is_err()
        );
    }
}

#[test]
fn a_selection_takes_infinite_scores_like_any_other() {
    let mut scores: Vec<f64> = (0..100).map(f64::from).collect();
    (scores[1], scores[2]) = (f64::NEG_INFINITY, f64::INFINITY);
    let table = Table {
        values: scores[..].into(),
        width: 100,
    };
    for count in [1, 2, 99, 100] {
        let mut set = [0; 100];
        RANKINGS[0]
            .members(table, &[count.into()], &mut set)
            .unwrap();
        assert_eq!(set.iter().sum::<u8>(), count);
        assert_eq!((set[1], set[2]), (u8::from(count == 100), 1));
    }
}
