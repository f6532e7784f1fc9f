//! A multiset of losses: all that a bound needs to know about the examples.

mod builder;
mod by_group;
pub mod repeats;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::rounding::ExactSum;
pub use builder::TallyBuilder;
pub use by_group::{GroupTallies, GroupTalliesBuilder};

/// `count` examples that have the same `loss`.
#[derive(Debug, Clone, Copy, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Run {
    pub loss: f64,
    pub count: u64,
}

impl Run {
    /// Floats that are not negative are in the order of their bits, which are quicker to sort by.
    /// Taking the magnitude puts −0 next to 0.
    fn order(&self) -> u64 {
        self.loss.abs().to_bits()
    }
}

/// Non-negative losses in ascending order, with equal ones merged. The form is canonical, so
/// whatever is computed from it depends neither on row order nor on how the work was divided.
#[derive(Debug, Clone, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Tally {
    runs: Vec<Run>,
}

impl Tally {
    pub fn from_runs(mut runs: Vec<Run>) -> Self {
        runs.retain(|run| run.count > 0);
        runs.sort_unstable_by_key(Run::order);
        Self::from_sorted(runs)
    }

    fn from_sorted(mut runs: Vec<Run>) -> Self {
        runs.dedup_by(|next, kept| {
            let same = next.loss == kept.loss;
            if same {
                kept.count += next.count;
            }
            same
        });
        Self { runs }
    }

    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// Gives the loss `new` to one of the examples that have the loss `old`.
    pub fn replace(&mut self, old: f64, new: f64) {
        let place_of = |runs: &[Run], loss| runs.partition_point(|run| run.loss < loss);
        let at = place_of(&self.runs, old);
        self.runs[at].count -= 1;
        if self.runs[at].count == 0 {
            self.runs.remove(at);
        }
        let at = place_of(&self.runs, new);
        match self.runs.get_mut(at) {
            Some(run) if run.loss == new => run.count += 1,
            _ => self.runs.insert(
                at,
                Run {
                    loss: new,
                    count: 1,
                },
            ),
        }
    }

    /// The losses that are left once those of `part`, which are among them, are taken out.
    pub fn without(&self, part: &Self) -> Self {
        let mut taken = part.runs.iter().peekable();
        let mut runs = self.runs.clone();
        for run in &mut runs {
            let same = taken.next_if(|taken| taken.loss == run.loss);
            run.count -= same.map_or(0, |same| same.count);
        }
        runs.retain(|run| run.count > 0);
        Self { runs }
    }

    pub fn merged(&self, other: &Self) -> Self {
        Self::union([self, other])
    }

    pub fn union<'a>(tallies: impl IntoIterator<Item = &'a Self>) -> Self {
        let parts: Vec<_> = tallies.into_iter().map(Self::runs).collect();
        let mut runs = parts.concat();
        // The stable sort finds the ascending stretches and only merges them.
        runs.sort_by_key(Run::order);
        Self::from_sorted(runs)
    }

    /// A tally of at most so many `runs`, in which neighbouring losses have become their mean.
    /// Nearly any bound is nearly the same on it, but it is only fit to guess with.
    pub fn coarsened(&self, runs: usize) -> Self {
        let merge = |neighbours: &[Run]| {
            let count: u64 = neighbours.iter().map(|run| run.count).sum();
            let losses = neighbours.iter().map(|run| run.loss * run.count as f64);
            let loss = losses.sum::<f64>() / count as f64;
            Run { loss, count }
        };
        let at_a_time = self.runs.len().div_ceil(runs).max(1);
        Self::from_runs(self.runs.chunks(at_a_time).map(merge).collect())
    }

    /// As if each example had been seen so many times.
    pub fn repeated(&self, times: u64) -> Self {
        let mut runs = self.runs.clone();
        runs.iter_mut().for_each(|run| run.count *= times);
        Self { runs }
    }

    pub fn count(&self) -> u64 {
        self.runs.iter().map(|run| run.count).sum()
    }

    pub fn sum(&self) -> f64 {
        self.total(|loss| loss)
    }

    pub fn mean(&self) -> f64 {
        self.sum() / self.count() as f64
    }

    /// The sum of squared distances from the mean.
    pub fn scatter(&self) -> f64 {
        let mean = self.mean();
        self.total(|loss| (loss - mean).powi(2))
    }

    /// A compensated sum, so that a whole-number total is off by a rounding error at most.
    fn total(&self, term: impl Fn(f64) -> f64) -> f64 {
        let mut sum = ExactSum::default();
        for run in &self.runs {
            sum.add(term(run.loss) * run.count as f64);
        }
        sum.total()
    }
}

impl FromIterator<f64> for Tally {
    fn from_iter<I: IntoIterator<Item = f64>>(losses: I) -> Self {
        let losses = losses.into_iter();
        // Losses of an unknown number get the largest tables.
        let (_, most) = losses.size_hint();
        let mut builder = TallyBuilder::for_losses(most.unwrap_or(usize::MAX));
        losses.for_each(|loss| builder.add(loss, 1));
        builder.finish()
    }
}

/// A correctly rounded ratio of integers, so the same however the integers were added up. It is
/// 1 at most, as given sizes may add up to a little more.
#[inline(always)]
pub fn ratio(numerator: u64, denominator: u64) -> f64 {
    // Going by way of `i64` takes one instruction, where `u64` takes several.
    numerator.min(denominator) as i64 as f64 / denominator as i64 as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_sharding_leave_no_trace() {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut losses: Vec<f64> = (0..5000)
            .map(|_| f64::from(rng.u16(..900)) / 900.0)
            .collect();
        let all: Tally = losses.iter().copied().collect();
        rng.shuffle(&mut losses);
        let (left, right) = losses.split_at(1234);
        let shard = |losses: &[f64]| losses.iter().copied().collect::<Tally>();
        assert_eq!(shard(left).merged(&shard(right)), all);
        assert_eq!(all.count(), 5000);
        assert!((all.sum() - losses.iter().sum::<f64>()).abs() < 1e-9);
    }
}
