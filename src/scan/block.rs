//! The scan's input: the arrays that hold some examples' steps.

use std::ops::Range;

use fearless_simd::Simd;

use super::rows::Rows;
use super::sizes::Sizes;
use crate::error::{Checked, Error, Result};
use crate::numbers::Values;
use crate::simd::{Bits, Mask, read_mask};

#[derive(Debug, Clone, Copy)]
pub struct Block<'a> {
    /// One for each element.
    pub values: Values<'a>,
    /// Whether an element's cut is that of minus its value. This reads scores as levels, or
    /// mirrors a loss that rises, without a copy.
    pub negate: bool,
    pub rows: Rows<'a>,
    pub sizes: Sizes<'a>,
    /// One for each row, where each group has its own λ̂.
    pub groups: Option<&'a [u32]>,
}

impl Block<'_> {
    /// Checks that the arrays fit each other, which all indexing relies on.
    pub fn check_shape(&self) -> Result<()> {
        let (elements, rows) = (self.values.count(), self.rows.count());
        let sizes_fit = match self.sizes {
            Sizes::Equal { mask } => mask.is_none_or(|mask| mask.bytes.len() == elements),
            Sizes::Given(sizes) => {
                sizes.values.count() == elements
                    && sizes.floors.is_none_or(|floors| floors.len() == rows)
            }
        };
        let groups_fit = self.groups.is_none_or(|groups| groups.len() == rows);
        if self.rows.cover(elements) && sizes_fit && groups_fit {
            return Ok(());
        }
        Err(Error::Invalid(
            "the steps' levels, sizes and offsets do not fit each other".into(),
        ))
    }

    /// Sets `is_step` to mark which of these elements are steps.
    #[inline(always)]
    pub(super) fn mark_steps<S: Simd>(
        &self,
        simd: S,
        elements: Range<usize>,
        is_step: &mut Bits,
    ) -> Checked {
        match self.sizes {
            Sizes::Equal { mask: None } => {
                is_step.set_all(elements.len());
                Ok(())
            }
            Sizes::Equal { mask: Some(mask) } => {
                let mut writer = is_step.writer(elements.len());
                let bytes = &mask.bytes[elements];
                read_mask(
                    simd,
                    Mask { bytes, ..mask },
                    #[inline(always)]
                    |bits| writer.push(bits),
                )
            }
            Sizes::Given(sizes) => sizes.mark_steps(simd, elements, is_step),
        }
    }
}
