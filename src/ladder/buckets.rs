//! Counting rows in buckets of neighbouring levels, and sorting the rows of a few buckets.

use fearless_simd::dispatch;

use super::{Answers, Prefix};
use crate::error::{Error, Result};
use crate::numbers::{Number, cut_of};
use crate::pool::{CHUNK_ELEMENTS, map_batches};
use crate::simd::{InstructionSet, WORD, prefetch, take_lowest};
use crate::with_values;

/// The bytes to read ahead, as counting keeps a core too busy for its own prefetcher.
const READ_AHEAD: usize = 4096;
/// About so many levels show the range that the buckets should cover.
const SAMPLED_LEVELS: usize = 1 << 10;
/// Toward each end of that range, the buckets shrink by halves this many times.
const HALVINGS: i32 = 20;
/// Each halving is divided by up to this many further bits. More buckets would not stay in a core's cache.
const MOST_BITS: u32 = 9;
/// Data with up to 2¹² rows get no further bit, and each doubling of the rows adds one.
const ROWS_PER_BUCKET_BITS: u32 = 12;

/// Marks a bucket whose rows are not collected. There are fewer buckets than this.
const NO_LIST: u16 = u16::MAX;

/// The right rows and the wrong ones.
type Counts = [u64; 2];

/// The rows that have one level.
#[derive(Clone, Copy)]
struct Tie {
    level: f64,
    counts: Counts,
}

/// Gives each level a bucket, such that a higher level never has a lower one.
///
/// Confidences crowd at the ends of their range. So a bucket goes by the logarithm of the distance
/// to the low end less that of the distance to the high end, and a float's high bits serve as its
/// logarithm. Any range gives the same runs; a poor one only leaves more rows to sort.
#[derive(Clone, Copy)]
struct Spacing {
    low: f32,
    high: f32,
    nearest: f32,
    furthest: f32,
    shift: u32,
    middle: i32,
}

impl Spacing {
    fn for_rows(chunks: &[Answers], rows: usize) -> Self {
        let stride = (rows / SAMPLED_LEVELS).max(1);
        let (mut low, mut high, mut next) = (f32::MAX, f32::MIN, 0);
        for chunk in chunks {
            while next < chunk.is_wrong.len() {
                let level = (chunk.sign() * chunk.values.get(next)) as f32;
                if level.is_finite() {
                    (low, high) = (low.min(level), high.max(level));
                }
                next += stride;
            }
            next -= chunk.is_wrong.len();
        }
        // The range stays where all the arithmetic below gives ordinary floats.
        let furthest = (high - low).clamp(1e-30, 1e30);
        let bits = rows.max(1).ilog2().saturating_sub(ROWS_PER_BUCKET_BITS);
        let bits = bits.min(MOST_BITS);
        Self {
            low,
            high,
            nearest: furthest * 0.5_f32.powi(HALVINGS),
            furthest,
            shift: f32::MANTISSA_DIGITS - 1 - bits,
            middle: HALVINGS << bits,
        }
    }

    /// The bucket of the rows that are never selected, which is the last.
    #[inline(always)]
    fn never(&self) -> u32 {
        2 * self.middle as u32 + 1
    }

    /// The bucket of a level that is below ∞, once that is rounded to `f32`.
    #[inline(always)]
    fn bucket_of(&self, level: f32) -> u32 {
        // As integers, the bits of positive floats are in order, and those of negative ones below.
        let (nearest, furthest) = (self.nearest.to_bits(), self.furthest.to_bits());
        let logarithm = |distance: f32| {
            (distance.to_bits() as i32)
                .max(nearest as i32)
                .min(furthest as i32)
        };
        let balance = logarithm(level - self.low) - logarithm(self.high - level);
        ((balance >> self.shift) + self.middle) as u32
    }

    /// Calls `visit` on each 64 of a chunk's rows, with the first one's position and their buckets.
    fn place(self, chunk: &Answers, mut visit: impl FnMut(usize, &[u16])) {
        let (sign, never_selected) = (chunk.sign() as f32, chunk.sign() * f64::INFINITY);
        with_values!(chunk.values, values => dispatch!(InstructionSet::new(), _simd => {
            let (spacing, mut buckets) = (self, [0; WORD]);
            for (index, block) in values.chunks(WORD).enumerate() {
                prefetch(block.as_ptr().wrapping_byte_add(READ_AHEAD), WORD);
                for (bucket, value) in buckets.iter_mut().zip(block) {
                    let ordinary = spacing.bucket_of(sign * value.widen() as f32);
                    let is_never = value.widen() == never_selected;
                    *bucket = if is_never { spacing.never() } else { ordinary } as u16;
                }
                visit(index * WORD, &buckets[..block.len()]);
            }
        }));
    }
}

impl<'a> Answers<'a> {
    fn sign(&self) -> f64 {
        if self.negate { -1.0 } else { 1.0 }
    }

    fn chunks(&self) -> impl Iterator<Item = Answers<'a>> {
        let starts = (0..).step_by(CHUNK_ELEMENTS);
        let chunks = starts.zip(self.is_wrong.chunks(CHUNK_ELEMENTS));
        chunks.map(|(start, is_wrong)| Answers {
            values: self.values.slice(start..start + is_wrong.len()),
            negate: self.negate,
            is_wrong,
        })
    }
}

pub struct Buckets {
    spacing: Spacing,
    rows: usize,
    /// The buckets that hold rows which can be selected, in order, each with its counts.
    filled: Vec<(usize, Counts)>,
}

impl Buckets {
    pub fn count(parts: &[Answers]) -> Self {
        let chunks: Vec<_> = parts.iter().flat_map(Answers::chunks).collect();
        let rows = parts.iter().map(|part| part.is_wrong.len()).sum();
        let spacing = Spacing::for_rows(&chunks, rows);
        let never = spacing.never() as usize;
        let of_batches = map_batches(&chunks, rows, |batch| {
            let mut counts = vec![[0; 2]; never + 1];
            for chunk in batch {
                spacing.place(chunk, |first, buckets| {
                    for (&bucket, &is_wrong) in buckets.iter().zip(&chunk.is_wrong[first..]) {
                        counts[usize::from(bucket)][usize::from(is_wrong != 0)] += 1;
                    }
                });
            }
            counts
        });
        let total = |bucket: usize| of_batches.iter().map(|each| each[bucket]).fold([0; 2], sum);
        let totals = (0..never).map(|bucket| (bucket, total(bucket)));
        let filled = totals.filter(|(_, counts)| *counts != [0; 2]).collect();
        Self {
            spacing,
            rows,
            filled,
        }
    }

    /// The rows up to the end of each filled bucket.
    pub fn prefixes(&self) -> Vec<Prefix> {
        let mut prefixes = Vec::with_capacity(self.filled.len());
        for &(_, counts) in &self.filled {
            extend(&mut prefixes, None, counts);
        }
        prefixes
    }

    /// The same, but with a prefix for each level in the filled buckets that are `marked`.
    pub fn prefixes_with_sorted(&self, parts: &[Answers], marked: &[bool]) -> Result<Vec<Prefix>> {
        let mut ties = self.sorted_ties(parts, marked).into_iter().peekable();
        let mut prefixes = Vec::with_capacity(self.filled.len() + ties.len());
        for (&(bucket, counts), &is_marked) in self.filled.iter().zip(marked) {
            if !is_marked {
                extend(&mut prefixes, None, counts);
                continue;
            }
            let is_inside = |tie: &Tie| self.spacing.bucket_of(tie.level as f32) as usize == bucket;
            let mut found = [0; 2];
            while let Some(tie) = ties.next_if(is_inside) {
                extend(&mut prefixes, Some(tie.level), tie.counts);
                found = sum(found, tie.counts);
            }
            if found != counts {
                return Err(Error::data_changed());
            }
        }
        Ok(prefixes)
    }

    fn sorted_ties(&self, parts: &[Answers], marked: &[bool]) -> Vec<Tie> {
        // Each marked bucket has a list, so that a run of equal levels takes one entry however
        // other buckets' rows come between.
        let mut list_of = vec![NO_LIST; self.spacing.never() as usize + 1];
        let mut lists = 0;
        for (&(bucket, _), _) in self.filled.iter().zip(marked).filter(|(_, mark)| **mark) {
            list_of[bucket] = lists as u16;
            lists += 1;
        }
        let chunks: Vec<_> = parts.iter().flat_map(Answers::chunks).collect();
        let of_batches = map_batches(&chunks, self.rows, |batch| {
            let mut ties = vec![Vec::new(); lists];
            for chunk in batch {
                self.spacing.place(
                    chunk,
                    #[inline(always)]
                    |first, buckets| {
                        prefetch(
                            chunk.is_wrong.as_ptr().wrapping_add(first + READ_AHEAD),
                            WORD,
                        );
                        // The rows are picked out first, with no branch, as none could be predicted.
                        let is_picked = |&bucket: &u16| list_of[usize::from(bucket)] != NO_LIST;
                        let bits = buckets.iter().rev().map(is_picked).map(u64::from);
                        let mut picked = bits.fold(0, |word, bit| word << 1 | bit);
                        while picked != 0 {
                            let row = take_lowest(&mut picked);
                            let list = list_of[usize::from(buckets[row])];
                            add_row(&mut ties[usize::from(list)], chunk, first + row);
                        }
                    },
                );
            }
            ties
        });
        let indices: Vec<usize> = (0..lists).collect();
        let sorted_lists = map_batches(&indices, self.rows, |indices| {
            let of_lists = indices.iter().flat_map(|&list| {
                let parts = of_batches.iter().flat_map(|ties| &ties[list]);
                sorted(parts.copied().collect())
            });
            of_lists.collect::<Vec<_>>()
        });
        sorted_lists.concat()
    }
}

#[inline(always)]
fn add_row(ties: &mut Vec<Tie>, chunk: &Answers, row: usize) {
    // Adding zero turns −0 into 0.
    let level = chunk.sign() * chunk.values.get(row) + 0.0;
    let wrong = u64::from(chunk.is_wrong[row] != 0);
    let counts = [1 - wrong, wrong];
    match ties.last_mut() {
        Some(last) if last.level == level => last.counts = sum(last.counts, counts),
        _ => ties.push(Tie { level, counts }),
    }
}

/// In ascending order, with one entry for each level.
fn sorted(mut ties: Vec<Tie>) -> Vec<Tie> {
    ties.sort_unstable_by_key(|tie| cut_of(tie.level));
    ties.dedup_by(|next, kept| {
        let is_same = next.level == kept.level;
        if is_same {
            kept.counts = sum(kept.counts, next.counts);
        }
        is_same
    });
    ties
}

fn sum(first: Counts, second: Counts) -> Counts {
    [first[0] + second[0], first[1] + second[1]]
}

/// Appends the prefix that has these rows besides those of the last.
fn extend(prefixes: &mut Vec<Prefix>, level: Option<f64>, [right, wrong]: Counts) {
    let before = prefixes.last().copied().unwrap_or_default();
    prefixes.push(Prefix {
        level,
        count: before.count + right + wrong,
        errors: before.errors + wrong,
    });
}
