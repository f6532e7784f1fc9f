//! Where each class stands in its row, for top-k, APS, RAPS and sets that keep the best class.

use super::Table;
use super::probabilities::{check_probabilities, mass};
use super::reduce::{largest, sum};
use crate::error::{Fault, Result};
use crate::numbers::{Number, cut_of};

/// How a class's level follows from the classes that are strictly more likely. Tied classes have
/// the same ones ahead of them, so they enter together.
#[derive(Clone, Copy)]
pub struct Ranking {
    /// Whether the level includes the mass of those classes.
    pub with_mass: bool,
    /// What each rank past the free ones adds to the level. The best class has rank 1.
    pub penalty: f64,
    pub free_ranks: f64,
}

struct RankedClass {
    /// Minus the score, as an integer, which is quicker to sort by than a float.
    order: i64,
    class: usize,
}

impl Ranking {
    /// The level of every class in each row.
    pub fn levels(self, scores: Table, levels: &mut [f64]) -> Result<()> {
        scores.fill_each_row(
            levels,
            scores.width,
            #[inline(always)]
            |row, scores, levels, ranked: &mut Vec<RankedClass>| {
                self.check(row, scores)?;
                ranked.clear();
                ranked.extend(
                    scores
                        .iter()
                        .enumerate()
                        .map(|(class, &score)| RankedClass {
                            order: -cut_of(score),
                            class,
                        }),
                );
                ranked.sort_unstable_by_key(|ranked| ranked.order);
                let (mut mass_ahead, mut classes_ahead) = (0.0, 0.0);
                for tied in ranked.chunk_by(|a, b| a.order == b.order) {
                    let level = self.level(mass_ahead, classes_ahead);
                    for &RankedClass { class, .. } in tied {
                        levels[class] = level;
                        mass_ahead += mass(scores[class]);
                        classes_ahead += 1.0;
                    }
                }
                Ok(())
            },
        )
    }

    /// The level of one class in each row, which takes no sort.
    pub fn label_levels(self, scores: Table, labels: &[i64], levels: &mut [f64]) -> Result<()> {
        scores.fill_each_row(
            levels,
            1,
            #[inline(always)]
            |row, scores, level, (): &mut ()| {
                self.check(row, scores)?;
                let Some(&own) = scores.get(labels[row] as usize) else {
                    return Err(Fault::BadIndex.at(row));
                };
                let (mut mass_ahead, mut classes_ahead) = (0.0, 0.0);
                if self.with_mass {
                    mass_ahead = sum(scores, |score| if score > own { mass(score) } else { 0.0 });
                }
                if self.penalty > 0.0 {
                    classes_ahead = sum(scores, |score| if score > own { 1.0 } else { 0.0 });
                }
                level[0] = self.level(mass_ahead, classes_ahead);
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn level(self, mass_ahead: f64, classes_ahead: f64) -> f64 {
        let rank = classes_ahead + 1.0;
        let penalty = self.penalty * (rank - self.free_ranks).max(0.0);
        if self.with_mass {
            mass_ahead + penalty
        } else {
            penalty
        }
    }

    #[inline(always)]
    fn check(self, row: usize, scores: &[f64]) -> Result<()> {
        match self.with_mass {
            true => check_probabilities(row, scores),
            false => Ok(()),
        }
    }
}

/// Copies floating-point `scores`, with each row's best raised to infinity. `table` holds the same
/// scores.
pub fn raise_best<T: Number>(table: Table, scores: &[T], raised: &mut [T]) -> Result<()> {
    let infinity = bytemuck::cast(T::lane(T::LARGEST_BITS));
    table.fill_each_row(
        raised,
        table.width,
        #[inline(always)]
        |row, wide_scores, raised, (): &mut ()| {
            let best = largest(wide_scores);
            let scores = &scores[row * table.width..];
            for ((slot, &score), &wide) in raised.iter_mut().zip(scores).zip(wide_scores) {
                *slot = if wide == best { infinity } else { score };
            }
            Ok(())
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tied_classes_share_a_level_with_or_without_the_sort() {
        let scores = [0.125f32, 0.5, 0.125, 0.25];
        let table = Table {
            values: scores[..].into(),
            width: 4,
        };
        let ranking = Ranking {
            with_mass: true,
            penalty: 1.0,
            free_ranks: 2.0,
        };
        let mut levels = [0.0; 4];
        ranking.levels(table, &mut levels).unwrap();
        assert_eq!(levels, [1.75, 0.0, 1.75, 0.5]);
        for (label, expected) in (0..).zip(levels) {
            let mut level = [0.0];
            ranking.label_levels(table, &[label], &mut level).unwrap();
            assert_eq!(level, [expected]);
        }
    }
}
