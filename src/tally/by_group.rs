//! A tally for each group, all in one list, so that a group without losses costs nothing.

use borsh::{BorshDeserialize, BorshSerialize};

use super::repeats::{Entry, RepeatCounter, Repeated};
use super::{Run, Tally};

#[derive(Debug, Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
struct GroupRun {
    group: u32,
    run: Run,
}

impl GroupRun {
    fn order(&self) -> (u32, u64) {
        (self.group, self.run.order())
    }
}

/// The runs are in the order of their groups, and then of their losses.
#[derive(Debug, Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct GroupTallies {
    runs: Vec<GroupRun>,
}

impl GroupTallies {
    pub fn union<'a>(tallies: impl IntoIterator<Item = &'a Self>) -> Self {
        let parts: Vec<_> = tallies.into_iter().map(|part| &part.runs[..]).collect();
        Self::from_runs(parts.concat())
    }

    /// From each group's number of losses of 0, and of 1.
    pub fn of_zeros_and_ones(counts: &[[u64; 2]]) -> Self {
        let mut runs = Vec::new();
        for (group, counts) in (0..).zip(counts) {
            let own = [0.0, 1.0]
                .into_iter()
                .zip(*counts)
                .filter(|&(_, count)| count > 0);
            runs.extend(own.map(|(loss, count)| GroupRun {
                group,
                run: Run { loss, count },
            }));
        }
        Self { runs }
    }

    fn from_runs(mut runs: Vec<GroupRun>) -> Self {
        // The stable sort finds the ascending stretches of a union and only merges them.
        runs.sort_by_key(GroupRun::order);
        runs.dedup_by(|next, kept| {
            let same = next.order() == kept.order();
            if same {
                kept.run.count += next.run.count;
            }
            same
        });
        runs.shrink_to_fit();
        Self { runs }
    }

    pub fn of_group(&self, group: u32) -> Tally {
        let start = self.runs.partition_point(|each| each.group < group);
        let end = self.runs.partition_point(|each| each.group <= group);
        Tally::from_sorted(self.runs[start..end].iter().map(|each| each.run).collect())
    }
}

/// Builds [`GroupTallies`]. Most repeats are merged before anything is sorted.
pub struct GroupTalliesBuilder {
    losses: RepeatCounter,
}

impl GroupTalliesBuilder {
    pub fn for_about(losses: usize) -> Self {
        Self {
            losses: RepeatCounter::for_about(losses),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, group: u32, loss: f64) {
        self.losses.add(Entry {
            group,
            value: loss.to_bits(),
            weight: 0,
        });
    }

    pub fn finish(self) -> GroupTallies {
        let as_run = |Repeated { entry, count }| GroupRun {
            group: entry.group,
            run: Run {
                loss: f64::from_bits(entry.value),
                count,
            },
        };
        GroupTallies::from_runs(self.losses.finish().into_iter().map(as_run).collect())
    }
}
