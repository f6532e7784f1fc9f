//! The inner loop of a pass: check a chunk, keep its steps inside the window, and fold the rest.
//!
//! The elements are read once, into three sequences of bits. After that, a row's loss at the top of
//! the window is a count of bits, which takes the same time however long the row is.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};

use super::block::Block;
use super::request::Request;
use super::rows::Rows;
use super::segment::{OpenExample, Segment};
use super::sizes::{FULL_RANGE, GivenSizes, Sizes};
use super::window::Window;
use crate::error::Checked;
use crate::numbers::{Comparison, Cut, CutRange, Number, Values, cut_of};
use crate::simd::{Bits, InstructionSet, Mask, compare};
use crate::tally::{GroupTallies, GroupTalliesBuilder, TallyBuilder};
use crate::with_values;

/// A sample of a long row takes stretches of this many elements. It is a prime, so that the
/// stretches do not line up with an image's columns.
const STRETCH: usize = 251;

/// One thread's buffers, and the examples that it has read.
pub struct Reader<'a> {
    instructions: InstructionSet,
    request: Request,
    /// Each group's part of the request's range. Without groups, there are none.
    group_ranges: &'a [CutRange],
    /// The elements of the current chunk that are steps.
    is_step: Bits,
    /// The steps above the window, which are missed at all its cuts.
    is_above: Bits,
    /// The steps inside the window.
    is_inside: Bits,
    /// Scratch space for the positions of some steps.
    positions: Vec<usize>,
    settled: TallyBuilder,
    settled_in_groups: GroupTalliesBuilder,
    /// For each group, the settled rows of one element that have a loss of 0, and of 1.
    single_rows: Vec<[u64; 2]>,
    open: Segment,
}

/// How many of some elements are steps, and how many of those are above and inside the window.
#[derive(Clone, Copy, Default)]
struct Counts {
    steps: usize,
    above: usize,
    inside: usize,
}

impl<'a> Reader<'a> {
    pub fn new(
        instructions: InstructionSet,
        request: Request,
        group_ranges: &'a [CutRange],
        examples: usize,
    ) -> Self {
        let examples_in_groups = if group_ranges.is_empty() { 0 } else { examples };
        Self {
            instructions,
            request,
            group_ranges,
            is_step: Bits::default(),
            is_above: Bits::default(),
            is_inside: Bits::default(),
            positions: Vec::new(),
            settled: TallyBuilder::for_about(examples - examples_in_groups),
            settled_in_groups: GroupTalliesBuilder::for_about(examples_in_groups),
            single_rows: Vec::new(),
            open: Segment::default(),
        }
    }

    pub fn open_bytes(&self) -> usize {
        self.open.bytes()
    }

    /// The open examples that were read since the last call.
    pub fn take_segment(&mut self) -> Segment {
        let segment = match self.group_ranges {
            // A copy is exactly as large as it must be, and the buffers stay in the cache.
            [] => self.open.clone(),
            ranges => self
                .open
                .narrowed_by_group(ranges, &mut self.settled_in_groups),
        };
        self.open.clear();
        segment
    }

    /// A window of the settled examples alone.
    pub fn into_settled(self) -> Window {
        Window {
            settled: self.settled.finish(),
            settled_in_groups: GroupTallies::union([
                &self.settled_in_groups.finish(),
                &GroupTallies::of_zeros_and_ones(&self.single_rows),
            ]),
            ..Window::empty(self.request.range)
        }
    }

    pub fn read(&mut self, block: &Block, rows: Range<usize>) -> Checked {
        // A row that fills a chunk alone is long enough for a part of it to stand for it.
        let is_sampled = self.request.element_stride > 1 && rows.len() == 1;
        match block.sizes {
            Sizes::Equal { mask } if is_sampled => self.read_sample_of_row(block, mask, rows.start),
            _ => self.read_in_full(block, rows),
        }
    }

    fn read_sample_of_row(&mut self, block: &Block, mask: Option<Mask>, row: usize) -> Checked {
        let (elements, stride) = (block.rows.elements_of(row), self.request.element_stride);
        let bytes = mask.map(|mask| sample(&mask.bytes[elements.clone()], stride));
        let mask = mask
            .zip(bytes.as_deref())
            .map(|(mask, bytes)| Mask { bytes, ..mask });
        with_values!(block.values.slice(elements), values => {
            let values = sample(values, stride);
            let sampled = Block {
                values: Values::from(&values[..]),
                negate: block.negate,
                rows: Rows::Uniform { count: 1, width: values.len() },
                sizes: Sizes::Equal { mask },
                groups: None,
            };
            self.read_in_full(&sampled, 0..1)
        })
    }

    fn read_in_full(&mut self, block: &Block, rows: Range<usize>) -> Checked {
        let (instructions, elements) = (self.instructions, block.rows.elements(&rows));
        let is_step = &mut self.is_step;
        dispatch!(instructions, simd => block.mark_steps(simd, elements.clone(), is_step))?;
        with_values!(block.values.slice(elements), values => {
            dispatch!(instructions, simd => self.place_steps(simd, values, block.negate))?;
            // Folding has no vectors, but gains from the newer instructions that count bits.
            dispatch!(instructions, _ => match block.sizes {
                Sizes::Equal { .. } => {
                    self.fold_equal(block, rows, values);
                    Ok(())
                }
                Sizes::Given(sizes) => self.fold_given(block, sizes, rows, values),
            })
        })
    }

    /// Marks which steps are above the window, and which are inside it.
    #[inline(always)]
    fn place_steps<S: Simd, T: Number>(&mut self, simd: S, values: &[T], negate: bool) -> Checked {
        let CutRange { lo, hi } = self.request.range;
        let ends = [
            Comparison::above::<T>(lo, negate),
            Comparison::above::<T>(hi, negate),
        ];
        let mut is_above = self.is_above.writer(values.len());
        let mut is_inside = self.is_inside.writer(values.len());
        let mut word = 0;
        compare(
            simd,
            values,
            ends,
            #[inline(always)]
            |[above_lo, above_hi]| {
                let steps = self.is_step.word(word);
                is_above.push(steps & above_hi);
                is_inside.push(steps & above_lo & !above_hi);
                word += 1;
            },
        )
    }

    #[inline(always)]
    fn counts_before(&self, position: usize) -> Counts {
        Counts {
            steps: self.is_step.ones_before(position),
            above: self.is_above.ones_before(position),
            inside: self.is_inside.ones_before(position),
        }
    }

    /// Whether only one cut is inside the window. A row's steps there then merge into one, so that
    /// narrowing the window always saves memory in the end, however many levels are tied.
    #[inline(always)]
    fn merges_ties(&self) -> bool {
        self.request.range.lo + 1 == self.request.range.hi
    }

    #[inline(always)]
    fn fold_equal<T: Number>(&mut self, block: &Block, rows: Range<usize>, values: &[T]) {
        let has_group_ranges = !self.group_ranges.is_empty();
        if let Some(groups) = block.groups
            && has_group_ranges
            && block.rows.are_single_elements()
        {
            return self.fold_single_elements_in_groups(&groups[rows], values, block.negate);
        }
        let earlier_steps = self.open.cuts.len();
        if !self.merges_ties() {
            self.keep_cuts(values, block.negate);
        }
        if block.rows.are_single_elements() && !self.request.every_example {
            self.fold_single_elements(values.len(), earlier_steps);
        } else {
            self.fold_equal_rows(block, rows, earlier_steps);
        }
    }

    /// Keeps the cuts of all the chunk's steps that are inside the window.
    #[inline(always)]
    fn keep_cuts<T: Number>(&mut self, values: &[T], negate: bool) {
        self.is_inside.find_ones(&mut self.positions);
        let slots = self.open.add_unit_steps(self.positions.len());
        for (slot, &position) in slots.iter_mut().zip(&self.positions) {
            *slot = step_cut(values[position], negate);
        }
    }

    /// A settled row of one element has a loss of 0 or 1, so counting bits will do for them all.
    #[inline(always)]
    fn fold_single_elements(&mut self, rows: usize, earlier_steps: usize) {
        let Counts {
            steps,
            above,
            inside,
        } = self.counts_before(rows);
        self.settled.add(1.0, above as u64);
        self.settled.add(0.0, (steps - above - inside) as u64);
        let all_steps = earlier_steps + inside;
        if self.merges_ties() {
            self.open.cuts.resize(all_steps, self.request.range.hi);
            self.open.sizes.resize(all_steps, 1);
        }
        let open_example = |steps_end| OpenExample {
            missed: 0,
            denominator: 1,
            steps_end,
        };
        self.open
            .examples
            .extend((earlier_steps + 1..=all_steps).map(open_example));
    }

    /// Most such rows are outside their own group's range, and are settled without being copied.
    #[inline(always)]
    fn fold_single_elements_in_groups<T: Number>(
        &mut self,
        groups: &[u32],
        values: &[T],
        negate: bool,
    ) {
        self.is_step.find_ones(&mut self.positions);
        self.single_rows.resize(self.group_ranges.len(), [0; 2]);
        // Each row is written, and kept by moving on, as a branch would be mispredicted.
        let (rows, mut kept) = (&mut self.positions[..], 0);
        for index in 0..rows.len() {
            let row = rows[index];
            let (group, cut) = (groups[row] as usize, step_cut(values[row], negate));
            let CutRange { lo, hi } = self.group_ranges[group];
            let is_open = (lo < cut) & (cut <= hi);
            self.single_rows[group][usize::from(cut > hi)] += u64::from(!is_open);
            rows[kept] = row;
            kept += usize::from(is_open);
        }
        for &row in &rows[..kept] {
            self.open.add_unit_steps(1)[0] = step_cut(values[row], negate);
            self.open.groups.push(groups[row]);
            self.open.examples.push(OpenExample {
                missed: 0,
                denominator: 1,
                steps_end: self.open.cuts.len(),
            });
        }
    }

    #[inline(always)]
    fn fold_equal_rows(&mut self, block: &Block, rows: Range<usize>, mut steps_end: usize) {
        let (origin, merges_ties) = (block.rows.start(rows.start), self.merges_ties());
        // A row is open if it has a step inside, or any step where every example is asked for.
        // This mask makes that one branch, where two would be mispredicted on narrow rows.
        let any_step_opens = if self.request.every_example {
            usize::MAX
        } else {
            0
        };
        let mut before = Counts::default();
        for row in rows {
            let so_far = self.counts_before(block.rows.start(row + 1) - origin);
            let steps = so_far.steps - before.steps;
            let missed = (so_far.above - before.above) as u64;
            let inside = so_far.inside - before.inside;
            before = so_far;
            if inside | (steps & any_step_opens) == 0 {
                self.settled.add_ratio(missed, steps as u64, 1);
                continue;
            }
            if merges_ties {
                self.open.cuts.push(self.request.range.hi);
                self.open.sizes.push(inside as u64);
            }
            steps_end += if merges_ties { 1 } else { inside };
            self.open.examples.push(OpenExample {
                missed,
                denominator: steps as u64,
                steps_end,
            });
            self.open
                .groups
                .extend(block.groups.map(|groups| groups[row]));
        }
    }

    #[inline(always)]
    fn fold_given<T: Number>(
        &mut self,
        block: &Block,
        sizes: GivenSizes,
        rows: Range<usize>,
        values: &[T],
    ) -> Checked {
        let origin = block.rows.start(rows.start);
        self.open.spell_out_sizes();
        for row in rows {
            let (earlier_steps, mut size_above) = (self.open.cuts.len(), 0_u64);
            let floor = sizes.visit_steps(
                row,
                block.rows.elements_of(row),
                origin,
                &self.is_step,
                #[inline(always)]
                |position, size| {
                    // The sum wraps only in a row that is about to be refused.
                    let is_above = u64::from(self.is_above.get(position));
                    size_above = size_above.wrapping_add(size * is_above);
                    if self.is_inside.get(position) {
                        self.open
                            .cuts
                            .push(step_cut(values[position], block.negate));
                        self.open.sizes.push(size);
                    }
                },
            )?;
            let (missed, steps_end) = (floor + size_above, self.open.cuts.len());
            if steps_end > earlier_steps || self.request.every_example {
                self.open.examples.push(OpenExample {
                    missed,
                    denominator: FULL_RANGE,
                    steps_end,
                });
                self.open
                    .groups
                    .extend(block.groups.map(|groups| groups[row]));
            } else {
                self.settled.add_ratio(missed, FULL_RANGE, 1);
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn step_cut<T: Number>(value: T, negate: bool) -> Cut {
    let cut = cut_of(value.widen());
    if negate { -cut } else { cut }
}

fn sample<T: Copy>(elements: &[T], stride: usize) -> Vec<T> {
    let stretches: Vec<_> = elements.chunks(STRETCH).step_by(stride).collect();
    stretches.concat()
}
