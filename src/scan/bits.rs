//! A row of bits that can count its ones up to any position in constant time.

use std::ops::Range;

#[derive(Clone, Copy, Default)]
struct Word {
    bits: u64,
    ones_before: usize,
}

#[derive(Default)]
pub struct Bits {
    /// One word more than was written, so that the end has a rank too.
    words: Vec<Word>,
}

impl Bits {
    /// Starts afresh with room for `length` bits, which the writer must fill.
    #[inline(always)]
    pub fn writer(&mut self, length: usize) -> Writer<'_> {
        self.words.resize(length.div_ceil(64) + 1, Word::default());
        self.words[0].ones_before = 0;
        Writer {
            words: &mut self.words,
            next: 0,
            ones: 0,
        }
    }

    #[inline(always)]
    pub fn word(&self, index: usize) -> u64 {
        self.words[index].bits
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> bool {
        self.word(position / 64) >> (position % 64) & 1 != 0
    }

    /// The ones before `position`.
    #[inline(always)]
    pub fn rank(&self, position: usize) -> usize {
        let word = self.words[position / 64];
        word.ones_before + (word.bits & ((1 << (position % 64)) - 1)).count_ones() as usize
    }

    /// Appends those of `values` whose bits are set.
    #[inline(always)]
    pub fn select<T: Copy>(&self, values: &[T], selected: &mut Vec<T>) {
        for (word, values) in self.words.iter().zip(values.chunks(64)) {
            let mut bits = word.bits;
            if bits == u64::MAX {
                selected.extend_from_slice(values);
            } else if bits != 0 {
                selected.extend((0..bits.count_ones()).map(|_| {
                    let position = bits.trailing_zeros() as usize;
                    bits &= bits - 1;
                    values[position]
                }));
            }
        }
    }

    #[inline(always)]
    pub fn for_each_one(&self, range: Range<usize>, mut visit: impl FnMut(usize)) {
        for index in range.start / 64..range.end.div_ceil(64) {
            let base = index * 64;
            let mut bits = self.word(index) & u64::MAX << range.start.saturating_sub(base);
            bits &= u64::MAX >> (base + 64).saturating_sub(range.end);
            while bits != 0 {
                visit(base + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }
}

pub struct Writer<'a> {
    words: &'a mut [Word],
    next: usize,
    ones: usize,
}

impl Writer<'_> {
    #[inline(always)]
    pub fn push(&mut self, bits: u64) {
        self.ones += bits.count_ones() as usize;
        self.words[self.next].bits = bits;
        self.next += 1;
        self.words[self.next].ones_before = self.ones;
    }
}
