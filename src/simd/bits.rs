//! A sequence of bits that can count its ones up to any position in constant time.

use std::ops::Range;

use super::WORD;

/// Where ones are common, so many positions are written at a time, needed or not. That costs less
/// than mispredicting how many a word has.
const FOUND_AT_A_TIME: usize = 4;
/// With fewer ones than one in this many words, the processor rightly expects a word to have none.
const WORDS_OF_A_RARE_ONE: usize = 8;

#[derive(Clone, Copy, Default)]
struct Word {
    bits: u64,
    ones_before: usize,
}

#[derive(Default)]
pub struct Bits {
    /// There is one word more than was written, so that the ones before the end can be counted.
    words: Vec<Word>,
}

impl Bits {
    /// Starts afresh with room for `length` bits, which the writer must fill.
    #[inline(always)]
    pub fn writer(&mut self, length: usize) -> BitsWriter<'_> {
        self.words
            .resize(length.div_ceil(WORD) + 1, Word::default());
        self.words[0].ones_before = 0;
        BitsWriter {
            words: &mut self.words,
            next: 0,
            ones: 0,
        }
    }

    /// Becomes `length` ones.
    #[inline(always)]
    pub fn set_all(&mut self, length: usize) {
        let mut writer = self.writer(length);
        for first in (0..length).step_by(WORD) {
            let past_the_end = (first + WORD).saturating_sub(length);
            writer.push(u64::MAX >> past_the_end);
        }
    }

    #[inline(always)]
    pub fn word(&self, index: usize) -> u64 {
        self.words[index].bits
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> bool {
        self.word(position / WORD) >> (position % WORD) & 1 != 0
    }

    #[inline(always)]
    pub fn ones_before(&self, position: usize) -> usize {
        let word = self.words[position / WORD];
        let earlier_bits = word.bits & ((1 << (position % WORD)) - 1);
        word.ones_before + earlier_bits.count_ones() as usize
    }

    /// The bits that are set in both sequences, which are equally long.
    #[inline(always)]
    pub fn and(&self, other: &Self) -> Self {
        let mut both = Self::default();
        let mut writer = both.writer(self.written().len() * WORD);
        for (one, other) in self.written().iter().zip(&other.words) {
            writer.push(one.bits & other.bits);
        }
        both
    }

    #[inline(always)]
    fn written(&self) -> &[Word] {
        &self.words[..self.words.len() - 1]
    }

    /// Sets `positions` to those of all the ones, in order.
    #[inline(always)]
    pub fn find_ones(&self, positions: &mut Vec<usize>) {
        let words = self.written();
        let count = self.words[words.len()].ones_before;
        if count * WORDS_OF_A_RARE_ONE < words.len() {
            positions.clear();
            return self.for_each_one(0..words.len() * WORD, |position| positions.push(position));
        }
        positions.resize(count + FOUND_AT_A_TIME, 0);
        for (index, word) in words.iter().enumerate() {
            let (mut bits, mut next) = (word.bits, word.ones_before);
            loop {
                for slot in &mut positions[next..next + FOUND_AT_A_TIME] {
                    *slot = index * WORD + take_lowest(&mut bits);
                }
                if bits == 0 {
                    break;
                }
                next += FOUND_AT_A_TIME;
            }
        }
        positions.truncate(count);
    }

    /// Appends those of `values` whose bits are set.
    #[inline(always)]
    pub fn select<T: Copy>(&self, values: &[T], selected: &mut Vec<T>) {
        for (word, values) in self.words.iter().zip(values.chunks(WORD)) {
            let mut bits = word.bits;
            if bits == u64::MAX {
                selected.extend_from_slice(values);
            } else if bits != 0 {
                selected.extend((0..bits.count_ones()).map(|_| values[take_lowest(&mut bits)]));
            }
        }
    }

    /// Visits the position of each one in `range`, in order.
    #[inline(always)]
    pub fn for_each_one(&self, range: Range<usize>, mut visit: impl FnMut(usize)) {
        for index in range.start / WORD..range.end.div_ceil(WORD) {
            let first = index * WORD;
            let from_the_start = u64::MAX << range.start.saturating_sub(first);
            let up_to_the_end = u64::MAX >> (first + WORD).saturating_sub(range.end);
            let mut bits = self.word(index) & from_the_start & up_to_the_end;
            while bits != 0 {
                visit(first + take_lowest(&mut bits));
            }
        }
    }
}

/// Clears the lowest one, and returns its position. With no ones, that is [`WORD`].
#[inline(always)]
pub fn take_lowest(bits: &mut u64) -> usize {
    let position = bits.trailing_zeros() as usize;
    *bits &= bits.wrapping_sub(1);
    position
}

pub struct BitsWriter<'a> {
    words: &'a mut [Word],
    next: usize,
    ones: usize,
}

impl BitsWriter<'_> {
    #[inline(always)]
    pub fn push(&mut self, bits: u64) {
        self.ones += bits.count_ones() as usize;
        self.words[self.next].bits = bits;
        self.next += 1;
        self.words[self.next].ones_before = self.ones;
    }
}
