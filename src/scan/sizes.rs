//! The sizes of steps.
//!
//! A loss is kept as a ratio of integers, because a sum of floats depends on its order, and so on
//! the threads and the windows. Equal steps count as 1 each, out of their number. Given sizes are
//! turned into fixed point, out of [`FULL_RANGE`].

use std::ops::Range;

use fearless_simd::Simd;

use crate::error::{Checked, Faulty};
use crate::numbers::{Comparison, Number, Values};
use crate::simd::{Bits, BitsWriter, Mask, compare};
use crate::with_values;

/// The top of a loss's range in fixed point. An `i64` holds it with room for a sum that is over.
pub const FULL_RANGE: u64 = 1 << 62;
/// Sizes that were rounded to float32 may add up to a little over the range, so a millionth more
/// is allowed. Such a loss counts as the top of the range.
const LARGEST_TOTAL: u64 = FULL_RANGE + (FULL_RANGE >> 20);

#[derive(Debug, Clone, Copy)]
pub enum Sizes<'a> {
    /// The steps are the elements that the mask counts, or all if there is none, and an example's
    /// steps divide its range equally. An example without steps is left out: counting it as a
    /// loss of 0 would let the empty set pass wherever most examples have nothing to find.
    Equal { mask: Option<Mask<'a>> },
    /// The steps are the elements whose size is above 0, and every example counts.
    Given(GivenSizes<'a>),
}

#[derive(Debug, Clone, Copy)]
pub struct GivenSizes<'a> {
    /// One for each element.
    pub values: Values<'a>,
    /// One for each row. Without them, every floor is 0.
    pub floors: Option<&'a [f64]>,
    /// The top of the loss's range.
    pub upper: f64,
}

impl GivenSizes<'_> {
    /// Marks the elements whose size is above 0. A NaN or a negative size is a fault.
    #[inline(always)]
    pub(super) fn mark_steps<S: Simd>(
        self,
        simd: S,
        elements: Range<usize>,
        is_step: &mut Bits,
    ) -> Checked {
        let writer = is_step.writer(elements.len());
        with_values!(self.values.slice(elements), sizes => mark_positive(simd, sizes, writer))
    }

    /// Hands `visit` each step of a row, with its position in `is_step` and its size in fixed
    /// point, and returns the row's floor in fixed point. `is_step` starts at the element `origin`.
    /// A row whose loss can leave its range is a fault.
    #[inline(always)]
    pub(super) fn visit_steps(
        self,
        row: usize,
        elements: Range<usize>,
        origin: usize,
        is_step: &Bits,
        mut visit: impl FnMut(usize, u64),
    ) -> Checked<u64> {
        let floor = self.floor(row);
        let mut total = self.fixed_point(floor);
        let positions = elements.start - origin..elements.end - origin;
        with_values!(self.values, sizes => {
            is_step.for_each_one(positions, #[inline(always)] |position| {
                let size = self.fixed_point(sizes[origin + position].widen());
                total = total.saturating_add(size);
                visit(position, size);
            })
        });
        check_range(floor, total)?;
        Ok(self.fixed_point(floor))
    }

    /// The check of [`Self::visit_steps`] alone, for a row that has no negative size.
    pub(super) fn check_total(self, row: usize, elements: Range<usize>) -> Checked {
        let floor = self.floor(row);
        let sizes = elements.map(|element| self.fixed_point(self.values.get(element)));
        check_range(
            floor,
            sizes.fold(self.fixed_point(floor), u64::saturating_add),
        )
    }

    #[inline(always)]
    fn floor(self, row: usize) -> f64 {
        self.floors.map_or(0.0, |floors| floors[row])
    }

    /// It rounds up, so that no loss is counted short.
    #[inline(always)]
    fn fixed_point(self, size: f64) -> u64 {
        // Going by way of `i64` takes one instruction, where `u64` takes several.
        (size / self.upper * FULL_RANGE as f64).ceil() as i64 as u64
    }
}

#[inline(always)]
fn check_range(floor: f64, total: u64) -> Checked {
    let is_in_range = floor >= 0.0 && total <= LARGEST_TOTAL;
    if is_in_range { Ok(()) } else { Err(Faulty) }
}

#[inline(always)]
fn mark_positive<S: Simd, T: Number>(simd: S, sizes: &[T], mut writer: BitsWriter) -> Checked {
    let is_positive = Comparison::above::<T>(0, false);
    let is_negative = Comparison::above::<T>(0, true);
    let mut negatives = 0;
    compare(
        simd,
        sizes,
        [is_positive, is_negative],
        #[inline(always)]
        |[positive, negative]| {
            writer.push(positive);
            negatives |= negative;
        },
    )?;
    if negatives == 0 { Ok(()) } else { Err(Faulty) }
}
