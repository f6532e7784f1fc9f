//! The end of a bisection, once so few steps are left that sorting them is the quickest way.
//!
//! In their order, each step changes one example's loss. So one tally can be moved up and down
//! among them, where a round of [`Window::bisect`] would make a window and a tally afresh.

use std::cmp::Reverse;

use super::bisect::{Bisected, LossesAt};
use super::window::Window;
use crate::error::Result;
use crate::numbers::{Cut, CutRange};
use crate::tally::{Tally, ratio};

/// Up to this many steps, sorting them takes less time than the rounds that it saves.
pub const FEW_STEPS: usize = 256;

struct Step {
    cut: Cut,
    size: u64,
    example: usize,
}

/// Going down past `cut` takes one example's loss from `above` to `below`.
struct Change {
    cut: Cut,
    above: f64,
    below: f64,
}

/// The losses of a window's examples, at a cut that can be moved.
struct MovingTally<'a> {
    /// From the highest cut down.
    changes: Vec<Change>,
    changes_made: usize,
    /// The losses of the open examples, and of the others.
    open: Tally,
    settled: &'a Tally,
}

impl Window {
    /// Like [`Self::bisect`], down to the last step.
    pub(super) fn bisect_few_steps(
        &self,
        mut holds: impl FnMut(&Tally) -> Result<bool>,
    ) -> Result<Bisected> {
        let mut tally = MovingTally::at_top_of(self);
        let mut cuts: Vec<Cut> = tally.changes.iter().map(|change| change.cut).collect();
        cuts.dedup();
        let (mut undecided, mut lowest, mut range) = (&cuts[..], None, self.range);
        while let Some(&cut) = undecided.get(undecided.len() / 2) {
            let losses = tally.at(cut);
            if holds(&losses)? {
                lowest = Some(LossesAt { cut, losses });
                undecided = &undecided[undecided.len() / 2 + 1..];
                range = CutRange::new(range.lo, cut - 1);
            } else {
                undecided = &undecided[..undecided.len() / 2];
                range = CutRange::new(cut, range.hi);
            }
        }
        let rest = Self {
            settled: tally.at(range.hi),
            ..Self::empty(range)
        };
        Ok(Bisected { lowest, rest })
    }
}

impl<'a> MovingTally<'a> {
    fn at_top_of(window: &'a Window) -> Self {
        let mut examples = Vec::with_capacity(window.open_examples());
        let mut steps = Vec::with_capacity(window.steps());
        for segment in &window.segments {
            for (index, &example) in segment.examples.iter().enumerate() {
                steps.extend(segment.steps_of(index).map(|step| Step {
                    cut: segment.cuts[step],
                    size: segment.size_of_step(step),
                    example: examples.len(),
                }));
                examples.push(example);
            }
        }
        let losses = examples
            .iter()
            .map(|example| ratio(example.missed, example.denominator));
        let open = losses.collect();
        steps.sort_unstable_by_key(|step| Reverse(step.cut));
        let change = |step: &Step| {
            let example = &mut examples[step.example];
            let above = ratio(example.missed, example.denominator);
            example.missed += step.size;
            Change {
                cut: step.cut,
                above,
                below: ratio(example.missed, example.denominator),
            }
        };
        Self {
            changes: steps.iter().map(change).collect(),
            changes_made: 0,
            open,
            settled: &window.settled,
        }
    }

    fn at(&mut self, cut: Cut) -> Tally {
        let missed_steps = self.changes.partition_point(|change| change.cut > cut);
        while self.changes_made < missed_steps {
            let change = &self.changes[self.changes_made];
            self.open.replace(change.above, change.below);
            self.changes_made += 1;
        }
        while self.changes_made > missed_steps {
            self.changes_made -= 1;
            let change = &self.changes[self.changes_made];
            self.open.replace(change.below, change.above);
        }
        self.settled.merged(&self.open)
    }
}
