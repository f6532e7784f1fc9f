//! Bringing together the rows that share an id.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;

use fearless_simd::dispatch;

use crate::pool::{CHUNK_ELEMENTS, fill_rows, for_each_part, map_each, threads_for};
use crate::simd::{Bits, InstructionSet, WORD, prefetch};

/// Each possible id gets a bit, with no hash, while there are at most this many for each row.
const MOST_SPARSE: u64 = 8;
/// The places of this many rows fit a core's first cache.
const PLACED_AT_A_TIME: usize = 1 << 10;
/// 2⁶⁴ over the golden ratio. Multiplying by it spreads all bits of a number into the highest.
pub const HASH_MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// Returns the different ids in ascending order, and writes each row's position among them to
/// `codes`. There must be fewer than 2³² rows.
pub fn code_ids(ids: &[i64], codes: &mut [u32]) -> Vec<i64> {
    let chunks: Vec<_> = ids.chunks(CHUNK_ELEMENTS).collect();
    let ends = map_each(
        &chunks,
        ids.len(),
        |chunk| dispatch!(InstructionSet::new(), _ => lowest_and_highest(chunk)),
    );
    let [lowest, highest] = lowest_and_highest(ends.as_flattened());
    let span = highest.abs_diff(lowest);
    if span < MOST_SPARSE * ids.len() as u64 {
        code_dense_ids(ids, lowest, span as usize + 1, codes)
    } else {
        code_sparse_ids(ids, codes)
    }
}

#[inline(always)]
fn lowest_and_highest(ids: &[i64]) -> [i64; 2] {
    let widen = |[low, high]: [i64; 2], &id: &i64| [low.min(id), high.max(id)];
    ids.iter().fold([i64::MAX, i64::MIN], widen)
}

fn code_dense_ids(ids: &[i64], lowest: i64, possible: usize, codes: &mut [u32]) -> Vec<i64> {
    let mut words = vec![0_u64; possible.div_ceil(WORD)];
    for &id in ids {
        let position = (id - lowest) as usize;
        words[position / WORD] |= 1 << (position % WORD);
    }
    let mut is_present = Bits::default();
    let mut writer = is_present.writer(possible);
    words.into_iter().for_each(|word| writer.push(word));
    look_up(
        ids,
        codes,
        #[inline(always)]
        |id| is_present.ones_before((id - lowest) as usize) as u32,
    );
    let mut distinct = Vec::new();
    is_present.for_each_one(0..possible, |position| {
        distinct.push(lowest + position as i64)
    });
    distinct
}

fn code_sparse_ids(ids: &[i64], codes: &mut [u32]) -> Vec<i64> {
    let mut code_of = HashMap::<i64, u32, BuildHasherDefault<IdHasher>>::default();
    for &id in ids {
        code_of.entry(id).or_default();
    }
    let mut distinct: Vec<i64> = code_of.keys().copied().collect();
    distinct.sort_unstable();
    code_of.extend(distinct.iter().copied().zip(0..));
    look_up(ids, codes, |id| code_of[&id]);
    distinct
}

/// Codes texts of `width` bytes each in the order in which they first appear, and returns the
/// first row of each.
pub fn code_texts(texts: &[u8], width: usize, codes: &mut [i64]) -> Vec<i64> {
    let mut code_of = HashMap::<&[u8], i64, BuildHasherDefault<IdHasher>>::default();
    let mut first_rows = Vec::new();
    for ((text, code), row) in texts.chunks_exact(width).zip(codes).zip(0..) {
        *code = *code_of.entry(text).or_insert_with(|| {
            first_rows.push(row);
            first_rows.len() as i64 - 1
        });
    }
    first_rows
}

fn look_up(ids: &[i64], codes: &mut [u32], code_of: impl Fn(i64) -> u32 + Sync) {
    let Ok(()) = fill_rows::<_, Infallible>(codes, 1, 1, |rows, codes| {
        dispatch!(InstructionSet::new(), _ => {
            for (code, &id) in codes.iter_mut().zip(&ids[rows]) {
                *code = code_of(id);
            }
        });
        Ok(())
    });
}

/// How many rows have each of so many codes.
pub fn count_codes(codes: &[u32], count: usize) -> Vec<i64> {
    let mut counts = vec![0_u32; count];
    codes.iter().for_each(|&code| counts[code as usize] += 1);
    counts.into_iter().map(i64::from).collect()
}

/// Copies each row's item to `sorted`, where those of a code start at its entry in `offsets` and
/// keep their order. Each thread reads all the rows, and copies those of its own range of codes.
pub fn sort_by_code<T: Copy + Send + Sync>(
    items: &[T],
    codes: &[u32],
    offsets: &[i64],
    mut sorted: &mut [T],
) {
    let (count, threads) = (offsets.len() - 1, threads_for(items.len()));
    let parts = (0..threads).map(|thread| {
        let own = count * thread / threads..count * (thread + 1) / threads;
        let length = (offsets[own.end] - offsets[own.start]) as usize;
        let part;
        (part, sorted) = std::mem::take(&mut sorted).split_at_mut(length);
        (own, part)
    });
    for_each_part(parts.collect(), items.len(), |(own, part)| {
        sort_some_codes(items, codes, offsets, own, part);
    });
}

fn sort_some_codes<T: Copy>(
    items: &[T],
    codes: &[u32],
    offsets: &[i64],
    own: Range<usize>,
    sorted: &mut [T],
) {
    let place_of = |code: usize| (offsets[code] - offsets[own.start]) as u32;
    let mut next_places: Vec<u32> = own.clone().map(place_of).collect();
    let (mut rows, mut places) = ([0; PLACED_AT_A_TIME], [0; PLACED_AT_A_TIME]);
    let chunks = items.chunks(PLACED_AT_A_TIME);
    for (items, codes) in chunks.zip(codes.chunks(PLACED_AT_A_TIME)) {
        // Each row is written, and kept by moving on, as a branch would be mispredicted.
        let mut kept = 0;
        for (row, &code) in codes.iter().enumerate() {
            rows[kept] = row;
            kept += usize::from((code as usize).wrapping_sub(own.start) < own.len());
        }
        // Finding the places first and filling them later lets each loop's cache misses overlap.
        for (place, &row) in places.iter_mut().zip(&rows[..kept]) {
            let next_place = &mut next_places[codes[row] as usize - own.start];
            *place = *next_place;
            *next_place += 1;
            prefetch(sorted.as_ptr().wrapping_add(*place as usize), 1);
        }
        for (&place, &row) in places.iter().zip(&rows[..kept]) {
            sorted[place as usize] = items[row];
        }
    }
}

/// The standard hasher resists attacks, and takes several times as long.
#[derive(Default)]
struct IdHasher(u64);

impl Hasher for IdHasher {
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        for &word in words {
            self.write_u64(u64::from_le_bytes(word));
        }
        if !rest.is_empty() {
            self.write_u64(
                rest.iter()
                    .fold(0, |word, &byte| word << 8 | u64::from(byte)),
            );
        }
    }

    fn write_usize(&mut self, length: usize) {
        self.write_u64(length as u64);
    }

    fn write_u64(&mut self, id: u64) {
        let product = u128::from(self.0 ^ id) * u128::from(HASH_MULTIPLIER);
        self.0 = (product >> u64::BITS) as u64 ^ product as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
