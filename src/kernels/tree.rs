//! Sets that are subtrees of a class hierarchy, and how far a set is from the truth.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Table;
use super::probabilities::{check_probabilities, mass};
use super::reduce::{largest, position, smallest, sum};
use crate::error::{Fault, Result};

/// A tree that has been checked. Its first nodes are the classes, which are its leaves.
pub struct Hierarchy<'a> {
    /// Each node's parent, which is negative for the root.
    pub parents: &'a [i64],
    /// Each node's classes, which are consecutive in `order`.
    pub spans: &'a [Span],
    /// The classes in depth-first order.
    pub order: &'a [i64],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    start: i64,
    end: i64,
}

/// Once λ reaches `level`, the set's distance from the truth falls by so many `edges`.
#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct DistanceStep {
    level: f64,
    edges: f64,
}

/// It fills the row of a class that is nearer to the root than the deepest one.
const NO_STEP: DistanceStep = DistanceStep {
    level: f64::INFINITY,
    edges: 0.0,
};

/// The edge from a node up to its parent, as ranges of the depth-first order.
struct Edge {
    /// The classes of the lower node.
    below: Range<usize>,
    /// The classes that its parent adds on either side.
    added_before: Range<usize>,
    added_after: Range<usize>,
}

impl Hierarchy<'_> {
    /// A class's level is the mass of the largest subtree around the top class that lacks it.
    pub fn ancestor_levels(&self, scores: Table, levels: &mut [f64]) -> Result<()> {
        let is_in_order = self.order.is_sorted();
        scores.fill_each_row(
            levels,
            scores.width,
            #[inline(always)]
            |row, scores, levels, scratch| {
                check_probabilities(row, scores)?;
                let ordered = self.depth_first(scores, is_in_order, scratch);
                let top_class = position(scores, largest(scores));
                levels[top_class] = f64::NEG_INFINITY;
                let mut covered_mass = mass(scores[top_class]);
                for edge in self.climb(top_class) {
                    let level = covered_mass;
                    for added in [edge.added_before, edge.added_after] {
                        covered_mass += sum(&ordered[added.clone()], mass);
                        if is_in_order {
                            levels[added].fill(level);
                        } else {
                            for &class in &self.order[added] {
                                levels[class as usize] = level;
                            }
                        }
                    }
                }
                Ok(())
            },
        )
    }

    /// Writes `depth + 1` steps for each example. The empty set is `depth` edges from the truth. At
    /// the first step the set gets its first class. At each other, the lowest node that covers the
    /// set climbs one edge, which brings it nearer if the truth was not below it yet.
    pub fn distance_steps(
        &self,
        levels: Table,
        labels: &[i64],
        depth: usize,
        steps: &mut [DistanceStep],
    ) -> Result<()> {
        let is_in_order = self.order.is_sorted();
        levels.fill_each_row(
            steps,
            depth + 1,
            #[inline(always)]
            |row, levels, steps, scratch| {
                let label = labels[row] as usize;
                if label >= levels.len() {
                    return Err(Fault::BadIndex.at(row));
                }
                let truth = self.span(label).start;
                let ordered = self.depth_first(levels, is_in_order, scratch);
                let first_level = smallest(levels);
                let (mut climbed, mut first_distance) = (0, 0);
                steps.fill(NO_STEP);
                for edge in self.climb(position(levels, first_level)) {
                    let brings_nearer = !edge.below.contains(&truth);
                    climbed += 1;
                    first_distance += usize::from(brings_nearer);
                    let (before, after) = (&ordered[edge.added_before], &ordered[edge.added_after]);
                    steps[climbed] = DistanceStep {
                        level: smallest(before).min(smallest(after)),
                        edges: f64::from(brings_nearer),
                    };
                }
                // The cover leaves a node as soon as any class outside it enters, however far away.
                for step in (1..climbed).rev() {
                    steps[step].level = steps[step].level.min(steps[step + 1].level);
                }
                steps[0] = DistanceStep {
                    level: first_level,
                    edges: (depth - first_distance) as f64,
                };
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn span(&self, node: usize) -> Range<usize> {
        self.spans[node].start as usize..self.spans[node].end as usize
    }

    /// The edges from `class` up to the root.
    #[inline(always)]
    fn climb(&self, class: usize) -> impl Iterator<Item = Edge> {
        let mut node = class;
        std::iter::from_fn(move || {
            let parent = usize::try_from(self.parents[node]).ok()?;
            let (below, above) = (self.span(node), self.span(parent));
            node = parent;
            Some(Edge {
                added_before: above.start..below.start,
                added_after: below.end..above.end,
                below,
            })
        })
    }

    /// A row in depth-first order. The classes are often numbered so, and then it takes no copy.
    #[inline(always)]
    fn depth_first<'a>(
        &self,
        values: &'a [f64],
        is_in_order: bool,
        copy: &'a mut Vec<f64>,
    ) -> &'a [f64] {
        if is_in_order {
            return values;
        }
        copy.clear();
        copy.extend(self.order.iter().map(|&class| values[class as usize]));
        copy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(row: &[f64]) -> Table<'_> {
        Table {
            values: row.into(),
            width: row.len(),
        }
    }

    #[test]
    fn the_set_climbs_from_the_top_class() {
        // The classes 0 and 1 are siblings, and class 2 is their parent's.
        let tree = Hierarchy {
            parents: &[3, 3, 4, 4, -1],
            spans: bytemuck::cast_slice(&[[0_i64, 1], [1, 2], [2, 3], [0, 2], [0, 3]]),
            order: &[0, 1, 2],
        };
        let mut levels = [0.0; 3];
        tree.ancestor_levels(table(&[0.25, 0.625, 0.125]), &mut levels)
            .unwrap();
        assert_eq!(levels, [0.625, f64::NEG_INFINITY, 0.875]);
        let mut steps = [NO_STEP; 3];
        tree.distance_steps(table(&levels), &[2], 2, &mut steps)
            .unwrap();
        assert_eq!(
            steps.map(|step| step.level),
            [f64::NEG_INFINITY, 0.625, 0.875]
        );
        assert_eq!(steps.map(|step| step.edges), [0.0, 1.0, 1.0]);
        let refusal = tree.distance_steps(table(&levels), &[3], 2, &mut steps);
        assert_eq!(refusal, Err(Fault::BadIndex.at(0)));
    }
}
