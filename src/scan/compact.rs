//! Copying the steps out of a block that cannot be read again.

use std::ops::Range;

use fearless_simd::dispatch;

use super::block::Block;
use super::faults::first_fault;
use super::sizes::Sizes;
use crate::error::{Checked, Result};
use crate::numbers::Number;
use crate::pool::{CHUNK_ELEMENTS, map_batches};
use crate::simd::{Bits, InstructionSet, check_no_nan};

/// Room is made for this many times the steps expected. Growing would copy all the values, while
/// room that is never written to costs nothing.
const HEADROOM: f64 = 1.25;

/// Consecutive rows with nothing but their steps. Rows without steps stay only if their sizes are
/// given, as they then have a loss all the same.
pub struct Compacted<T> {
    pub values: Vec<T>,
    /// `None` where each row is one step.
    pub offsets: Option<Vec<i64>>,
    /// `None` where the steps are of equal size.
    pub sizes: Option<Vec<f64>>,
    pub groups: Option<Vec<u32>>,
}

/// `values` are those of `block`, in their own type.
pub fn compact<T: Number>(
    instructions: InstructionSet,
    block: &Block,
    values: &[T],
) -> Result<Vec<Compacted<T>>> {
    let chunks: Vec<_> = block.rows.chunks(CHUNK_ELEMENTS).collect();
    let batches = map_batches(&chunks, values.len(), |batch| {
        compact_batch(instructions, block, values, batch)
    });
    let batches: Checked<_> = batches.into_iter().collect();
    batches.map_err(|faulty| faulty.located(first_fault(&[*block])))
}

fn compact_batch<T: Number>(
    instructions: InstructionSet,
    block: &Block,
    values: &[T],
    chunks: &[Range<usize>],
) -> Checked<Compacted<T>> {
    let mut compacted = Compacted::empty(block);
    let mut is_step = Bits::default();
    let all_elements: usize = chunks
        .iter()
        .map(|rows| block.rows.elements(rows).len())
        .sum();
    for (index, rows) in chunks.iter().enumerate() {
        let elements = block.rows.elements(rows);
        let values = &values[elements.clone()];
        dispatch!(instructions, simd => {
            block.mark_steps(simd, elements, &mut is_step)?;
            check_no_nan(simd, values)?;
            if index == 0 {
                // The other chunks are probably about as dense in steps as the first.
                let density = is_step.ones_before(values.len()) as f64 / values.len().max(1) as f64;
                let expected = (HEADROOM * density * all_elements as f64) as usize;
                compacted.values.reserve(expected.min(all_elements));
            }
            compacted.append(block, rows.clone(), &is_step, values)
        })?;
    }
    Ok(compacted.trimmed())
}

impl<T: Number> Compacted<T> {
    pub fn rows(&self) -> usize {
        match &self.offsets {
            Some(offsets) => offsets.len() - 1,
            None => self.values.len(),
        }
    }

    fn empty(block: &Block) -> Self {
        let has_sizes = matches!(block.sizes, Sizes::Given(_));
        let needs_offsets = has_sizes || !block.rows.are_single_elements();
        Self {
            values: Vec::new(),
            offsets: needs_offsets.then(|| vec![0]),
            sizes: has_sizes.then(Vec::new),
            groups: block.groups.map(|_| Vec::new()),
        }
    }

    /// `is_step` and `values` are those of these rows alone.
    #[inline(always)]
    fn append(
        &mut self,
        block: &Block,
        rows: Range<usize>,
        is_step: &Bits,
        values: &[T],
    ) -> Checked {
        let (origin, earlier_steps) = (block.rows.start(rows.start), self.values.len());
        is_step.select(values, &mut self.values);
        let groups = self.groups.as_mut().zip(block.groups);
        let Some(offsets) = &mut self.offsets else {
            if let Some((kept_groups, all_groups)) = groups {
                is_step.select(&all_groups[rows], kept_groups);
            }
            return Ok(());
        };
        let keeps_all = self.sizes.is_some();
        let layout = block.rows;
        let steps_before = |row: usize| is_step.ones_before(layout.start(row) - origin);
        // Each row's end is written, and kept by moving on, as a branch would be mispredicted.
        let mut last = offsets.len() - 1;
        offsets.resize(last + rows.len() + 1, 0);
        let mut start = earlier_steps;
        for row in rows.clone() {
            let end = earlier_steps + steps_before(row + 1);
            offsets[last + 1] = end as i64;
            last += usize::from(keeps_all | (end > start));
            start = end;
        }
        offsets.truncate(last + 1);
        if let Some((kept_groups, all_groups)) = groups {
            let is_kept = |&row: &usize| keeps_all || steps_before(row + 1) > steps_before(row);
            kept_groups.extend(rows.clone().filter(is_kept).map(|row| all_groups[row]));
        }
        if let (Some(kept_sizes), Sizes::Given(sizes)) = (&mut self.sizes, block.sizes) {
            for row in rows {
                let elements = block.rows.elements_of(row);
                let keep = |position, _| kept_sizes.push(sizes.values.get(origin + position));
                sizes.visit_steps(row, elements, origin, is_step, keep)?;
            }
        }
        Ok(())
    }

    /// Gives back all the memory that is not needed, as the steps may be kept for long.
    fn trimmed(mut self) -> Self {
        let one_step_each = 0..=self.values.len() as i64;
        self.offsets
            .take_if(|offsets| offsets.iter().copied().eq(one_step_each));
        self.values.shrink_to_fit();
        self.offsets.iter_mut().for_each(Vec::shrink_to_fit);
        self.sizes.iter_mut().for_each(Vec::shrink_to_fit);
        self.groups.iter_mut().for_each(Vec::shrink_to_fit);
        self
    }
}
