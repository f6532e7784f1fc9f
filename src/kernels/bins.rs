//! The staircase of the distance from a true value to the nearest bin in the set.

use super::Table;
use crate::pool::map_batches;

/// Where a value may be predicted to lie.
#[derive(Clone, Copy)]
pub struct Bins<'a> {
    /// In ascending order.
    pub centres: &'a [f64],
    /// No distance counts for more than this.
    pub cap: f64,
}

/// The staircases of all examples, end to end.
pub struct Staircases {
    pub levels: Vec<f64>,
    pub sizes: Vec<f64>,
    pub floors: Vec<f64>,
    /// Example `i` has the steps `offsets[i]..offsets[i + 1]`.
    pub offsets: Vec<i64>,
}

/// One example's mean distance: `floor`, plus the sizes of the steps whose levels exceed λ.
#[derive(Default)]
struct Staircase {
    levels: Vec<f64>,
    sizes: Vec<f64>,
    floor: f64,
}

/// A bin, as seen from the truth.
#[derive(Clone, Copy)]
struct Neighbour {
    level: f64,
    distance: f64,
}

/// `levels` has a row for each of `truths`, which come `per_example` at a time and are NaN where
/// unknown.
pub fn distance_steps(levels: Table, truths: &[f64], per_example: usize, bins: Bins) -> Staircases {
    let examples: Vec<_> = truths.chunks(per_example.max(1)).enumerate().collect();
    let batches = map_batches(&examples, levels.values.count(), |batch| {
        let mut row_levels = Vec::new();
        let staircase_of = |&(example, truths): &(usize, &[f64])| {
            let (mut staircase, mut known) = (Staircase::default(), 0);
            for (&truth, row) in truths.iter().zip(example * per_example..) {
                if !truth.is_nan() {
                    levels.widen(row..row + 1, &mut row_levels);
                    staircase.add_prediction(&row_levels, truth, bins);
                    known += 1;
                }
            }
            staircase.averaged_over(known)
        };
        batch.iter().map(staircase_of).collect::<Vec<_>>()
    });
    Staircases::join(batches.into_iter().flatten().collect())
}

impl Staircases {
    fn join(staircases: Vec<Staircase>) -> Self {
        let steps = staircases
            .iter()
            .map(|staircase| staircase.levels.len())
            .sum();
        let mut joined = Self {
            levels: Vec::with_capacity(steps),
            sizes: Vec::with_capacity(steps),
            floors: Vec::with_capacity(staircases.len()),
            offsets: vec![0],
        };
        for staircase in staircases {
            joined.levels.extend(staircase.levels);
            joined.sizes.extend(staircase.sizes);
            joined.floors.push(staircase.floor);
            joined.offsets.push(joined.levels.len() as i64);
        }
        joined
    }
}

impl Staircase {
    /// Walks outward from the truth. A bin matters only if it enters before all nearer ones, and it
    /// is then the nearest in the set until the last bin that mattered enters.
    fn add_prediction(&mut self, levels: &[f64], truth: f64, bins: Bins) {
        let mut walk = Walk::from(truth, bins);
        let mut nearer = walk.next(levels);
        self.floor += nearer.distance;
        while nearer.level != f64::NEG_INFINITY {
            let further = walk.next(levels);
            if further.level < nearer.level || further.distance >= bins.cap {
                self.levels.push(nearer.level);
                self.sizes.push(further.distance - nearer.distance);
                nearer = further;
            }
        }
    }

    fn averaged_over(mut self, predictions: usize) -> Self {
        let count = predictions.max(1) as f64;
        self.floor /= count;
        self.sizes.iter_mut().for_each(|size| *size /= count);
        self
    }
}

/// The bins in the order of their distance from the truth.
struct Walk<'a> {
    bins: Bins<'a>,
    truth: f64,
    /// The next bin on each side. Past either end it is out of range, and so counts as at the cap.
    left: usize,
    right: usize,
}

impl<'a> Walk<'a> {
    fn from(truth: f64, bins: Bins<'a>) -> Self {
        let truth = truth.clamp(bins.centres[0], bins.centres[bins.centres.len() - 1]);
        let right = bins.centres.partition_point(|&centre| centre < truth);
        let left = right.wrapping_sub(1);
        Self {
            bins,
            truth,
            left,
            right,
        }
    }

    #[inline(always)]
    fn next(&mut self, levels: &[f64]) -> Neighbour {
        let (to_left, to_right) = (self.distance(self.left), self.distance(self.right));
        let (bin, distance);
        if to_left < to_right {
            (bin, distance) = (self.left, to_left);
            self.left = self.left.wrapping_sub(1);
        } else {
            (bin, distance) = (self.right, to_right);
            self.right += 1;
        }
        // No set is further away than the cap, which is as if a bin there were in every set.
        let level = match distance < self.bins.cap {
            true => levels[bin],
            false => f64::NEG_INFINITY,
        };
        Neighbour { level, distance }
    }

    #[inline(always)]
    fn distance(&self, bin: usize) -> f64 {
        let Bins { centres, cap } = self.bins;
        centres
            .get(bin)
            .map_or(cap, |centre| (centre - self.truth).abs().min(cap))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bins_that_enter_before_nearer_ones_are_steps() {
        let levels = [0.1, 0.9, 0.5, 0.7, 0.0, 0.0, 0.0, 0.0];
        let table = Table {
            values: levels[..].into(),
            width: 4,
        };
        let bins = Bins {
            centres: &[0.0, 1.0, 2.0, 3.0],
            cap: 3.0,
        };
        let stairs = &distance_steps(table, &[2.25, f64::NAN], 2, bins);
        assert_eq!(
            (stairs.floors[0], &stairs.levels, &stairs.sizes),
            (0.25, &vec![0.5, 0.1], &vec![2.0, 0.75])
        );
    }
}
