//! Taking a window's examples in another order. It must have kept every example.

use super::segment::{COPIED_AT_ONCE, Segment};
use super::window::Window;
use crate::simd::prefetch;

/// Past this many steps of one example, the processor's own prefetcher has caught on.
const PREFETCHED_STEPS: usize = 32;

/// Where an open example is in its window.
#[derive(Clone, Copy)]
pub struct Place {
    pub segment: u32,
    pub example: u32,
}

impl Window {
    /// The place of each open example, in the order of the data.
    pub(super) fn places(&self) -> impl Iterator<Item = Place> {
        self.segments
            .iter()
            .zip(0..)
            .flat_map(|(contents, segment)| {
                (0..contents.examples.len() as u32).map(move |example| Place { segment, example })
            })
    }

    /// A copy of these examples, in this order.
    pub(super) fn examples_at(&self, places: &[Place]) -> Segment {
        let look_up = |place: &Place| {
            (
                &self.segments[place.segment as usize],
                place.example as usize,
            )
        };
        // The examples are scattered, so all their memory is asked for before any is waited for.
        // An example's steps start where the previous one's end, so that entry is needed too.
        // Each request is for one entry more, as entries straddle cache lines.
        for (segment, example) in places.iter().map(look_up) {
            let previous = segment
                .examples
                .as_ptr()
                .wrapping_add(example)
                .wrapping_sub(1);
            prefetch(previous, 2 + 1);
        }
        let mut steps = 0;
        for (segment, example) in places.iter().map(look_up) {
            let cuts = &segment.cuts[segment.steps_of(example)];
            prefetch(cuts.as_ptr(), cuts.len().min(PREFETCHED_STEPS) + 1);
            steps += cuts.len();
        }
        let mut copy = Segment::default();
        copy.examples.reserve_exact(places.len());
        copy.cuts.reserve_exact(steps + COPIED_AT_ONCE);
        for (segment, example) in places.iter().map(look_up) {
            copy.push_example(segment, example);
        }
        copy
    }
}
