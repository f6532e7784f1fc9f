//! What one pass learns: every example's loss for each cut from `lo` to `hi`.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};

use super::gather::Request;
use super::number::Key;
use super::part::Part;
use crate::error::{Error, Result};
use crate::pool::share;
use crate::prefetch::prefetch;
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

    /// Joins the windows of one request, in order. Past its `max_bytes`, the steps are spilled.
    pub fn merge(windows: Vec<Self>, request: Request) -> Self {
        let mut merged = Self::empty(request.lo, request.hi);
        merged.settled = Tally::union(windows.iter().map(|window| &window.settled));
        let mut spills = Vec::new();
        for window in windows {
            merged.precision = merged.precision.max(window.precision);
            merged.parts.extend(window.parts);
            spills.extend(window.spill);
        }
        if !spills.is_empty() || merged.bytes() > request.max_bytes {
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
        let open = share(&mut self.parts.clone(), self.bytes(), |parts| {
            let mut counter = counter_for(parts);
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
        let shares = share(&mut self.parts.clone(), self.bytes(), |parts| {
            let (mut settled, mut narrowed) = (counter_for(parts), Part::default());
            parts
                .iter()
                .for_each(|part| narrowed.extend_narrowed(part, lo, hi, &mut settled));
            (settled.finish(), Arc::new(narrowed))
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

    pub fn open_rows(&self) -> usize {
        self.parts.iter().map(|part| part.rows.len()).sum()
    }

    /// Where each row that is kept apart is, in the order of the data.
    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        let parts = self.parts.iter().zip(0..);
        parts.flat_map(|(part, index)| (0..part.rows.len() as u32).map(move |row| (index, row)))
    }

    /// The places of each group's rows, in a window that kept all rows.
    pub(super) fn places_by_group(&self, groups: usize) -> Result<Vec<Vec<Place>>> {
        let mut places = vec![Vec::new(); groups];
        for (part, index) in self.parts.iter().zip(0..) {
            for (&group, row) in part.groups.iter().zip(0..) {
                let unknown =
                    || Error::Invalid(format!("there is no group {group} among {groups}"));
                places
                    .get_mut(group as usize)
                    .ok_or_else(unknown)?
                    .push((index, row));
            }
        }
        Ok(places)
    }

    /// A copy of these rows, in this order.
    pub(super) fn rows_at(&self, places: &[Place]) -> Part {
        let rows = places
            .iter()
            .map(|&(part, row)| (&self.parts[part as usize], row as usize));
        // The rows are scattered, so all their memory is asked for before any is waited for.
        rows.clone().for_each(|(part, row)| {
            prefetch(part.rows.as_ptr().wrapping_add(row).wrapping_sub(1), 3)
        });
        let mut steps = 0;
        for (part, row) in rows.clone() {
            let keys = &part.keys[part.steps(row)];
            prefetch(keys.as_ptr(), keys.len().min(32) + 1);
            steps += keys.len();
        }
        let mut copy = Part::default();
        copy.rows.reserve_exact(places.len());
        copy.keys.reserve_exact(steps);
        rows.for_each(|(part, row)| copy.push_row(part, row));
        copy
    }
}

/// A part's number, and a row's number in it.
pub(super) type Place = (u32, u32);

fn counter_for(parts: &[Arc<Part>]) -> Counter {
    Counter::for_about(parts.iter().map(|part| part.rows.len()).sum())
}

impl Spill {
    const MARKS_PER_PART: usize = 16;

    pub fn of(parts: &[Arc<Part>], lo: Key, hi: Key) -> Self {
        let (mut at_lo, mut at_hi, mut marks) = (counter_for(parts), counter_for(parts), vec![]);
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
