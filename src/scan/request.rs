//! What a search is told about the data, and what it asks of them.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::numbers::CutRange;

/// What is searched.
#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Scope {
    /// All the cuts, up to the safe end.
    pub axis: CutRange,
    pub examples: usize,
    pub elements: usize,
    /// Whether reading a fraction of the elements costs only that fraction of a pass.
    pub cheap_samples: bool,
    /// A window that would take more memory than this is narrowed by a further pass instead.
    pub max_bytes: usize,
}

/// Which window to gather.
#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Request {
    pub range: CutRange,
    /// Read one chunk of rows in so many.
    pub row_stride: usize,
    /// A sample must come from all over the data, even if that takes as long as a pass.
    pub from_every_batch: bool,
    /// Read one stretch in so many of each long row, where its steps are of equal size.
    pub element_stride: usize,
    /// Keep every example open, in order, even if it has no step inside the window.
    pub every_example: bool,
    /// Past this much memory, the window keeps a summary in place of its open examples.
    pub max_bytes: usize,
}

impl Request {
    /// Asks for all the steps inside `range`, with no sampling and no limit on memory.
    pub const fn new(range: CutRange) -> Self {
        Self {
            range,
            row_stride: 1,
            from_every_batch: false,
            element_stride: 1,
            every_example: false,
            max_bytes: usize::MAX,
        }
    }

    pub fn is_sample(self) -> bool {
        self.row_stride > 1 || self.element_stride > 1
    }
}
