//! What an element's surroundings say about it: the features of a family that learns.
//!
//! Each feature is made for many elements at a time, as a *plane*, and handed to a visitor. One
//! visitor adds the planes up with weights, and another picks elements out of them for a fit, so
//! fitting and serving see the very same numbers. An example's features depend on nothing outside
//! it, and no sum depends on the instruction set. Saved certificates hold weights for these
//! features, so their definitions must never change.

mod images;
mod math;
mod rows;
#[cfg(test)]
mod tests;

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use crate::numbers::{Number, Values};
use crate::scan::Rows;
use crate::simd::InstructionSet;
use crate::with_values;
pub use images::FEATURES as IMAGE_FEATURES;
pub use rows::FEATURES as ROW_FEATURES;

/// Rows are taken about so many elements at a time, so that their planes stay in the first cache.
const ROW_ELEMENTS_AT_A_TIME: usize = 1 << 10;
/// Log-odds are clipped to this size, which brings ±∞ into range and keeps `exp` finite.
const LARGEST_LOG_ODDS: f32 = 60.0;
/// Probabilities in `f32` come no nearer to 1 than this, so it is the least margin there.
const NEAREST_TO_ONE: f32 = 6e-8;

/// How one kind of score becomes log-odds. It is first mapped to `(score − centre) × gain`.
#[derive(Debug, Clone, Copy)]
pub struct Link {
    pub centre: f64,
    pub gain: f64,
    /// If the mapped score is a probability, the margin that keeps 0 and 1 finite. Without one, it
    /// is log-odds already.
    pub margin: Option<f32>,
}

/// One score for each element.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    pub values: Values<'a>,
    pub link: Link,
}

/// How the elements make up examples.
#[derive(Clone, Copy)]
pub enum Layout<'a> {
    /// The elements of a row compete with each other, and their order means nothing.
    Rows(Rows<'a>),
    /// Images or volumes with these sides, end to end.
    Images(&'a [usize]),
}

impl Layout<'_> {
    pub fn features_of_a_column(self) -> usize {
        match self {
            Self::Rows(_) => ROW_FEATURES,
            Self::Images(_) => IMAGE_FEATURES,
        }
    }
}

/// One column's scores for some whole examples, on the two scales that the features start from.
#[derive(Default)]
struct Base {
    log_odds: Vec<f32>,
    chances: Vec<f32>,
    /// 0 where the first column is −∞, and otherwise 1. Such elements are in the data only because
    /// they are true, so they must change no other element's features.
    present: Vec<f32>,
}

impl Base {
    #[inline(always)]
    fn read_presence(&mut self, first_column: Values) {
        self.present.resize(first_column.count(), 0.0);
        with_values!(first_column, values => {
            for (present, value) in self.present.iter_mut().zip(values) {
                *present = f32::from(value.widen() > f64::NEG_INFINITY);
            }
        });
    }

    #[inline(always)]
    fn read(&mut self, values: Values, link: Link) {
        self.log_odds.resize(values.count(), 0.0);
        self.chances.resize(values.count(), 0.0);
        with_values!(values, values => {
            for (mapped, value) in self.log_odds.iter_mut().zip(values) {
                *mapped = ((value.widen() - link.centre) * link.gain) as f32;
            }
        });
        let pairs = self.log_odds.iter_mut().zip(&mut self.chances);
        if let Some(margin) = link.margin {
            let upper_margin = margin.max(NEAREST_TO_ONE);
            for (mapped, chance) in pairs {
                *chance = math::within(*mapped, 0.0, 1.0);
                *mapped = math::ln((*chance + margin) / (1.0 - *chance + upper_margin));
            }
        } else {
            for (mapped, chance) in pairs {
                *mapped = math::within(*mapped, -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS);
                *chance = 1.0 / (1.0 + math::exp(-*mapped));
            }
        }
    }
}

/// Calls `visit` with each feature's number, some elements, and its plane for those.
#[inline(always)]
fn visit_planes<S: Simd>(
    simd: S,
    columns: &[Column],
    layout: Layout,
    is_wanted: impl Fn(&Range<usize>) -> bool,
    mut visit: impl FnMut(usize, Range<usize>, &[f32]),
) {
    let mut base = Base::default();
    let (mut of_rows, mut of_images) = (rows::Scratch::default(), images::Scratch::default());
    let examples = match layout {
        Layout::Rows(rows) => rows,
        Layout::Images(sides) => {
            let width = sides.iter().product();
            let count = columns[0].values.count() / width;
            Rows::Uniform { count, width }
        }
    };
    let at_a_time = match layout {
        Layout::Rows(_) => ROW_ELEMENTS_AT_A_TIME,
        Layout::Images(_) => 1,
    };
    for chunk in examples.chunks(at_a_time) {
        let elements = examples.elements(&chunk);
        if elements.is_empty() || !is_wanted(&elements) {
            continue;
        }
        base.read_presence(columns[0].values.slice(elements.clone()));
        for (index, column) in columns.iter().enumerate() {
            base.read(column.values.slice(elements.clone()), column.link);
            let mut feature = index * layout.features_of_a_column();
            let mut emit = {
                #[inline(always)]
                |plane: &[f32]| {
                    visit(feature, elements.clone(), plane);
                    feature += 1;
                }
            };
            emit(&base.log_odds);
            emit(&base.chances);
            match layout {
                Layout::Rows(rows) => {
                    let lengths = chunk.clone().map(|row| rows.elements_of(row).len());
                    of_rows.emit_planes(simd, &base, lengths, emit);
                }
                Layout::Images(sides) => {
                    of_images.emit_planes(&base, sides, emit);
                }
            }
        }
    }
}

/// Writes each element's weighted sum of features, or −∞ where its first score is.
pub fn weighted_sums(
    instructions: InstructionSet,
    columns: &[Column],
    layout: Layout,
    weights: &[f32],
    sums: &mut [f32],
) {
    dispatch!(instructions, simd => visit_planes(
        simd,
        columns,
        layout,
        |_| true,
        #[inline(always)]
        |feature, elements, plane| {
            let (sums, weight) = (&mut sums[elements.clone()], weights[feature]);
            if feature == 0 {
                with_values!(columns[0].values.slice(elements), values => {
                    for (sum, value) in sums.iter_mut().zip(values) {
                        let is_present = value.widen() > f64::NEG_INFINITY;
                        *sum = if is_present { 0.0 } else { f32::NEG_INFINITY };
                    }
                });
            }
            for (sum, value) in sums.iter_mut().zip(plane) {
                *sum += weight * value;
            }
        },
    ));
}

/// Writes the features of the elements at these ascending `positions`, one feature after another.
pub fn features_at(
    instructions: InstructionSet,
    columns: &[Column],
    layout: Layout,
    positions: &[i64],
    table: &mut [f32],
) {
    let among = |elements: &Range<usize>| {
        let before = |limit: usize| positions.partition_point(|&at| (at as usize) < limit);
        before(elements.start)..before(elements.end)
    };
    let mut picked = 0..0;
    dispatch!(instructions, simd => visit_planes(
        simd,
        columns,
        layout,
        |elements| !among(elements).is_empty(),
        #[inline(always)]
        |feature, elements, plane| {
            if feature == 0 {
                picked = among(&elements);
            }
            for index in picked.clone() {
                let within = positions[index] as usize - elements.start;
                table[feature * positions.len() + index] = plane[within];
            }
        },
    ));
}
