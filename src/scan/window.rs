//! What one pass learns: every example's loss at each cut of a range.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};

use super::request::Request;
use super::segment::{Segment, builder_for};
use super::summary::Summary;
use crate::numbers::{Cut, CutRange};
use crate::pool::map_batches;
use crate::tally::{GroupTallies, Tally};

/// A step in a window takes about as long to handle as this many elements take to read.
pub(super) const STEP_COST: usize = 8;

#[derive(Debug, Clone, BorshSerialize, BorshDeserialize)]
pub struct Window {
    pub(super) range: CutRange,
    /// The bytes of the widest float type among the levels.
    pub(super) precision: usize,
    /// The losses of the examples that have no step inside.
    pub(super) settled: Tally,
    /// They are here instead, where each group has a range of its own.
    pub(super) settled_in_groups: GroupTallies,
    /// The other examples, in the order of the data. Copies of a window have these in common.
    pub(super) segments: Vec<Arc<Segment>>,
    /// It takes the place of the segments if they would take too much memory.
    pub(super) summary: Option<Summary>,
}

impl Window {
    pub(super) fn empty(range: CutRange) -> Self {
        Self {
            range,
            precision: 0,
            settled: Tally::default(),
            settled_in_groups: GroupTallies::default(),
            segments: Vec::new(),
            summary: None,
        }
    }

    /// Joins, in order, the windows that were gathered from different examples for one request.
    pub fn merge(windows: Vec<Self>, request: Request) -> Self {
        let mut merged = Self::empty(request.range);
        merged.settled = Tally::union(windows.iter().map(|window| &window.settled));
        let in_groups = windows.iter().map(|window| &window.settled_in_groups);
        merged.settled_in_groups = GroupTallies::union(in_groups);
        let mut summaries = Vec::new();
        for window in windows {
            merged.precision = merged.precision.max(window.precision);
            merged.segments.extend(window.segments);
            summaries.extend(window.summary);
        }
        // Once some examples' steps are gone, those of the others are of no use.
        if !summaries.is_empty() || merged.bytes() > request.max_bytes {
            let cost = merged.steps() * STEP_COST;
            let summarise = |segments: &[_]| Summary::of(segments, request.range);
            summaries.extend(map_batches(&merged.segments, cost, summarise));
            merged.segments.clear();
            merged.summary = Some(Summary::union(&summaries));
        }
        merged
    }

    pub fn range(&self) -> CutRange {
        self.range
    }

    pub fn open_examples(&self) -> usize {
        self.segments
            .iter()
            .map(|segment| segment.examples.len())
            .sum()
    }

    pub(super) fn steps(&self) -> usize {
        self.segments.iter().map(|segment| segment.cuts.len()).sum()
    }

    pub(super) fn bytes(&self) -> usize {
        self.segments.iter().map(|segment| segment.bytes()).sum()
    }

    /// The losses at `cut`. A window with a summary knows them only at its two ends.
    pub fn tally_at(&self, cut: Cut) -> Tally {
        let open = map_batches(&self.segments, self.bytes(), |segments| {
            let mut losses = builder_for(segments);
            for segment in segments {
                segment.count_losses(cut, &mut losses);
            }
            losses.finish()
        });
        let summarised = self
            .summary
            .as_ref()
            .map(|summary| match cut < self.range.hi {
                true => &summary.losses_at_lo,
                false => &summary.losses_at_hi,
            });
        Tally::union(open.iter().chain(summarised).chain([&self.settled]))
    }

    /// The window of the cuts from `lo` to `hi`, which are within this one's.
    pub(super) fn narrowed(&self, lo: Cut, hi: Cut) -> Self {
        let range = CutRange::new(lo, hi);
        let batches = map_batches(&self.segments, self.bytes(), |segments| {
            let (mut settled, mut open) = (builder_for(segments), Segment::default());
            for segment in segments {
                open.extend_narrowed(segment, range, &mut settled);
            }
            (settled.finish(), Arc::new(open))
        });
        let (newly_settled, segments): (Vec<_>, _) = batches.into_iter().unzip();
        Self {
            settled: Tally::union(newly_settled.iter().chain([&self.settled])),
            segments,
            ..Self::empty(range)
        }
    }

    /// The cuts of about `count` steps, evenly spread over the examples, in ascending order.
    pub fn sample_cuts(&self, count: usize) -> Vec<Cut> {
        let stride = (self.steps() / count.max(1)).max(1);
        let mut cuts: Vec<Cut> = self.cuts().step_by(stride).copied().collect();
        cuts.sort_unstable();
        cuts
    }

    /// The cuts of all the steps inside, in the order of the data.
    pub(super) fn cuts(&self) -> impl Iterator<Item = &Cut> {
        self.segments.iter().flat_map(|segment| &segment.cuts)
    }
}
