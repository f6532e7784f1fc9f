//! What one pass learns: every example's loss for each cut from `lo` to `hi`.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};

use super::number::Key;
use super::part::Part;
use crate::pool::share;
use crate::tally::{Counter, Tally};

/// A step in a window takes about as long to handle as this many elements take to read.
pub(super) const STEP_COST: usize = 8;

/// What is left of steps that outgrew the memory allowed: enough to choose a narrower window.
#[derive(Debug, Clone, Default, BorshSerialize, BorshDeserialize)]
pub(super) struct Spill {
    pub at_lo: Tally,
    pub at_hi: Tally,
    /// A sample of the keys, each with the number of steps that it stands for.
    pub marks: Vec<(Key, u64)>,
}

#[derive(Debug, Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Window {
    pub(super) lo: Key,
    pub(super) hi: Key,
    /// The bytes of the widest format that a key came from.
    pub precision: usize,
    /// The examples whose loss is the same throughout.
    pub(super) settled: Tally,
    pub(super) parts: Vec<Arc<Part>>,
    pub(super) spill: Option<Spill>,
}

impl Window {
    pub(super) fn empty(lo: Key, hi: Key) -> Self {
        Self {
            lo,
            hi,
            ..Self::default()
        }
    }

    /// Joins windows of the same range, in order. Past `max_bytes`, the steps are spilled.
    pub fn merge(windows: Vec<Self>, max_bytes: usize) -> Self {
        let mut merged = windows
            .first()
            .map_or_else(Self::default, |w| Self::empty(w.lo, w.hi));
        merged.settled = Tally::union(windows.iter().map(|window| &window.settled));
        let mut spills = Vec::new();
        for window in windows {
            merged.precision = merged.precision.max(window.precision);
            merged.parts.extend(window.parts);
            spills.extend(window.spill);
        }
        if !spills.is_empty() || merged.bytes() > max_bytes {
            let mut parts = std::mem::take(&mut merged.parts);
            let size = parts.iter().map(|part| part.keys.len()).sum::<usize>() * STEP_COST;
            spills.extend(share(&mut parts, size, |parts| {
                Spill::of(parts, merged.lo, merged.hi)
            }));
            merged.spill = Some(Spill::union(&spills));
        }
        merged
    }

    pub fn range(&self) -> (Key, Key) {
        (self.lo, self.hi)
    }

    pub fn bytes(&self) -> usize {
        self.parts.iter().map(|part| part.bytes()).sum()
    }

    pub(super) fn steps(&self) -> usize {
        self.parts.iter().map(|part| part.keys.len()).sum()
    }

    /// The losses at `cut`. A window that has spilled knows them only at its two ends.
    pub fn tally_at(&self, cut: Key) -> Tally {
        let mut parts: Vec<_> = self.parts.iter().collect();
        let open = share(&mut parts, self.bytes(), |parts| {
            let mut counter = Counter::default();
            parts
                .iter()
                .for_each(|part| part.count_losses(cut, &mut counter));
            counter.finish()
        });
        let spilled = self.spill.iter().map(|spill| match cut < self.hi {
            true => &spill.at_lo,
            false => &spill.at_hi,
        });
        Tally::union(open.iter().chain(spilled).chain([&self.settled]))
    }

    pub(super) fn narrowed(&self, lo: Key, hi: Key) -> Self {
        let mut parts: Vec<_> = self.parts.iter().collect();
        let shares = share(&mut parts, self.bytes(), |parts| {
            let mut settled = Counter::default();
            let mut narrowed = parts.iter().map(|part| part.narrowed(lo, hi, &mut settled));
            let mut joined = narrowed.next().unwrap_or_default();
            narrowed.for_each(|part| joined.extend(&part, 0..part.rows.len()));
            (settled.finish(), Arc::new(joined))
        });
        let (settled, parts): (Vec<_>, _) = shares.into_iter().unzip();
        let settled = Tally::union(settled.iter().chain([&self.settled]));
        Self {
            settled,
            parts,
            ..Self::empty(lo, hi)
        }
    }

    /// About `count` of the keys, evenly spread over the examples, in ascending order.
    pub fn sample_keys(&self, count: usize) -> Vec<Key> {
        let stride = (self.steps() / count.max(1)).max(1);
        let keys = self.parts.iter().flat_map(|part| &part.keys);
        let mut keys: Vec<Key> = keys.step_by(stride).copied().collect();
        keys.sort_unstable();
        keys
    }

    /// One window for each group, from a window that kept all rows.
    pub fn split(&self, groups: usize) -> Vec<Self> {
        let mut room = vec![(0, 0); groups];
        let rows = || {
            self.parts.iter().flat_map(|part| {
                let numbered = part
                    .groups
                    .iter()
                    .enumerate()
                    .filter(move |row| (*row.1 as usize) < groups);
                numbered.map(move |(row, &group)| (part, row, group as usize))
            })
        };
        for (part, row, group) in rows() {
            room[group].0 += 1;
            room[group].1 += part.steps(row).len();
        }
        let reserved = |&(rows, keys)| Part {
            rows: Vec::with_capacity(rows),
            keys: Vec::with_capacity(keys),
            ..Part::default()
        };
        let mut parts: Vec<Part> = room.iter().map(reserved).collect();
        rows().for_each(|(part, row, group)| parts[group].extend(part, row..row + 1));
        let window = |part| Self {
            parts: vec![Arc::new(part)],
            ..Self::empty(self.lo, self.hi)
        };
        parts.into_iter().map(window).collect()
    }
}

impl Spill {
    const MARKS_PER_PART: usize = 16;

    pub fn of(parts: &[Arc<Part>], lo: Key, hi: Key) -> Self {
        let (mut at_lo, mut at_hi, mut marks) = (Counter::default(), Counter::default(), vec![]);
        for part in parts {
            part.count_losses(lo, &mut at_lo);
            part.count_losses(hi, &mut at_hi);
            let stride = part.keys.len().div_ceil(Self::MARKS_PER_PART).max(1);
            marks.extend(
                part.keys
                    .chunks(stride)
                    .map(|keys| (keys[0], keys.len() as u64)),
            );
        }
        Self {
            at_lo: at_lo.finish(),
            at_hi: at_hi.finish(),
            marks,
        }
    }

    pub fn union(spills: &[Self]) -> Self {
        Self {
            at_lo: Tally::union(spills.iter().map(|spill| &spill.at_lo)),
            at_hi: Tally::union(spills.iter().map(|spill| &spill.at_hi)),
            marks: spills
                .iter()
                .flat_map(|spill| &spill.marks)
                .copied()
                .collect(),
        }
    }
}
