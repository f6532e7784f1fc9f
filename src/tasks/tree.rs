//! Sets that are subtrees of a class hierarchy, and how far a set is from the truth.

use std::ops::Range;

use super::{Table, check_probabilities, largest, mass, smallest, sum};
use crate::error::{Fault, Result};

/// A checked tree. With the classes in depth-first order, each node covers a range of them.
pub struct Hierarchy<'a> {
    /// Negative for the root. The first nodes are the classes.
    pub parents: &'a [i64],
    pub spans: &'a [[i64; 2]],
    /// The classes in depth-first order.
    pub order: &'a [i64],
}

impl Hierarchy<'_> {
    #[inline(always)]
    fn span(&self, node: usize) -> Range<usize> {
        self.spans[node][0] as usize..self.spans[node][1] as usize
    }

    /// For each edge from `leaf` up to the root: the lower node's classes, and the two ranges of
    /// classes that its parent adds.
    #[inline(always)]
    fn climb(&self, leaf: usize) -> impl Iterator<Item = (Range<usize>, [Range<usize>; 2])> {
        let mut node = leaf;
        std::iter::from_fn(move || {
            let parent = usize::try_from(self.parents[node]).ok()?;
            let (inner, outer) = (self.span(node), self.span(parent));
            node = parent;
            Some((
                inner.clone(),
                [outer.start..inner.start, inner.end..outer.end],
            ))
        })
    }

    /// Whether the classes are in depth-first order already, as they often are.
    fn is_arranged(&self) -> bool {
        self.order.is_sorted()
    }

    #[inline(always)]
    fn arrange<'a>(&self, row: &[f64], arranged: &'a mut Vec<f64>) -> &'a [f64] {
        arranged.clear();
        arranged.extend(self.order.iter().map(|&class| row[class as usize]));
        arranged
    }

    /// A class's level is the mass of the largest subtree around the top class that lacks it.
    pub fn ancestor_levels(&self, scores: Table, levels: &mut [f64]) -> Result<()> {
        let in_order = self.is_arranged();
        scores.fill(
            levels,
            scores.width,
            #[inline(always)]
            |index, row, levels, scratch| {
                check_probabilities(index, row)?;
                let arranged = if in_order {
                    row
                } else {
                    self.arrange(row, scratch)
                };
                let top = position(row, largest(row));
                levels[top] = f64::NEG_INFINITY;
                let mut covered = mass(row[top]);
                for (_, added) in self.climb(top) {
                    let level = covered;
                    for range in added {
                        covered += sum(&arranged[range.clone()], mass);
                        if in_order {
                            levels[range].fill(level);
                        } else {
                            self.order[range]
                                .iter()
                                .for_each(|&class| levels[class as usize] = level);
                        }
                    }
                }
                Ok(())
            },
        )
    }

    /// Each example's staircase of tree distance, as `depth + 1` pairs of level and edges. The
    /// first step is the set's first class; each other lifts its covering node by one edge.
    pub fn distance_steps(
        &self,
        levels: Table,
        labels: &[i64],
        depth: usize,
        steps: &mut [[f64; 2]],
    ) -> Result<()> {
        let in_order = self.is_arranged();
        levels.fill(
            steps,
            depth + 1,
            #[inline(always)]
            |index, row, steps, scratch| {
                let label = labels[index] as usize;
                let truth = (label < row.len())
                    .then(|| self.span(label).start)
                    .ok_or_else(|| Fault::BadIndex.at(index))?;
                let arranged = if in_order {
                    row
                } else {
                    self.arrange(row, scratch)
                };
                let first = smallest(row);
                let (mut edges, mut wrong) = (0, 0);
                steps.fill([f64::INFINITY, 0.0]);
                for (inner, [before, after]) in self.climb(position(row, first)) {
                    edges += 1;
                    wrong += usize::from(!inner.contains(&truth));
                    let level = smallest(&arranged[before]).min(smallest(&arranged[after]));
                    steps[edges] = [level, f64::from(!inner.contains(&truth))];
                }
                // The cover leaves a node as soon as any class outside it enters, however far away.
                for edge in (1..edges).rev() {
                    steps[edge][0] = steps[edge][0].min(steps[edge + 1][0]);
                }
                steps[0] = [first, (depth - wrong) as f64];
                Ok(())
            },
        )
    }
}

#[inline(always)]
fn position(row: &[f64], value: f64) -> usize {
    // Whole blocks are searched without an early exit, which lets them be vectorised.
    let holds = |block: &[f64; 16]| {
        block
            .iter()
            .fold(false, |seen, &other| seen | (other == value))
    };
    let blocks = row.as_chunks().0;
    let start = 16 * blocks.iter().position(holds).unwrap_or(blocks.len());
    row[start..]
        .iter()
        .position(|&other| other == value)
        .map_or(0, |index| start + index)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// ((0, 1), 2)
    const TREE: Hierarchy = Hierarchy {
        parents: &[3, 3, 4, 4, -1],
        spans: &[[0, 1], [1, 2], [2, 3], [0, 2], [0, 3]],
        order: &[0, 1, 2],
    };

    #[test]
    fn the_set_climbs_from_the_top_class() {
        let scores = [0.25, 0.625, 0.125];
        let mut levels = [0.0; 3];
        TREE.ancestor_levels(
            Table {
                values: scores[..].into(),
                width: 3,
            },
            &mut levels,
        )
        .unwrap();
        assert_eq!(levels, [0.625, f64::NEG_INFINITY, 0.875]);
        let mut steps = [[0.0; 2]; 3];
        TREE.distance_steps(
            Table {
                values: levels[..].into(),
                width: 3,
            },
            &[2],
            2,
            &mut steps,
        )
        .unwrap();
        assert_eq!(
            steps,
            [[f64::NEG_INFINITY, 0.0], [0.625, 1.0], [0.875, 1.0]]
        );
    }
}
