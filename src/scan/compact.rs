//! Copying the steps out of a batch that cannot be read again.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::bits::Bits;
use super::faults::first_fault;
use super::kernel::compare;
use super::number::Number;
use super::steps::{Rows, Sizes, Steps};
use crate::error::{Checked, Result};
use crate::pool::{TASK, share};
use crate::with_values;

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

/// `values` are the values of `steps`, in their own type.
pub fn compact<T: Number>(level: Level, steps: &Steps, values: &[T]) -> Result<Vec<Compacted<T>>> {
    let mut tasks: Vec<_> = steps.rows.runs(TASK).collect();
    let blocks = share(&mut tasks, values.len(), |tasks| {
        let mut block = Compacted::empty(steps);
        let mut marks = Bits::default();
        let all_elements: usize = tasks
            .iter()
            .map(|rows| steps.rows.elements(rows).len())
            .sum();
        for (done, rows) in tasks.iter().enumerate() {
            let elements = steps.rows.elements(rows);
            dispatch!(level, simd => {
                steps.mark(simd, elements.clone(), &mut marks)?;
                compare(simd, &values[elements.clone()], [], |_| {})?;
                if done == 0 {
                    let density = marks.rank(elements.len()) as f64 / elements.len().max(1) as f64;
                    block.reserve(density, all_elements);
                }
                block.append(steps, rows.clone(), &marks, &values[elements])
            })?;
        }
        Ok(block.trimmed())
    });
    let blocks: Checked<_> = blocks.into_iter().collect();
    blocks.map_err(|faulty| faulty.located(first_fault(&[*steps])))
}

impl<T: Number> Compacted<T> {
    pub fn rows(&self) -> usize {
        match &self.offsets {
            Some(offsets) => offsets.len() - 1,
            None => self.values.len(),
        }
    }

    fn empty(steps: &Steps) -> Self {
        let has_sizes = matches!(steps.sizes, Sizes::Given { .. });
        let is_narrow = matches!(steps.rows, Rows::Uniform { width: 1, .. });
        Self {
            values: Vec::new(),
            offsets: (has_sizes || !is_narrow).then(|| vec![0]),
            sizes: has_sizes.then(Vec::new),
            groups: steps.groups.map(|_| Vec::new()),
        }
    }

    /// Makes room for the steps among `elements`, if about the share `density` of them are steps.
    fn reserve(&mut self, density: f64, elements: usize) {
        /// Growing would copy all the values, while room that is never written to costs nothing.
        const HEADROOM: f64 = 1.25;
        let expected = (density * HEADROOM * elements as f64) as usize;
        self.values.reserve(expected.min(elements));
    }

    #[inline(always)]
    fn append(&mut self, steps: &Steps, rows: Range<usize>, marks: &Bits, values: &[T]) -> Checked {
        let (origin, held) = (steps.rows.start(rows.start), self.values.len());
        marks.select(values, &mut self.values);
        let groups = self.groups.as_mut().zip(steps.groups);
        let Some(offsets) = &mut self.offsets else {
            if let Some((kept, all)) = groups {
                marks.select(&all[rows], kept);
            }
            return Ok(());
        };
        let keeps_all = self.sizes.is_some();
        let steps_before = |row: usize| marks.rank(steps.rows.start(row) - origin);
        // Each row's end is written, and kept by moving on, as a branch would be mispredicted.
        let mut last = offsets.len() - 1;
        offsets.resize(last + rows.len() + 1, 0);
        for row in rows.clone() {
            let end = (held + steps_before(row + 1)) as i64;
            offsets[last + 1] = end;
            last += usize::from(keeps_all || end > offsets[last]);
        }
        offsets.truncate(last + 1);
        if let Some((kept, all)) = groups {
            let is_kept = |&row: &usize| keeps_all || steps_before(row + 1) > steps_before(row);
            kept.extend(rows.clone().filter(is_kept).map(|row| all[row]));
        }
        if let (Some(kept), Sizes::Given { sizes, .. }) = (&mut self.sizes, steps.sizes) {
            for row in rows {
                steps.weigh(row, origin, marks, |position, _| {
                    kept.push(with_values!(sizes, all => Number::to_f64(all[origin + position])));
                })?;
            }
        }
        Ok(())
    }

    /// Gives back all the memory that is not needed, as the block may be kept for long.
    fn trimmed(mut self) -> Self {
        self.offsets
            .take_if(|offsets| offsets.iter().copied().eq(0..=self.values.len() as i64));
        self.values.shrink_to_fit();
        self.offsets.iter_mut().for_each(Vec::shrink_to_fit);
        self.sizes.iter_mut().for_each(Vec::shrink_to_fit);
        self.groups.iter_mut().for_each(Vec::shrink_to_fit);
        self
    }
}
