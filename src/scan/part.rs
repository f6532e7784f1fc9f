//! Examples that have steps inside a window, with those steps.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use fearless_simd::{Level, dispatch};

use super::number::Key;
use crate::tally::Counter;

#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Row {
    /// The loss at the top of the window is `missed / whole`.
    pub missed: u64,
    pub whole: u64,
    /// Where this row's steps end, and the next row's start.
    pub end: usize,
}

/// A correctly rounded ratio of integers, so the same however the integers were added up.
#[inline(always)]
pub fn loss(missed: u64, whole: u64) -> f64 {
    missed.min(whole) as i64 as f64 / whole as i64 as f64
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

    /// The total size of those of `steps` that are missed at `cut`.
    #[inline(always)]
    fn missed(&self, steps: Range<usize>, cut: Key) -> u64 {
        let keys = self.keys[steps.clone()].iter();
        if self.sizes.is_empty() {
            keys.map(|&key| u64::from(key > cut)).sum()
        } else {
            let sizes = &self.sizes[steps];
            keys.zip(sizes)
                .map(|(&key, &size)| size * u64::from(key > cut))
                .sum()
        }
    }

    pub fn count_losses(&self, cut: Key, counter: &mut Counter) {
        dispatch!(Level::new(), _ => {
            let mut start = 0;
            for row in &self.rows {
                let missed = row.missed + self.missed(start..row.end, cut);
                counter.add(loss(missed, row.whole), 1);
                start = row.end;
            }
        });
    }

    /// Keeps the steps in `(lo, hi]`. Rows left without any go to `settled`.
    pub fn narrowed(&self, lo: Key, hi: Key, settled: &mut Counter) -> Self {
        dispatch!(Level::new(), _ => {
            let inside = |key: Key| usize::from((key > lo) & (key <= hi));
            // One slot to spare: each step is written, and kept by moving on.
            let room = self.keys.iter().map(|&key| inside(key)).sum::<usize>() + 1;
            let mut keys = vec![0; room];
            let mut sizes = vec![0; room.min(self.sizes.len() + 1)];
            let mut rows = Vec::with_capacity(room.min(self.rows.len()));
            let (mut start, mut end) = (0, 0);
            for row in &self.rows {
                let (first, mut missed) = (end, row.missed);
                if self.sizes.is_empty() {
                    for &key in &self.keys[start..row.end] {
                        keys[end] = key;
                        end += inside(key);
                        missed += u64::from(key > hi);
                    }
                } else {
                    for step in start..row.end {
                        let (key, size) = (self.keys[step], self.sizes[step]);
                        (keys[end], sizes[end]) = (key, size);
                        end += inside(key);
                        missed += size * u64::from(key > hi);
                    }
                }
                if end > first {
                    rows.push(Row { missed, whole: row.whole, end });
                } else {
                    settled.add(loss(missed, row.whole), 1);
                }
                start = row.end;
            }
            keys.pop();
            sizes.pop();
            Self { rows, keys, sizes, groups: Vec::new() }
        })
    }

    /// Appends `rows` of another part, without their groups.
    pub fn extend(&mut self, other: &Self, rows: Range<usize>) {
        if rows.is_empty() {
            return;
        }
        let steps = other.steps(rows.start).start..other.rows[rows.end - 1].end;
        let shift = self.keys.len();
        if !(self.sizes.is_empty() && other.sizes.is_empty()) {
            self.sizes.resize(shift, 1);
            self.sizes
                .extend(steps.clone().map(|step| other.size(step)));
        }
        let moved = |row: &Row| Row {
            end: row.end - steps.start + shift,
            ..*row
        };
        self.rows.extend(other.rows[rows].iter().map(moved));
        self.keys.extend_from_slice(&other.keys[steps]);
    }
}
