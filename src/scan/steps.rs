//! The scan's input: a staircase of loss for each example.
//!
//! A step is *missed* at a cut if its key exceeds the cut, and an example's loss is its floor
//! plus its missed steps. A loss that rises with λ is mirrored into this form by `flip`.

use std::ops::Range;

use fearless_simd::Simd;

use super::bits::Bits;
use super::kernel::{beyond, compare, read_mask};
use super::number::{Number, Values};
use crate::error::{Checked, Error, Faulty, Result};
use crate::with_values;

/// The top of a loss's range in fixed point, where sums do not depend on their order.
pub const WHOLE: u64 = 1 << 62;

/// Sizes may add up to this much, as weights rounded to float32 do; the excess is dropped.
const WHOLE_AND_ROUNDING: u64 = WHOLE + (WHOLE >> 20);

#[derive(Debug, Clone, Copy)]
pub enum Rows<'a> {
    Uniform {
        count: usize,
        width: usize,
    },
    /// Row `i` is `offsets[i]..offsets[i + 1]`.
    Ragged(&'a [i64]),
}

impl Rows<'_> {
    pub fn count(self) -> usize {
        match self {
            Self::Uniform { count, .. } => count,
            Self::Ragged(offsets) => offsets.len().saturating_sub(1),
        }
    }

    #[inline(always)]
    pub fn start(self, row: usize) -> usize {
        match self {
            Self::Uniform { width, .. } => row * width,
            Self::Ragged(offsets) => offsets[row] as usize,
        }
    }

    pub fn elements(self, rows: &Range<usize>) -> Range<usize> {
        self.start(rows.start)..self.start(rows.end)
    }

    /// Splits the rows into runs of about `size` elements, and at least one row.
    pub fn runs(self, size: usize) -> impl Iterator<Item = Range<usize>> {
        /// Where long rows come together, a run ends early at this many times its size, so that
        /// threads still share the work evenly and the memory limit is checked in time.
        const LONGEST: usize = 4;
        let count = self.count();
        let length = (size * count / self.start(count).max(count).max(1)).max(1);
        let mut next = 0;
        std::iter::from_fn(move || {
            let mut run = next..count.min(next + length);
            if let Self::Ragged(offsets) = self
                && self.elements(&run).len() > LONGEST * size
            {
                let limit = (self.start(run.start) + LONGEST * size) as i64;
                let ends = &offsets[run.start + 1..=run.end];
                run.end = run.start + ends.partition_point(|&end| end <= limit).max(1);
            }
            next = run.end;
            (!run.is_empty()).then_some(run)
        })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Mask<'a> {
    pub bytes: &'a [u8],
    /// The one byte that may stand for true. With `None`, all but zero do.
    pub true_byte: Option<u8>,
    /// Whether the true elements are the steps, or the false ones.
    pub counts_true: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Sizes<'a> {
    /// An example's steps share its range equally. One without steps is left out.
    Equal(Option<Mask<'a>>),
    Given {
        sizes: Values<'a>,
        floors: Option<&'a [f64]>,
        upper: f64,
    },
}

#[derive(Debug, Clone, Copy)]
pub struct Steps<'a> {
    pub values: Values<'a>,
    /// Whether a step's key is that of its value's negative.
    pub flip: bool,
    pub rows: Rows<'a>,
    pub sizes: Sizes<'a>,
    /// Each row's group, for [`super::Window::split`].
    pub groups: Option<&'a [u32]>,
}

impl Steps<'_> {
    /// Checks that the arrays fit each other, which all indexing relies on.
    pub fn check_shape(&self) -> Result<()> {
        let (elements, rows) = (self.values.count(), self.rows.count());
        let rows_fit = match self.rows {
            Rows::Uniform { count, width } => count.checked_mul(width) == Some(elements),
            Rows::Ragged(offsets) => {
                offsets.first() == Some(&0)
                    && offsets.is_sorted()
                    && offsets[rows] as usize == elements
            }
        };
        let sizes_fit = match self.sizes {
            Sizes::Equal(mask) => mask.is_none_or(|mask| mask.bytes.len() == elements),
            Sizes::Given { sizes, floors, .. } => {
                sizes.count() == elements && floors.is_none_or(|floors| floors.len() == rows)
            }
        };
        if rows_fit && sizes_fit && self.groups.is_none_or(|groups| groups.len() == rows) {
            return Ok(());
        }
        Err(Error::Invalid(
            "the steps' levels, sizes and offsets do not fit each other".into(),
        ))
    }

    /// Marks which of these elements are steps.
    #[inline(always)]
    pub(super) fn mark<S: Simd>(&self, simd: S, range: Range<usize>, marks: &mut Bits) -> Checked {
        let length = range.len();
        let mut writer = marks.writer(length);
        match self.sizes {
            Sizes::Equal(None) => {
                for first in (0..length).step_by(64) {
                    writer.push(u64::MAX >> (first + 64).saturating_sub(length));
                }
                Ok(())
            }
            Sizes::Equal(Some(mask)) => {
                let mask = Mask {
                    bytes: &mask.bytes[range],
                    ..mask
                };
                read_mask(
                    simd,
                    mask,
                    #[inline(always)]
                    |bits| writer.push(bits),
                )
            }
            Sizes::Given { sizes, .. } => {
                with_values!(sizes.slice(range), sizes => mark_positive(simd, sizes, writer))
            }
        }
    }

    /// The check of [`Self::weigh`], for a row whose sizes are known not to be negative.
    pub(super) fn total_is_in_range(&self, row: usize) -> bool {
        let Sizes::Given {
            sizes,
            floors,
            upper,
        } = self.sizes
        else {
            return true;
        };
        let floor = floors.map_or(0.0, |floors| floors[row]);
        let mut total = fixed(floor, upper);
        with_values!(sizes.slice(self.rows.elements(&(row..row + 1))), sizes => {
            for &size in sizes {
                total = total.saturating_add(fixed(Number::to_f64(size), upper));
            }
        });
        is_in_range(floor, total)
    }

    /// Adds up a row's given sizes in fixed point, after its floor, and checks the total.
    /// `visit` sees each step's position in `marks`, which starts at element `origin`, and its
    /// size. Returns the floor.
    #[inline(always)]
    pub(super) fn weigh(
        &self,
        row: usize,
        origin: usize,
        marks: &Bits,
        mut visit: impl FnMut(usize, u64),
    ) -> Checked<u64> {
        let Sizes::Given {
            sizes,
            floors,
            upper,
        } = self.sizes
        else {
            return Ok(0);
        };
        let floor = floors.map_or(0.0, |floors| floors[row]);
        let mut total = fixed(floor, upper);
        let positions = self.rows.start(row) - origin..self.rows.start(row + 1) - origin;
        with_values!(sizes, sizes => marks.for_each_one(positions, #[inline(always)] |position| {
            let size = fixed(Number::to_f64(sizes[origin + position]), upper);
            total = total.saturating_add(size);
            visit(position, size);
        }));
        if is_in_range(floor, total) {
            Ok(fixed(floor, upper))
        } else {
            Err(Faulty)
        }
    }
}

#[inline(always)]
fn is_in_range(floor: f64, total: u64) -> bool {
    floor >= 0.0 && total <= WHOLE_AND_ROUNDING
}

/// Rounded up, so that no loss is counted short.
#[inline(always)]
fn fixed(size: f64, upper: f64) -> u64 {
    (size / upper * WHOLE as f64).ceil() as i64 as u64
}

#[inline(always)]
fn mark_positive<S: Simd, T: Number>(
    simd: S,
    sizes: &[T],
    mut writer: super::bits::Writer,
) -> Checked {
    let mut negatives = 0;
    let signs = [beyond::<T>(0, false), beyond::<T>(0, true)];
    compare(
        simd,
        sizes,
        signs,
        #[inline(always)]
        |[positive, negative]| {
            writer.push(positive);
            negatives |= negative;
        },
    )?;
    if negatives == 0 { Ok(()) } else { Err(Faulty) }
}
