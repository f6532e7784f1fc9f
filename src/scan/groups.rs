//! Finding each group's λ̂ in a window that reaches the safe end and kept every example.

use std::sync::Arc;

use super::locate::Outcome;
use super::pacer::{LAP_WORK, Pacer};
use super::reorder::Place;
use super::window::{STEP_COST, Window};
use crate::bounds::Test;
use crate::error::{Error, Result};
use crate::pool::map_each;

/// The tests of one group take about as long as handling this many steps.
const WORK_OF_TESTS: usize = 1000;
/// A group is copied into segments of about this much work, so that threads can share a large one.
const SEGMENT_WORK: usize = 1 << 14;

/// The examples of one group.
#[derive(Clone, Default)]
pub(super) struct Members {
    pub places: Vec<Place>,
    steps: usize,
}

impl Members {
    fn work(&self) -> usize {
        self.places.len() + self.steps + WORK_OF_TESTS
    }
}

impl Window {
    pub(super) fn locate_in_groups(
        &self,
        test: &Test,
        groups: usize,
        pacer: &mut Pacer,
    ) -> Result<Vec<Outcome>> {
        let locate = |group: &Members, pacer: &mut Pacer| {
            self.restricted_to(group, pacer)?.locate(test, true, pacer)
        };
        let members = self.members_by_group(groups, pacer)?;
        let mut outcomes = Vec::with_capacity(groups);
        for lap in laps(&members) {
            // A large group's own work is shared among the threads, and can be stopped on the way.
            if let [large] = lap {
                outcomes.push(locate(large, pacer)?);
                continue;
            }
            let work: usize = lap.iter().map(Members::work).sum();
            let locate_small = |small: &Members| locate(small, &mut Pacer::unstoppable());
            for outcome in map_each(lap, work * STEP_COST, locate_small) {
                outcomes.push(outcome?);
            }
            pacer.count(work)?;
        }
        Ok(outcomes)
    }

    pub(super) fn members_by_group(
        &self,
        groups: usize,
        pacer: &mut Pacer,
    ) -> Result<Vec<Members>> {
        let mut members = vec![Members::default(); groups];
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
    fn restricted_to(&self, group: &Members, pacer: &mut Pacer) -> Result<Self> {
        let segment_count = group.work().div_ceil(SEGMENT_WORK);
        let segment_length = group.places.len().div_ceil(segment_count).max(1);
        let parts: Vec<_> = group.places.chunks(segment_length).collect();
        let mut window = Self::empty(self.range);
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
