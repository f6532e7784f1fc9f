//! Examples that have steps inside a window, with those steps.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use fearless_simd::{Level, Simd, dispatch};

use super::bits::Bits;
use super::kernel::keys_within;
use super::number::Key;
use crate::tally::Counter;

#[derive(Debug, Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
pub struct Row {
    /// The loss at the top of the window is `missed / whole`.
    pub missed: u64,
    pub whole: u64,
    /// Where this row's steps end, and the next row's start.
    pub end: usize,
}

#[derive(Debug, Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Part {
    pub rows: Vec<Row>,
    pub keys: Vec<Key>,
    /// Empty if every step has size 1.
    pub sizes: Vec<u64>,
    /// Empty unless the rows are in groups.
    pub groups: Vec<u32>,
}

impl Part {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + size_of_val(&self.keys[..]) + size_of_val(&self.sizes[..])
    }

    pub fn clear(&mut self) {
        self.rows.clear();
        self.keys.clear();
        self.sizes.clear();
        self.groups.clear();
    }

    /// Appends `count` steps of size 1, whose keys `fill` writes.
    #[inline(always)]
    pub fn push_keys(&mut self, count: usize, fill: impl FnOnce(&mut [Key])) {
        let start = self.keys.len();
        self.keys.resize(start + count, 0);
        fill(&mut self.keys[start..]);
        if !self.sizes.is_empty() {
            self.sizes.resize(start + count, 1);
        }
    }

    pub fn steps(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |before| self.rows[before].end)..self.rows[row].end
    }

    pub fn size(&self, step: usize) -> u64 {
        self.sizes.get(step).copied().unwrap_or(1)
    }

    /// A function from a position among the steps to the total size of those before it that are
    /// missed at `cut`. With it, no loop depends on a row's length, which cannot be predicted.
    #[inline(always)]
    fn missed_before<S: Simd>(&self, simd: S, cut: Key) -> impl Fn(usize) -> u64 {
        let (mut missed, mut totals) = (Bits::default(), Vec::new());
        if self.sizes.is_empty() {
            keys_within(simd, &self.keys, cut, Key::MAX, &mut missed);
        } else {
            let mut total = 0u64;
            totals.reserve_exact(self.keys.len() + 1);
            totals.push(0);
            totals.extend(self.keys.iter().zip(&self.sizes).map(|(&key, &size)| {
                total = total.wrapping_add(size * u64::from(key > cut));
                total
            }));
        }
        #[inline(always)]
        move |position| {
            totals
                .get(position)
                .map_or_else(|| missed.rank(position) as u64, |&total| total)
        }
    }

    pub fn count_losses(&self, cut: Key, counter: &mut Counter) {
        dispatch!(Level::new(), simd => {
            let (missed_before, mut before) = (self.missed_before(simd, cut), 0);
            for row in &self.rows {
                let total = missed_before(row.end);
                counter.add_ratio(row.missed + total.wrapping_sub(before), row.whole, 1);
                before = total;
            }
        });
    }

    /// Appends the steps in `(lo, hi]` of another part. Rows without any go to `settled`.
    pub fn extend_narrowed(&mut self, other: &Self, lo: Key, hi: Key, settled: &mut Counter) {
        dispatch!(Level::new(), simd => {
            let mut inside = Bits::default();
            keys_within(simd, &other.keys, lo, hi, &mut inside);
            let (start, kept) = (self.keys.len(), inside.rank(other.keys.len()));
            self.keys.reserve(kept);
            inside.select(&other.keys, &mut self.keys);
            if !other.sizes.is_empty() {
                self.sizes.resize(start, 1);
                inside.select(&other.sizes, &mut self.sizes);
            } else if !self.sizes.is_empty() {
                self.sizes.resize(start + kept, 1);
            }
            // One slot to spare: each row is written, and kept by moving on.
            let mut next = self.rows.len();
            self.rows.resize(next + kept.min(other.rows.len()) + 1, Row::default());
            let missed_before = other.missed_before(simd, hi);
            let (mut before, mut last_end) = (0, start);
            for row in &other.rows {
                let (total, end) = (missed_before(row.end), start + inside.rank(row.end));
                let (missed, open) = (row.missed + total.wrapping_sub(before), end > last_end);
                self.rows[next] = Row { missed, whole: row.whole, end };
                next += usize::from(open);
                settled.add_ratio(missed, row.whole, u64::from(!open));
                (before, last_end) = (total, end);
            }
            self.rows.truncate(next);
        });
    }

    /// Appends one row of another part, without its group.
    pub fn push_row(&mut self, other: &Self, row: usize) {
        let steps = other.steps(row);
        if !(self.sizes.is_empty() && other.sizes.is_empty()) {
            self.sizes.resize(self.keys.len(), 1);
            self.sizes
                .extend(steps.clone().map(|step| other.size(step)));
        }
        self.keys.extend_from_slice(&other.keys[steps]);
        self.rows.push(Row {
            end: self.keys.len(),
            ..other.rows[row]
        });
    }
}
