//! The paths of a loss that is the false share of its set.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::Point;
use crate::error::{Checked, Fault, Result};
use crate::numbers::{Comparison, CutRange, Number};
use crate::pool::CHUNK_ELEMENTS;
use crate::scan::Rows;
use crate::sets::first_nan;
use crate::simd::{Bits, InstructionSet, compare, read_nonzero};
use crate::tally::ratio;

/// Room is made for one element in so many at first, which usually saves moving the points.
const USUAL_RARITY: usize = 12;

/// Paths end to end. Example `i` has the points `offsets[i]..offsets[i + 1]`.
pub struct Paths {
    pub points: Vec<Point>,
    pub offsets: Vec<i64>,
}

/// Each row's path over the levels inside `range`. With `negate`, the values are minus the levels.
pub fn false_share_paths<T: Number>(
    values: &[T],
    negate: bool,
    is_false: &[u8],
    rows: Rows,
    range: CutRange,
) -> Result<Paths> {
    let instructions = InstructionSet::new();
    let is_above = [range.lo, range.hi].map(|cut| Comparison::above::<T>(cut, negate));
    let sign = if negate { -1.0 } else { 1.0 };
    let mut paths = Paths {
        points: Vec::with_capacity(rows.count() + values.len() / USUAL_RARITY),
        offsets: Vec::with_capacity(rows.count() + 1),
    };
    paths.offsets.push(0);
    let (mut marks, mut entering) = (Marks::default(), Vec::new());
    for chunk in rows.chunks(CHUNK_ELEMENTS) {
        let (elements, first) = (rows.elements(&chunk), rows.start(chunk.start));
        let (chunk_values, is_false) = (&values[elements.clone()], &is_false[elements]);
        let checked = dispatch!(instructions, simd => {
            marks.read(simd, chunk_values, is_false, is_above)?;
            for row in chunk {
                let elements = rows.start(row) - first..rows.start(row + 1) - first;
                entering.clear();
                marks.inside.for_each_one(elements.clone(), |element| {
                    // Adding zero turns −0 into 0.
                    let level = sign * chunk_values[element].widen() + 0.0;
                    entering.push((level, is_false[element] != 0));
                });
                paths.push(marks.set_at_start(elements), &mut entering);
            }
            Checked::Ok(())
        });
        let nan_fault = || first_nan(instructions, values).map(|at| Fault::Nan.at(at));
        checked.map_err(|faulty| faulty.located(nan_fault()))?;
    }
    Ok(paths)
}

/// A set's number of elements, and of false ones.
#[derive(Clone, Copy)]
struct Set {
    size: u64,
    falses: u64,
}

impl Set {
    #[inline(always)]
    fn at(self, level: f64) -> Point {
        let loss = ratio(self.falses, self.size.max(1));
        Point { level, loss }
    }
}

impl Paths {
    /// Adds the path of a set that the `entering` elements join: their levels, and which are false.
    #[inline(always)]
    fn push(&mut self, mut set: Set, entering: &mut [(f64, bool)]) {
        self.points.push(set.at(f64::NEG_INFINITY));
        entering.sort_unstable_by(|first, second| first.0.total_cmp(&second.0));
        for (index, &(level, is_false)) in entering.iter().enumerate() {
            set.size += 1;
            set.falses += u64::from(is_false);
            // Tied elements enter together.
            if entering.get(index + 1).is_none_or(|next| next.0 != level) {
                self.points.push(set.at(level));
            }
        }
        self.offsets.push(self.points.len() as i64);
    }
}

/// A bit for each element of a chunk.
#[derive(Default)]
struct Marks {
    is_false: Bits,
    /// It entered the set before the range.
    entered: Bits,
    entered_and_false: Bits,
    /// It enters inside the range.
    inside: Bits,
}

impl Marks {
    #[inline(always)]
    fn read<S: Simd, T: Number>(
        &mut self,
        simd: S,
        values: &[T],
        is_false: &[u8],
        is_above: [Comparison; 2],
    ) -> Checked {
        let mut falses = self.is_false.writer(values.len());
        read_nonzero(
            simd,
            is_false,
            #[inline(always)]
            |bits| falses.push(bits),
        );
        let mut entered = self.entered.writer(values.len());
        let mut entered_and_false = self.entered_and_false.writer(values.len());
        let mut inside = self.inside.writer(values.len());
        let mut word = 0;
        compare(
            simd,
            values,
            is_above,
            #[inline(always)]
            |[above_start, above_end]| {
                entered.push(!above_start);
                entered_and_false.push(!above_start & self.is_false.word(word));
                inside.push(above_start & !above_end);
                word += 1;
            },
        )
    }

    #[inline(always)]
    fn set_at_start(&self, elements: Range<usize>) -> Set {
        let count = |bits: &Bits| bits.ones_before(elements.end) - bits.ones_before(elements.start);
        Set {
            size: count(&self.entered) as u64,
            falses: count(&self.entered_and_false) as u64,
        }
    }
}
