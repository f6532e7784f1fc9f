//! A tally for each group, all in one list, so that a group without losses costs nothing.

use borsh::{BorshDeserialize, BorshSerialize};

use super::{Run, Tally};
use crate::ids::HASH_MULTIPLIER;

/// At 24 bytes each, this many slots still fit a core's second cache.
const MOST_SLOTS: usize = 1 << 14;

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

/// Builds [`GroupTallies`]. A small hash table merges most repeats before anything is sorted.
pub struct GroupTalliesBuilder {
    /// Their number is a power of two. A slot whose count is 0 is free.
    slots: Vec<GroupRun>,
    /// The runs that had to give up their slot.
    evicted: Vec<GroupRun>,
}

impl GroupTalliesBuilder {
    pub fn for_about(losses: usize) -> Self {
        let slots = losses.clamp(2, MOST_SLOTS).next_power_of_two();
        Self {
            slots: vec![GroupRun::default(); slots],
            evicted: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, group: u32, loss: f64) {
        // Neighbouring groups take neighbouring slots, so they never evict each other's equal loss.
        let bits = loss.to_bits();
        let hash = (bits ^ (bits >> 32)).wrapping_mul(HASH_MULTIPLIER) >> 40;
        let index = (hash + u64::from(group)) as usize & (self.slots.len() - 1);
        let slot = &mut self.slots[index];
        if slot.group != group || slot.run.loss.to_bits() != bits {
            if slot.run.count > 0 {
                self.evicted.push(*slot);
            }
            let run = Run { loss, count: 0 };
            *slot = GroupRun { group, run };
        }
        slot.run.count += 1;
    }

    pub fn finish(self) -> GroupTallies {
        let mut runs = self.evicted;
        runs.extend(self.slots.iter().filter(|slot| slot.run.count > 0));
        GroupTallies::from_runs(runs)
    }
}
