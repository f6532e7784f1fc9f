//! Guessing a range for each group from one sample, where there are too many examples to keep.

use super::estimate::Sample;
use super::pacer::Pacer;
use super::request::{Request, Scope};
use super::window::Window;
use crate::bounds::Test;
use crate::error::Result;
use crate::numbers::CutRange;

/// An open example takes about this much memory, with its group, its place and one step.
const BYTES_OF_AN_EXAMPLE: usize = 44;
/// Groups get this fraction of a window's memory, as their examples are copied once more.
const SHARE_OF_MEMORY: usize = 8;
/// The sample takes one example in this many.
const STRIDE: usize = 32;
/// With fewer sampled examples than this, a group's range would be hardly narrower than the axis.
const FEWEST_EXAMPLES: usize = 64;
/// Guessing takes tests for each group, which save time only if an average one has so many elements.
const LARGE_GROUP: usize = 1 << 14;
/// Where memory is short, they are worth their time if an average group has so many examples.
const HEAVY_GROUP: usize = 1 << 12;
/// With fewer examples than this in all, the search is short even if every one is kept.
const MANY_EXAMPLES: usize = 1 << 15;
/// A sample places a group's upper end only if its losses at the target add up to this much.
/// Less than that is too skewed for a standard error, and leaves few steps above λ̂ anyway.
const LEAST_TOTAL_LOSS: f64 = 30.0;
/// The margin is such that a normal error exceeds it in some group about once in this many times.
const ODDS_AGAINST_A_MISS: f64 = 500.0;
/// A pass that keeps this many times what its sample foretold shows that the sample was uneven.
const LARGEST_SURPRISE: usize = 2;

/// The ranges that probably hold the groups' λ̂.
pub struct GroupGuess {
    pub ranges: Vec<CutRange>,
    /// A pass over these ranges needs no more memory than this, if the sample is like the rest.
    pub max_bytes: usize,
}

/// Whether it is worth guessing a range for each group.
pub fn has_large_groups(scope: Scope, groups: usize) -> bool {
    let can_be_placed = scope.examples / (FEWEST_EXAMPLES * STRIDE) >= groups;
    let saves_time = scope.examples >= MANY_EXAMPLES && scope.elements / LARGE_GROUP >= groups;
    let saves_memory = lacks_memory(scope) && scope.examples / HEAVY_GROUP >= groups;
    can_be_placed && (saves_time || saves_memory)
}

/// Whether a pass should settle the examples that it can. Otherwise keeping all open is quicker.
pub fn settles_by_group(scope: Scope, groups: usize) -> bool {
    has_large_groups(scope, groups) || lacks_memory(scope)
}

/// Whether keeping every example open would take too much memory.
fn lacks_memory(scope: Scope) -> bool {
    scope.examples.saturating_mul(BYTES_OF_AN_EXAMPLE) > scope.max_bytes / SHARE_OF_MEMORY
}

impl GroupGuess {
    pub fn request(scope: Scope, from_every_batch: bool) -> Request {
        Request {
            row_stride: STRIDE,
            from_every_batch,
            every_example: true,
            ..Request::new(scope.axis)
        }
    }

    /// `window` is the sample that was gathered for [`Self::request`].
    pub fn from_sample(
        window: &Window,
        test: &Test,
        scope: Scope,
        groups: usize,
        pacer: &mut Pacer,
    ) -> Result<Self> {
        let sample = Sample {
            row_stride: STRIDE,
            element_stride: 1,
            margin: (2.0 * (ODDS_AGAINST_A_MISS * groups as f64).ln()).sqrt(),
        };
        let guess = |_, group: Window, _: &mut Pacer| {
            let range = likely_range(&group, sample, test)?;
            Ok((range, group.narrowed(range.lo, range.hi).bytes()))
        };
        let guesses = window.map_groups(&vec![window.range; groups], guess, pacer)?;
        let sampled_bytes: usize = guesses.iter().map(|(_, bytes)| bytes).sum();
        let foretold = sampled_bytes * STRIDE;
        Ok(Self {
            ranges: guesses.iter().map(|&(range, _)| range).collect(),
            max_bytes: (foretold * LARGEST_SURPRISE).max(scope.max_bytes / SHARE_OF_MEMORY),
        })
    }
}

fn likely_range(group: &Window, sample: Sample, test: &Test) -> Result<CutRange> {
    let examples = group.open_examples();
    if examples < FEWEST_EXAMPLES {
        return Ok(group.range);
    }
    let mut range = sample.likely_range(group, test)?;
    if examples as f64 * test.target.max_risk < LEAST_TOTAL_LOSS {
        range.hi = group.range.hi;
    }
    Ok(range)
}
