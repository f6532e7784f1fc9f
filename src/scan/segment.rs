//! Consecutive open examples of a window, with their steps inside it.

use std::ops::Range;
use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use fearless_simd::{Simd, dispatch};

use crate::numbers::{Cut, CutRange};
use crate::simd::{Bits, InstructionSet, mark_inside};
use crate::tally::{GroupTalliesBuilder, TallyBuilder, ratio};

/// Most examples have no more steps than this. Copying so many and dropping the surplus is quicker
/// than a copy whose length cannot be predicted.
pub const COPIED_AT_ONCE: usize = 4;

#[derive(Debug, Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
pub struct OpenExample {
    /// The loss at the top of the window is `missed / denominator`. Each step that is missed at a
    /// lower cut adds its size to `missed`.
    pub missed: u64,
    pub denominator: u64,
    /// Where this example's steps end in the segment, and the next one's start.
    pub steps_end: usize,
}

#[derive(Debug, Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Segment {
    pub examples: Vec<OpenExample>,
    /// One for each step, in no order within an example.
    pub cuts: Vec<Cut>,
    /// One for each step, or none if every step has size 1.
    pub sizes: Vec<u64>,
    /// One for each example, where the blocks had groups and every example was asked for.
    pub groups: Vec<u32>,
}

/// A builder that suits the losses of these segments.
pub fn builder_for(segments: &[Arc<Segment>]) -> TallyBuilder {
    TallyBuilder::for_about(segments.iter().map(|segment| segment.examples.len()).sum())
}

impl Segment {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.examples[..]) + size_of_val(&self.cuts[..]) + size_of_val(&self.sizes[..])
    }

    pub fn clear(&mut self) {
        self.examples.clear();
        self.cuts.clear();
        self.sizes.clear();
        self.groups.clear();
    }

    pub fn steps_of(&self, example: usize) -> Range<usize> {
        let previous = example.checked_sub(1);
        let start = previous.map_or(0, |previous| self.examples[previous].steps_end);
        start..self.examples[example].steps_end
    }

    #[inline(always)]
    pub fn size_of_step(&self, step: usize) -> u64 {
        self.sizes.get(step).copied().unwrap_or(1)
    }

    /// Gives every step so far an entry in `sizes`, so that steps of other sizes can follow.
    #[inline(always)]
    pub fn spell_out_sizes(&mut self) {
        self.sizes.resize(self.cuts.len(), 1);
    }

    /// Appends `count` steps of size 1, and returns their cuts for the caller to write.
    #[inline(always)]
    pub fn add_unit_steps(&mut self, count: usize) -> &mut [Cut] {
        let start = self.cuts.len();
        self.cuts.resize(start + count, 0);
        if !self.sizes.is_empty() {
            self.spell_out_sizes();
        }
        &mut self.cuts[start..]
    }

    /// Adds each example's loss at `cut` to `losses`.
    pub fn count_losses(&self, cut: Cut, losses: &mut TallyBuilder) {
        dispatch!(InstructionSet::new(), simd => {
            let missed_sizes = MissedSizes::at(simd, self, cut);
            let mut before = 0;
            for example in &self.examples {
                let so_far = missed_sizes.before(example.steps_end);
                let missed = example.missed + so_far.wrapping_sub(before);
                losses.add_ratio(missed, example.denominator, 1);
                before = so_far;
            }
        });
    }

    /// Appends the examples of `wider` that stay open in `range`. The others go to `settled`.
    pub fn extend_narrowed(&mut self, wider: &Self, range: CutRange, settled: &mut TallyBuilder) {
        dispatch!(InstructionSet::new(), simd => {
            let mut is_inside = Bits::default();
            mark_inside(simd, &wider.cuts, range, &mut is_inside);
            let earlier_steps = self.cuts.len();
            let new_steps = self.extend_steps(wider, &is_inside);
            // Each example is written, and kept by moving on, as a branch would be mispredicted.
            // That takes one slot more than can be kept.
            let mut next = self.examples.len();
            let most_kept = new_steps.min(wider.examples.len());
            self.examples.resize(next + most_kept + 1, OpenExample::default());
            let missed_sizes = MissedSizes::at(simd, wider, range.hi);
            let (mut before, mut steps_start) = (0, earlier_steps);
            for example in &wider.examples {
                let so_far = missed_sizes.before(example.steps_end);
                let missed = example.missed + so_far.wrapping_sub(before);
                let steps_end = earlier_steps + is_inside.ones_before(example.steps_end);
                let is_open = steps_end > steps_start;
                self.examples[next] = OpenExample { missed, steps_end, ..*example };
                next += usize::from(is_open);
                settled.add_ratio(missed, example.denominator, u64::from(!is_open));
                (before, steps_start) = (so_far, steps_end);
            }
            self.examples.truncate(next);
        });
    }

    /// The examples that stay open in their own group's range. The others go to `settled`.
    pub fn narrowed_by_group(
        &self,
        ranges: &[CutRange],
        settled: &mut GroupTalliesBuilder,
    ) -> Self {
        let (mut open, mut steps_start) = (Self::default(), 0);
        for (example, &group) in self.examples.iter().zip(&self.groups) {
            let CutRange { lo, hi } = ranges[group as usize];
            let (mut missed, earlier_steps) = (example.missed, open.cuts.len());
            for step in steps_start..example.steps_end {
                let (cut, size) = (self.cuts[step], self.sizes.get(step).copied());
                missed += size.unwrap_or(1) * u64::from(cut > hi);
                if (lo < cut) & (cut <= hi) {
                    open.cuts.push(cut);
                    open.sizes.extend(size);
                }
            }
            steps_start = example.steps_end;
            let steps_end = open.cuts.len();
            if steps_end > earlier_steps {
                open.examples.push(OpenExample {
                    missed,
                    steps_end,
                    ..*example
                });
                open.groups.push(group);
            } else {
                settled.add(group, ratio(missed, example.denominator));
            }
        }
        // A copy is exactly as large as it must be.
        open.clone()
    }

    /// Appends the chosen steps of `other`, and returns their number.
    #[inline(always)]
    fn extend_steps(&mut self, other: &Self, is_chosen: &Bits) -> usize {
        if !other.sizes.is_empty() {
            self.spell_out_sizes();
            is_chosen.select(&other.sizes, &mut self.sizes);
        }
        let count = is_chosen.ones_before(other.cuts.len());
        self.cuts.reserve(count);
        is_chosen.select(&other.cuts, &mut self.cuts);
        if !self.sizes.is_empty() {
            self.spell_out_sizes();
        }
        count
    }

    /// Appends one example of another segment, without its group.
    #[inline(always)]
    pub fn push_example(&mut self, other: &Self, example: usize) {
        let steps = other.steps_of(example);
        if !(self.sizes.is_empty() && other.sizes.is_empty()) {
            self.spell_out_sizes();
            self.sizes
                .extend(steps.clone().map(|step| other.size_of_step(step)));
        }
        let end = self.cuts.len() + steps.len();
        match other.cuts[steps.start..].first_chunk::<COPIED_AT_ONCE>() {
            Some(cuts) if steps.len() <= COPIED_AT_ONCE => self.cuts.extend_from_slice(cuts),
            _ => self.cuts.extend_from_slice(&other.cuts[steps]),
        }
        self.cuts.truncate(end);
        self.examples.push(OpenExample {
            steps_end: self.cuts.len(),
            ..other.examples[example]
        });
    }
}

/// Running totals of the sizes of a segment's steps that are missed at one cut. With them, no loop
/// depends on an example's number of steps, which cannot be predicted.
enum MissedSizes {
    OfUnitSteps {
        is_missed: Bits,
    },
    /// The totals may wrap round, but the difference across one example is exact.
    OfAnySteps {
        totals: Vec<u64>,
    },
}

impl MissedSizes {
    #[inline(always)]
    fn at<S: Simd>(simd: S, segment: &Segment, cut: Cut) -> Self {
        if segment.sizes.is_empty() {
            let mut is_missed = Bits::default();
            mark_inside(
                simd,
                &segment.cuts,
                CutRange::new(cut, Cut::MAX),
                &mut is_missed,
            );
            return Self::OfUnitSteps { is_missed };
        }
        let mut totals = Vec::with_capacity(segment.cuts.len() + 1);
        let mut total = 0_u64;
        totals.push(total);
        totals.extend(
            segment
                .cuts
                .iter()
                .zip(&segment.sizes)
                .map(|(&step_cut, &size)| {
                    total = total.wrapping_add(size * u64::from(step_cut > cut));
                    total
                }),
        );
        Self::OfAnySteps { totals }
    }

    #[inline(always)]
    fn before(&self, step: usize) -> u64 {
        match self {
            Self::OfUnitSteps { is_missed } => is_missed.ones_before(step) as u64,
            Self::OfAnySteps { totals } => totals[step],
        }
    }
}
