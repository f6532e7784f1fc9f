//! Counting equal losses as they come, so that few are left to sort.

use super::{Run, Tally, ratio};
use crate::ids::HASH_MULTIPLIER;

/// Up to this denominator, ratios are counted in a square table, which then takes 128 KB.
const LARGEST_TABLE_SIDE: usize = 128;
/// At 16 bytes each, this many slots still fit a core's first cache.
const MOST_SLOTS: usize = 1 << 11;
/// With fewer repeats of each loss than this, sorting is as quick as hashing.
const LOSSES_PER_SLOT: usize = 4;
/// The slots that a loss tries before it is left for the sort: one cache line's worth.
const PROBES: usize = 4;

/// Builds a [`Tally`]. Most losses take few values, so small tables merge nearly all repeats.
pub struct TallyBuilder {
    /// The counts of ratios, with a row for each denominator below `table_side`. They need no
    /// division and no hash.
    ratio_counts: Vec<u64>,
    table_side: u64,
    /// A hash table for the other losses. A slot whose count is 0 is free.
    slots: Vec<Run>,
    /// Shifting a hash by this much leaves a slot's number.
    hash_shift: u32,
    /// The losses that found no slot.
    unmerged: Vec<Run>,
}

impl TallyBuilder {
    /// Sizes the tables by the losses expected, as tables take time to clear and to read.
    pub fn for_about(losses: usize) -> Self {
        // No numerator exceeds its denominator, so half the table is used: a cell for each loss.
        let table_side = losses
            .saturating_mul(2)
            .isqrt()
            .clamp(1, LARGEST_TABLE_SIDE);
        Self::with_table(losses, table_side)
    }

    /// For losses that do not come as ratios, and so need no table of those.
    pub fn for_losses(losses: usize) -> Self {
        Self::with_table(losses, 1)
    }

    fn with_table(losses: usize, table_side: usize) -> Self {
        let slots = (losses / LOSSES_PER_SLOT)
            .clamp(2, MOST_SLOTS)
            .next_power_of_two();
        Self {
            ratio_counts: vec![0; table_side * table_side],
            table_side: table_side as u64,
            slots: vec![Run::default(); slots + PROBES],
            hash_shift: u64::BITS - slots.ilog2(),
            unmerged: Vec::new(),
        }
    }

    /// Adds `count` losses of `numerator / denominator`, or nothing if the denominator is 0.
    #[inline(always)]
    pub fn add_ratio(&mut self, numerator: u64, denominator: u64, count: u64) {
        if denominator < self.table_side {
            self.ratio_counts[(denominator * self.table_side + numerator) as usize] += count;
        } else if count > 0 {
            self.add(ratio(numerator, denominator), count);
        }
    }

    #[inline(always)]
    pub fn add(&mut self, loss: f64, count: u64) {
        let bits = loss.to_bits();
        // Round numbers differ in their high half alone, so it is folded into the low one.
        let hash = (bits ^ (bits >> 32)).wrapping_mul(HASH_MULTIPLIER);
        let first_slot = (hash >> self.hash_shift) as usize;
        for slot in &mut self.slots[first_slot..first_slot + PROBES] {
            if slot.loss.to_bits() == bits {
                slot.count += count;
                return;
            }
            if slot.count == 0 {
                *slot = Run { loss, count };
                return;
            }
        }
        self.unmerged.push(Run { loss, count });
    }

    pub fn finish(self) -> Tally {
        let mut runs = self.unmerged;
        runs.extend(self.slots.iter().filter(|run| run.count > 0));
        let table_rows = self.ratio_counts.chunks(self.table_side as usize);
        // The first row holds the examples that have no steps, which are left out.
        for (denominator, counts) in table_rows.enumerate().skip(1) {
            let possible_counts = &counts[..=denominator];
            for (numerator, &count) in possible_counts.iter().enumerate() {
                if count > 0 {
                    let loss = ratio(numerator as u64, denominator as u64);
                    runs.push(Run { loss, count });
                }
            }
        }
        Tally::from_runs(runs)
    }
}
