//! Taking a window's examples in another order, or by group. It must have kept every example.

use std::sync::Arc;

use super::segment::Segment;
use super::window::Window;
use crate::error::{Error, Result};
use crate::simd::prefetch;

/// Past this many steps of one example, the processor's own prefetcher has caught on.
const PREFETCHED_STEPS: usize = 32;

/// Where an open example is in its window.
#[derive(Clone, Copy)]
pub struct Place {
    segment: u32,
    example: u32,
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

    pub(super) fn places_by_group(&self, groups: usize) -> Result<Vec<Vec<Place>>> {
        let mut places = vec![Vec::new(); groups];
        for (contents, segment) in self.segments.iter().zip(0..) {
            for (&group, example) in contents.groups.iter().zip(0..) {
                let Some(places) = places.get_mut(group as usize) else {
                    return Err(Error::Invalid(format!(
                        "there is no group {group} among {groups}"
                    )));
                };
                places.push(Place { segment, example });
            }
        }
        Ok(places)
    }

    /// The window of these examples alone.
    pub(super) fn restricted_to(&self, places: &[Place]) -> Self {
        Self {
            segments: vec![Arc::new(self.examples_at(places))],
            ..Self::empty(self.range)
        }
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
        copy.cuts.reserve_exact(steps);
        for (segment, example) in places.iter().map(look_up) {
            copy.push_example(segment, example);
        }
        copy
    }
}
