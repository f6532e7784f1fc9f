use super::*;
use crate::tally::Run;

/// The O(n²) recurrence, whose terms are all positive.
fn recurrence(losses: &Tally, risk: f64) -> f64 {
    let each = |run: &Run| std::iter::repeat_n(run.loss - risk, run.count as usize);
    let all = losses.runs().iter().flat_map(each).chain([1.0 - risk]);
    let (above, below): (Vec<f64>, Vec<f64>) = all.filter(|&c| c != 0.0).partition(|&c| c > 0.0);
    let mut row = vec![0.0; below.len() + 1];
    row[0] = 1.0;
    for a in above {
        for (k, b) in below.iter().enumerate() {
            row[k + 1] = (a * row[k] - b * row[k + 1]) / (a - b);
        }
    }
    row[below.len()]
}

/// Losses on many scales, with a risk that is mostly near their mean.
fn draw(rng: &mut fastrand::Rng, most_examples: f64) -> (Tally, f64) {
    let distinct = 60_f64.powf(rng.f64()) as usize;
    let most_count = (most_examples / distinct as f64).max(1.0).powf(rng.f64());
    let (shape, scale) = (rng.u8(..5), 1e-9_f64.powf(rng.f64().powi(4)));
    let runs = (0..distinct).map(|_| Run {
        loss: match shape {
            0 => scale * rng.f64(),
            1 => 1e-12_f64.powf(rng.f64()),
            2 => 1.0 - scale * rng.f64().powi(3),
            3 => 0.3 + 0.1 * scale * rng.f64(),
            _ => f64::from(rng.u8(..=4)) / 4.0,
        },
        count: most_count.powf(rng.f64().powi(2)) as u64,
    });
    let losses = Tally::from_runs(runs.collect());
    let delta = [0.999, 0.5, 0.1, 0.1, 1e-3, 1e-30][rng.usize(..6)];
    let near = Inversion::for_losses(&losses, delta).guess;
    let risk = match rng.u8(..8) {
        0 => 1e-15_f64.powf(rng.f64()),
        1 => 1.0 - 1e-15_f64.powf(rng.f64()),
        2 => losses.runs()[rng.usize(..losses.runs().len())].loss,
        _ => near,
    };
    (losses, risk.clamp(1e-300, 1.0_f64.next_down()))
}

fn saddle_if_needed(losses: &Tally, risk: f64) -> Option<Saddle> {
    let needed = closed_form(losses, risk).unwrap().is_none();
    needed.then(|| Saddle::find(losses, risk).unwrap())
}

#[test]
fn is_just_over_the_recurrence() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let (losses, risk) = draw(&mut rng, 1000.0);
        let exact = recurrence(&losses, risk);
        if exact > 1e-290 {
            let error = ln_p_value(&losses, risk).unwrap() - exact.ln();
            assert!(
                (-1e-13..2e-10).contains(&error),
                "{error} {risk} {losses:?}"
            );
        }
    }
}

#[test]
fn the_shortcuts_hold_at_any_size() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let (losses, risk) = draw(&mut rng, MAX_EXAMPLES as f64);
        let Some(saddle) = saddle_if_needed(&losses, risk) else {
            continue;
        };
        let exact = descent::density(&saddle).unwrap().ln();
        let rough = descent::rough_density(&saddle).unwrap().ln();
        assert!(LN_DENSITY_RANGE.contains(&exact));
        assert!(
            (rough - exact).abs() < 0.1 * descent::ROUGH_ERROR,
            "{risk} {losses:?}"
        );
    }
}

#[test]
fn the_limit_is_where_passing_starts() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let (losses, _) = draw(&mut rng, 1e12);
        let delta = 0.9 * 1e-6_f64.powf(rng.f64());
        let limit = upper(&losses, delta).unwrap();
        assert_eq!(passes(&losses, limit, delta), Ok(true));
        assert_eq!(passes(&losses, limit * (1.0 - 1e-9), delta), Ok(false));
    }
}
