//! A multiset of losses: all that a bound needs to know about the examples.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::rounding::two_sum;

/// `count` examples that have the same `loss`.
#[derive(Debug, Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Run {
    pub loss: f64,
    pub count: u64,
}

/// Non-negative losses in ascending order, with equal ones merged. The form is canonical, so
/// whatever is computed from it depends neither on row order nor on how the work was shared out.
#[derive(Debug, Clone, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Tally {
    runs: Vec<Run>,
}

impl Tally {
    pub fn from_runs(mut runs: Vec<Run>) -> Self {
        runs.retain(|run| run.count > 0);
        runs.sort_unstable_by_key(|run| run.loss.abs().to_bits());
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

    pub fn merged(&self, other: &Self) -> Self {
        Self::union([self, other])
    }

    pub fn union<'a>(tallies: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut runs = Vec::<Run>::new();
        tallies
            .into_iter()
            .for_each(|tally| runs.extend(tally.runs()));
        // The stable sort finds the ascending stretches and only merges them.
        runs.sort_by_key(|run| run.loss.abs().to_bits());
        Self::from_sorted(runs)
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
        let (mut sum, mut lost) = (0.0, 0.0);
        for run in &self.runs {
            let (next, error) = two_sum(sum, term(run.loss) * run.count as f64);
            lost += error;
            sum = next;
        }
        sum + lost
    }
}

impl FromIterator<f64> for Tally {
    fn from_iter<I: IntoIterator<Item = f64>>(losses: I) -> Self {
        let losses = losses.into_iter();
        let mut counter = Counter::for_about(losses.size_hint().1.unwrap_or(1 << 20));
        losses.for_each(|loss| counter.add(loss, 1));
        counter.finish()
    }
}

/// A correctly rounded ratio of integers, so the same however the integers were added up.
#[inline(always)]
pub fn ratio(part: u64, whole: u64) -> f64 {
    part.min(whole) as i64 as f64 / whole as i64 as f64
}

const PROBES: usize = 4;

/// Builds a [`Tally`]. Most losses take few values, so small tables merge nearly all repeats
/// before anything is sorted.
pub struct Counter {
    /// The counts of ratios whose terms are below `side`, which need no division and no hash.
    ratios: Vec<u64>,
    side: u64,
    slots: Vec<Run>,
    shift: u32,
    overflow: Vec<Run>,
}

impl Counter {
    /// With tables in proportion to the losses expected, as they take time to clear and to read.
    pub fn for_about(losses: usize) -> Self {
        let side = (2 * losses).isqrt().clamp(1, 128);
        let slots = (losses / 4).clamp(2, 1 << 11).next_power_of_two();
        Self {
            ratios: vec![0; side * side],
            side: side as u64,
            slots: vec![
                Run {
                    loss: 0.0,
                    count: 0
                };
                slots + PROBES
            ],
            shift: 64 - slots.ilog2(),
            overflow: Vec::new(),
        }
    }

    /// Adds `count` losses of `part / whole`, or nothing if `whole` is 0.
    #[inline(always)]
    pub fn add_ratio(&mut self, part: u64, whole: u64, count: u64) {
        if whole < self.side {
            self.ratios[(whole * self.side + part) as usize] += count;
        } else if count > 0 {
            self.add(ratio(part, whole), count);
        }
    }

    #[inline(always)]
    pub fn add(&mut self, loss: f64, count: u64) {
        let bits = loss.to_bits();
        let hash = (bits ^ (bits >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let home = (hash >> self.shift) as usize;
        for slot in &mut self.slots[home..home + PROBES] {
            if slot.loss.to_bits() == bits {
                slot.count += count;
                return;
            }
            if slot.count == 0 {
                *slot = Run { loss, count };
                return;
            }
        }
        self.overflow.push(Run { loss, count });
    }

    pub fn finish(self) -> Tally {
        let mut runs = self.overflow;
        runs.extend(self.slots.iter().filter(|run| run.count > 0));
        for (counts, whole) in self.ratios.chunks(self.side as usize).zip(0..).skip(1) {
            let present = (0..=whole).zip(counts).filter(|(_, count)| **count > 0);
            runs.extend(present.map(|(part, &count)| Run {
                loss: ratio(part, whole),
                count,
            }));
        }
        Tally::from_runs(runs)
    }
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
        let whole: Tally = losses.iter().copied().collect();
        rng.shuffle(&mut losses);
        let (left, right) = losses.split_at(1234);
        let shard = |losses: &[f64]| losses.iter().copied().collect::<Tally>();
        assert_eq!(shard(left).merged(&shard(right)), whole);
        assert_eq!(whole.count(), 5000);
        assert!((whole.sum() - losses.iter().sum::<f64>()).abs() < 1e-9);
    }
}
