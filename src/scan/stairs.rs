//! Examples in a chosen order, each able to tell its loss at any cut.
//!
//! A sweep of a grid asks for the losses at many cuts, and a bet reads them one by one and may stop
//! early. So each example's steps are sorted once, and a loss is then a binary search.

use super::segment::Segment;
use super::window::{STEP_COST, Window};
use crate::error::{Error, Result};
use crate::numbers::Cut;
use crate::pool::map_each;
use crate::tally::ratio;

/// Examples are copied this many at a time at most, so that the copy is still in the cache when it
/// is sorted.
const MOST_EXAMPLES_AT_A_TIME: usize = 1 << 10;
/// Even a few examples are divided into this many segments, so that every thread gets some.
const FEWEST_SEGMENTS: usize = 64;

pub struct Stairs {
    segments: Vec<SortedSegment>,
}

/// Consecutive examples. Each has a breakpoint for the top of the window, and then those of its
/// steps, from the highest cut down.
struct SortedSegment {
    breakpoints: Vec<Breakpoint>,
    /// Where each example's breakpoints end.
    ends: Vec<usize>,
}

/// Just below `cut`, the example has this `loss`.
struct Breakpoint {
    cut: Cut,
    loss: f64,
}

struct Step {
    cut: Cut,
    size: u64,
}

impl Window {
    /// Arranges the examples of a window that kept them all.
    pub fn stairs(&self, order: &[i64]) -> Result<Stairs> {
        let places: Vec<_> = self.places().collect();
        if order
            .iter()
            .any(|&example| example as usize >= places.len())
        {
            return Err(Error::Invalid(
                "the order names a row that is not there".into(),
            ));
        }
        let at_a_time = (order.len() / FEWEST_SEGMENTS).clamp(1, MOST_EXAMPLES_AT_A_TIME);
        let chunks: Vec<_> = order.chunks(at_a_time).collect();
        let cost = (self.steps() + order.len()) * STEP_COST;
        let segments = map_each(&chunks, cost, |examples| {
            let places: Vec<_> = examples
                .iter()
                .map(|&example| places[example as usize])
                .collect();
            SortedSegment::of(self.examples_at(&places))
        });
        Ok(Stairs { segments })
    }
}

impl Stairs {
    pub fn count(&self) -> usize {
        self.segments.iter().map(|segment| segment.ends.len()).sum()
    }

    pub fn losses_at(&self, cut: Cut) -> impl Iterator<Item = f64> {
        self.segments
            .iter()
            .flat_map(move |segment| segment.losses_at(cut))
    }
}

impl SortedSegment {
    fn of(mut segment: Segment) -> Self {
        let mut ends = Vec::with_capacity(segment.examples.len());
        let mut breakpoints = Vec::with_capacity(segment.examples.len() + segment.cuts.len());
        let mut sorted_steps = Vec::new();
        for (index, example) in segment.examples.iter().enumerate() {
            let mut missed = example.missed;
            let mut miss = |cut: Cut, size: u64| {
                missed += size;
                let loss = ratio(missed, example.denominator);
                breakpoints.push(Breakpoint { cut, loss });
            };
            miss(Cut::MAX, 0);
            let steps = segment.steps_of(index);
            if segment.sizes.is_empty() {
                let cuts = &mut segment.cuts[steps];
                cuts.sort_unstable();
                for tied in cuts.chunk_by(Cut::eq).rev() {
                    miss(tied[0], tied.len() as u64);
                }
            } else {
                sorted_steps.clear();
                sorted_steps.extend(steps.map(|step| Step {
                    cut: segment.cuts[step],
                    size: segment.sizes[step],
                }));
                sorted_steps.sort_unstable_by_key(|step| step.cut);
                for step in sorted_steps.iter().rev() {
                    miss(step.cut, step.size);
                }
            }
            ends.push(breakpoints.len());
        }
        Self { breakpoints, ends }
    }

    fn losses_at(&self, cut: Cut) -> impl Iterator<Item = f64> {
        let mut start = 0;
        self.ends.iter().map(move |&end| {
            let breakpoints = &self.breakpoints[start..end];
            start = end;
            let missed_steps = breakpoints[1..].partition_point(|step| step.cut > cut);
            breakpoints[missed_steps].loss
        })
    }
}
