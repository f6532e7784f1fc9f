//! How a block's flat elements divide into rows, and its rows into chunks.

use std::ops::Range;

/// Where long rows come together, a chunk ends early at this many times its intended size, so
/// that threads still get even amounts of work and the memory limit is checked in time.
const LARGEST_CHUNK_FACTOR: usize = 4;

#[derive(Debug, Clone, Copy)]
pub enum Rows<'a> {
    Uniform {
        count: usize,
        width: usize,
    },
    /// Row `i` is `offsets[i]..offsets[i + 1]`, and may be empty.
    Ragged {
        offsets: &'a [i64],
    },
}

impl Rows<'_> {
    pub fn count(self) -> usize {
        match self {
            Self::Uniform { count, .. } => count,
            Self::Ragged { offsets } => offsets.len().saturating_sub(1),
        }
    }

    /// Whether these rows divide exactly so many elements among them.
    pub fn cover(self, elements: usize) -> bool {
        match self {
            Self::Uniform { count, width } => count.checked_mul(width) == Some(elements),
            Self::Ragged { offsets } => {
                offsets.first() == Some(&0)
                    && offsets.last() == Some(&(elements as i64))
                    && offsets.is_sorted()
            }
        }
    }

    #[inline(always)]
    pub fn are_single_elements(self) -> bool {
        matches!(self, Self::Uniform { width: 1, .. })
    }

    /// A row's first element. For the row after the last, it is the number of elements.
    #[inline(always)]
    pub fn start(self, row: usize) -> usize {
        match self {
            Self::Uniform { width, .. } => row * width,
            Self::Ragged { offsets } => offsets[row] as usize,
        }
    }

    #[inline(always)]
    pub fn elements(self, rows: &Range<usize>) -> Range<usize> {
        self.start(rows.start)..self.start(rows.end)
    }

    #[inline(always)]
    pub fn elements_of(self, row: usize) -> Range<usize> {
        self.start(row)..self.start(row + 1)
    }

    /// Splits the rows into chunks of about so many `elements`, and of at least one row.
    pub fn chunks(self, elements: usize) -> impl Iterator<Item = Range<usize>> {
        let count = self.count();
        // Empty rows take time too, so the mean row counts as one element at least.
        let all_elements = self.start(count).max(count).max(1);
        let usual_rows = (elements * count / all_elements).max(1);
        let most_elements = LARGEST_CHUNK_FACTOR * elements;
        let mut next_row = 0;
        std::iter::from_fn(move || {
            let mut chunk = next_row..count.min(next_row + usual_rows);
            if let Self::Ragged { offsets } = self
                && self.elements(&chunk).len() > most_elements
            {
                let limit = (self.start(chunk.start) + most_elements) as i64;
                let row_ends = &offsets[chunk.start + 1..=chunk.end];
                chunk.end = chunk.start + row_ends.partition_point(|&end| end <= limit).max(1);
            }
            next_row = chunk.end;
            (!chunk.is_empty()).then_some(chunk)
        })
    }
}
