use super::*;

const NAMES: [&str; 9] = [
    "gaffke",
    "binomial",
    "bentkus",
    "hoeffding-bentkus",
    "hoeffding",
    "bernstein",
    "clt",
    "wsr",
    "conformal",
];

fn target(max_risk: f64, delta: f64) -> Target {
    Target { max_risk, delta }
}

fn ordered(count: u64, losses: &mut dyn Iterator<Item = f64>) -> Losses<'_> {
    Losses::Ordered { count, losses }
}

#[test]
fn one_loss_in_twenty_has_the_known_limits() {
    let limits = [
        0.060025, 0.060025, 0.064014, 0.064014, 0.083931, 0.073875, 0.058837, 0.067391, 0.050949,
    ];
    for (name, limit) in NAMES.into_iter().zip(limits) {
        let bound = named(name, None).unwrap();
        let losses = || (1..=1000).map(|i| f64::from(i % 20 == 0));
        let upper = bound.upper(ordered(1000, &mut losses()), 0.1).unwrap();
        assert!((upper - limit).abs() < 1e-6, "{name}: {upper}");
        let passes = |risk| bound.passes(ordered(1000, &mut losses()), target(risk, 0.1));
        assert_eq!(passes(upper), Ok(true), "{name}");
        assert_eq!(passes(upper - 1e-12), Ok(false), "{name}");
    }
}

#[test]
fn nothing_passes_without_losses() {
    for name in NAMES {
        let mut none = std::iter::empty();
        let bound = named(name, None).unwrap();
        let passes = bound.passes(ordered(0, &mut none), target(1.0, 0.9));
        assert_eq!(passes, Ok(false), "{name}");
    }
}

#[test]
fn a_won_bet_reads_no_further() {
    let mut zeros = std::iter::repeat_n(0.0, 1_000_000);
    let passes = wsr::Wsr.passes(ordered(1_000_000, &mut zeros), target(0.5, 0.1));
    assert_eq!(passes, Ok(true));
    assert!(zeros.len() > 999_000);
}

#[test]
fn the_envelope_covers_all_lower_losses_and_is_tight() {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut risen = 0;
    for round in 0..4000 {
        let bound = named(["bernstein", "clt"][round % 2], None).unwrap();
        let upper = |losses: &Tally, delta| bound.upper(Losses::Tallied(losses), delta).unwrap();
        let (delta, width) = (0.9 * rng.f64().powi(3), rng.f64().powi(3));
        let high: Vec<f64> = (0..rng.usize(2..30))
            .map(|_| 1.0 - width * rng.f64())
            .collect();
        let lower = |&loss: &f64| {
            if rng.u8(..5) == 0 {
                loss * rng.f64()
            } else {
                loss
            }
        };
        let low: Tally = high.iter().map(lower).collect();
        let high: Tally = high.into_iter().collect();

        let under_low = target(upper(&low, delta) - 1e-12, delta);
        assert_eq!(bound.clears(&high, under_low), Ok(false));
        risen += u32::from(upper(&low, delta) > upper(&high, delta));

        let varied: Tally = (0..200).map(|_| rng.f64()).collect();
        let limit = upper(&varied, 0.1);
        let clears = |risk| bound.clears(&varied, target(risk, 0.1)).unwrap();
        assert!(clears(limit) && !clears(limit.next_down()));
    }
    assert!(
        risen > 100,
        "too few cases where lowering a loss raised the limit"
    );
}
