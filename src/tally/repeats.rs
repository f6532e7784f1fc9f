//! Merging the repeats among some entries, so that whatever follows has few to work on.

use crate::ids::HASH_MULTIPLIER;

/// At 32 bytes each, this many slots fit a core's second cache with room to spare.
const MOST_SLOTS: usize = 1 << 12;
/// With fewer repeats of each entry than this, merging them saves little.
const ENTRIES_PER_SLOT: usize = 8;

/// A value with its group and its weight. Floats are kept as bits, so that NaN equals itself.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Entry {
    pub group: u32,
    pub value: u64,
    pub weight: u64,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Repeated {
    pub entry: Entry,
    pub count: u64,
}

/// Counts equal entries in a small hash table, in one pass and with no sort. An entry that has to
/// give up its slot comes out more than once, so the work is linear however many differ.
pub struct RepeatCounter {
    /// Their number is a power of two. A slot whose count is 0 is free.
    slots: Vec<Repeated>,
    evicted: Vec<Repeated>,
}

impl RepeatCounter {
    pub fn for_about(entries: usize) -> Self {
        let slots = (entries / ENTRIES_PER_SLOT)
            .clamp(2, MOST_SLOTS)
            .next_power_of_two();
        Self {
            slots: vec![Repeated::default(); slots],
            evicted: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, entry: Entry) {
        // Round numbers differ in their high half alone, so it is folded into the low one.
        let bits = entry.value ^ entry.weight.rotate_left(u64::BITS / 4);
        let hash = (bits ^ (bits >> 32)).wrapping_mul(HASH_MULTIPLIER) >> 40;
        // Neighbouring groups take neighbouring slots, so they never evict each other's equal value.
        let index = (hash + u64::from(entry.group)) as usize & (self.slots.len() - 1);
        let slot = &mut self.slots[index];
        if slot.entry != entry {
            if slot.count > 0 {
                self.evicted.push(*slot);
            }
            *slot = Repeated { entry, count: 0 };
        }
        slot.count += 1;
    }

    /// The entries with their counts, in no order.
    pub fn finish(self) -> Vec<Repeated> {
        let mut repeated = self.evicted;
        repeated.extend(self.slots.iter().filter(|slot| slot.count > 0));
        repeated
    }
}
