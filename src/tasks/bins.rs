//! The staircase of the distance from a true value to the nearest bin in the set.

use super::Table;
use crate::pool::share;

/// One example's mean distance: `floor`, plus the sizes of the steps whose levels exceed λ.
#[derive(Default)]
struct Staircase {
    levels: Vec<f64>,
    sizes: Vec<f64>,
    floor: f64,
}

/// The staircases of all examples, end to end.
pub struct Staircases {
    pub levels: Vec<f64>,
    pub sizes: Vec<f64>,
    pub floors: Vec<f64>,
    /// Example `i` has the steps `offsets[i]..offsets[i + 1]`.
    pub offsets: Vec<i64>,
}

impl Staircases {
    fn join(staircases: Vec<Staircase>) -> Self {
        let steps = staircases.iter().map(|stairs| stairs.levels.len()).sum();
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

/// `levels` has a row for each of `truths`, which come `pairs` to an example and are NaN where
/// unknown. `bins` are ascending centres, and no distance counts for more than `cap`.
pub fn distance_steps(
    levels: Table,
    truths: &[f64],
    pairs: usize,
    bins: &[f64],
    cap: f64,
) -> Staircases {
    let mut examples: Vec<_> = truths.chunks(pairs.max(1)).enumerate().collect();
    let staircases = share(&mut examples, levels.values.count(), |examples| {
        let mut row = Vec::new();
        let staircase = |&(example, truths): &(usize, &[f64])| {
            let mut stairs = Staircase::default();
            let known = truths
                .iter()
                .zip(example * pairs..)
                .filter(|pair| !pair.0.is_nan());
            let count = known.clone().count().max(1) as f64;
            for (&truth, pair) in known {
                levels.load(pair..pair + 1, &mut row);
                stairs.add_pair(&row, truth, bins, cap);
            }
            stairs.floor /= count;
            stairs.sizes.iter_mut().for_each(|size| *size /= count);
            stairs
        };
        examples.iter().map(staircase).collect::<Vec<_>>()
    });
    Staircases::join(staircases.into_iter().flatten().collect())
}

impl Staircase {
    /// Walks outward from the truth. A bin matters only if it enters before all nearer ones.
    fn add_pair(&mut self, levels: &[f64], truth: f64, bins: &[f64], cap: f64) {
        let truth = truth.clamp(bins[0], bins[bins.len() - 1]);
        let mut right = bins.partition_point(|&centre| centre < truth);
        let mut left = right.wrapping_sub(1);
        let distance = |bin: usize| {
            bins.get(bin)
                .map_or(cap, |centre| (centre - truth).abs().min(cap))
        };
        let mut nearest: Option<(f64, f64)> = None;
        loop {
            let (bin, far) = if distance(left) < distance(right) {
                left = left.wrapping_sub(1);
                (left.wrapping_add(1), distance(left.wrapping_add(1)))
            } else {
                right += 1;
                (right - 1, distance(right - 1))
            };
            // At the cap, it is as if a bin were always in the set.
            let level = if far < cap {
                levels[bin]
            } else {
                f64::NEG_INFINITY
            };
            match nearest {
                None => self.floor += far,
                Some((entered, near)) if level < entered || far >= cap => {
                    self.levels.push(entered);
                    self.sizes.push(far - near);
                }
                Some(_) => continue,
            }
            if level == f64::NEG_INFINITY {
                return;
            }
            nearest = Some((level, far));
        }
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
        let stairs = &distance_steps(table, &[2.25, f64::NAN], 2, &[0.0, 1.0, 2.0, 3.0], 3.0);
        assert_eq!(
            (stairs.floors[0], &stairs.levels, &stairs.sizes),
            (0.25, &vec![0.5, 0.1], &vec![2.0, 0.75])
        );
    }
}
