//! Copying the steps out of a batch that cannot be read again.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::bits::Bits;
use super::kernel::compare;
use super::number::Number;
use super::steps::{Rows, Sizes, Steps};
use crate::error::Result;
use crate::pool::{TASK, share};
use crate::with_values;

/// Consecutive rows with nothing but their steps.
pub struct Compact<T> {
    pub values: Vec<T>,
    /// Empty where each row is one step. Rows without steps stay only if their sizes are given.
    pub offsets: Vec<i64>,
    /// Empty where the steps are of equal size.
    pub sizes: Vec<f64>,
}

/// `values` are the values of `steps`, in their own type.
pub fn compact<T: Number>(level: Level, steps: &Steps, values: &[T]) -> Result<Vec<Compact<T>>> {
    let mut tasks: Vec<_> = steps.rows.runs(TASK).collect();
    let blocks = share(&mut tasks, values.len(), |tasks| {
        let mut block = Compact {
            values: Vec::new(),
            offsets: Vec::new(),
            sizes: Vec::new(),
        };
        let mut marks = Bits::default();
        for (done, rows) in tasks.iter().enumerate() {
            let elements = steps.rows.elements(rows);
            dispatch!(level, simd => {
                steps.mark(simd, elements.clone(), &mut marks)?;
                compare(simd, &values[elements.clone()], [], |_| {})?;
                if done == 0 {
                    // Other tasks are probably much like the first; growing would copy.
                    block.values.reserve(marks.rank(elements.len()) * tasks.len() * 5 / 4);
                }
                block.append(steps, rows.clone(), &marks, &values[elements])
            })?;
        }
        block.values.shrink_to_fit();
        block.offsets.shrink_to_fit();
        block.sizes.shrink_to_fit();
        Ok(block)
    });
    blocks.into_iter().collect()
}

impl<T: Number> Compact<T> {
    #[inline(always)]
    fn append(
        &mut self,
        steps: &Steps,
        rows: Range<usize>,
        marks: &Bits,
        values: &[T],
    ) -> Result<()> {
        let (origin, held) = (steps.rows.start(rows.start), self.values.len());
        marks.select(values, &mut self.values);
        let equal = matches!(steps.sizes, Sizes::Equal(_));
        if equal && matches!(steps.rows, Rows::Uniform { width: 1, .. }) {
            return Ok(());
        }
        let mut last = self.offsets.len().max(1) - 1;
        self.offsets.resize(last + rows.len() + 1, 0);
        for row in rows.clone() {
            let end = (held + marks.rank(steps.rows.start(row + 1) - origin)) as i64;
            self.offsets[last + 1] = end;
            last += usize::from(!equal || end > self.offsets[last]);
        }
        self.offsets.truncate(last + 1);
        if let Sizes::Given { sizes, .. } = steps.sizes {
            for row in rows {
                steps.weigh(row, origin, marks, |position, _| {
                    let size = with_values!(sizes, all => Number::to_f64(all[origin + position]));
                    self.sizes.push(size);
                })?;
            }
        }
        Ok(())
    }
}
