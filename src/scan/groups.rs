//! Working on each group's part of a window that was gathered for every example.

use std::sync::Arc;

use super::pacer::{LAP_WORK, Pacer};
use super::reorder::Place;
use super::window::{STEP_COST, Window};
use crate::error::{Error, Result};
use crate::numbers::CutRange;
use crate::pool::map_each;

/// The tests of one group take about as long as handling this many steps.
const WORK_OF_TESTS: usize = 1000;
/// A group is copied into segments of about this much work, so that threads can share a large one.
const SEGMENT_WORK: usize = 1 << 14;

/// The examples of one group.
#[derive(Default)]
pub(super) struct Members {
    group: u32,
    pub places: Vec<Place>,
    steps: usize,
}

impl Members {
    fn work(&self) -> usize {
        self.places.len() + self.steps + WORK_OF_TESTS
    }
}

impl Window {
    /// The result of `work` on the number and the window of each group, whose ranges these are.
    pub(super) fn map_groups<T: Send>(
        &self,
        ranges: &[CutRange],
        work: impl Fn(usize, Self, &mut Pacer) -> Result<T> + Sync,
        pacer: &mut Pacer,
    ) -> Result<Vec<T>> {
        let work_on = |members: &Members, pacer: &mut Pacer| {
            let group = members.group as usize;
            work(
                group,
                self.restricted_to(members, ranges[group], pacer)?,
                pacer,
            )
        };
        let members = self.members_by_group(ranges.len(), pacer)?;
        let mut results = Vec::with_capacity(ranges.len());
        for lap in laps(&members) {
            // A large group's own work is shared among the threads, and can be stopped on the way.
            if let [large] = lap {
                results.push(work_on(large, pacer)?);
                continue;
            }
            let lap_work: usize = lap.iter().map(Members::work).sum();
            let work_on_small = |small: &Members| work_on(small, &mut Pacer::unstoppable());
            for result in map_each(lap, lap_work * STEP_COST, work_on_small) {
                results.push(result?);
            }
            pacer.count(lap_work)?;
        }
        Ok(results)
    }

    pub(super) fn members_by_group(
        &self,
        groups: usize,
        pacer: &mut Pacer,
    ) -> Result<Vec<Members>> {
        let empty = |group| Members {
            group,
            ..Members::default()
        };
        let mut members: Vec<_> = (0..groups as u32).map(empty).collect();
        for (contents, segment) in self.segments.iter().zip(0..) {
            for (&group, example) in contents.groups.iter().zip(0..) {
                let Some(members) = members.get_mut(group as usize) else {
                    return Err(Error::Invalid(format!(
                        "there is no group {group} among {groups}"
                    )));
                };
                members.places.push(Place { segment, example });
                members.steps += contents.steps_of(example as usize).len();
            }
            pacer.count(contents.examples.len())?;
        }
        Ok(members)
    }

    /// The window of these examples alone.
    fn restricted_to(&self, group: &Members, range: CutRange, pacer: &mut Pacer) -> Result<Self> {
        let segment_count = group.work().div_ceil(SEGMENT_WORK);
        let segment_length = group.places.len().div_ceil(segment_count).max(1);
        let parts: Vec<_> = group.places.chunks(segment_length).collect();
        let mut window = Self {
            precision: self.precision,
            settled: self.settled_in_groups.of_group(group.group),
            ..Self::empty(range)
        };
        for parts in parts.chunks(LAP_WORK / SEGMENT_WORK) {
            let work = parts.len() * SEGMENT_WORK;
            let copy = |places: &&[Place]| Arc::new(self.examples_at(places));
            let segments = map_each(parts, work * STEP_COST, copy);
            window.segments.extend(segments);
            pacer.count(work)?;
        }
        Ok(window)
    }
}

/// Runs of consecutive groups that fit in a lap. A group that is longer than that is alone.
fn laps(groups: &[Members]) -> Vec<&[Members]> {
    let mut runs = Vec::new();
    let (mut start, mut work) = (0, 0);
    for (index, group) in groups.iter().enumerate() {
        if index > start && work + group.work() > LAP_WORK {
            runs.push(&groups[start..index]);
            (start, work) = (index, 0);
        }
        work += group.work();
    }
    runs.push(&groups[start..]);
    runs
}
