//! Where each class stands in its row, for top-k, APS, RAPS and sets that keep the best class.

use super::{Table, check_probabilities, largest, mass, sum};
use crate::error::{Fault, Result};
use crate::scan::{Number, key};

/// A class's level: the mass of the classes strictly more likely, if `with_mass`, plus
/// `penalty` for each rank past `free`. Tied classes share the best rank.
#[derive(Clone, Copy)]
pub struct Ranking {
    pub with_mass: bool,
    pub penalty: f64,
    pub free: f64,
}

impl Ranking {
    #[inline(always)]
    fn level(self, mass_ahead: f64, ahead: f64) -> f64 {
        let penalty = self.penalty * (ahead + 1.0 - self.free).max(0.0);
        if self.with_mass {
            mass_ahead + penalty
        } else {
            penalty
        }
    }

    #[inline(always)]
    fn check(self, index: usize, row: &[f64]) -> Result<()> {
        if self.with_mass {
            check_probabilities(index, row)
        } else {
            Ok(())
        }
    }

    pub fn levels(self, scores: Table, levels: &mut [f64]) -> Result<()> {
        scores.fill(
            levels,
            scores.width,
            #[inline(always)]
            |index, row, levels, order: &mut Vec<(i64, usize)>| {
                self.check(index, row)?;
                order.clear();
                order.extend(row.iter().map(|&score| -key(score)).zip(0..));
                order.sort_unstable_by_key(|class| class.0);
                let (mut mass_ahead, mut ahead) = (0.0, 0.0);
                for tied in order.chunk_by(|a, b| a.0 == b.0) {
                    let level = self.level(mass_ahead, ahead);
                    for &(_, class) in tied {
                        levels[class] = level;
                        mass_ahead += mass(row[class]);
                        ahead += 1.0;
                    }
                }
                Ok(())
            },
        )
    }

    /// The level of one class in each row, which takes no sort.
    pub fn label_levels(self, scores: Table, labels: &[i64], levels: &mut [f64]) -> Result<()> {
        scores.fill(
            levels,
            1,
            #[inline(always)]
            |index, row, level, (): &mut ()| {
                self.check(index, row)?;
                let truth = *row
                    .get(labels[index] as usize)
                    .ok_or_else(|| Fault::BadIndex.at(index))?;
                let (mut mass_ahead, mut ahead) = (0.0, 0.0);
                if self.with_mass {
                    mass_ahead = sum(row, |score| if score > truth { mass(score) } else { 0.0 });
                }
                if self.penalty > 0.0 {
                    ahead = sum(row, |score| if score > truth { 1.0 } else { 0.0 });
                }
                level[0] = self.level(mass_ahead, ahead);
                Ok(())
            },
        )
    }
}

/// Copies floating-point `scores`, with each row's best raised to infinity.
pub fn raise_best<T: Number>(table: Table, scores: &[T], raised: &mut [T]) -> Result<()> {
    let infinity = bytemuck::cast(T::lane(T::HIGHEST));
    table.fill(
        raised,
        table.width,
        #[inline(always)]
        |index, row, raised, (): &mut ()| {
            let best = largest(row);
            let scores = &scores[index * table.width..];
            for ((slot, &score), &wide) in raised.iter_mut().zip(scores).zip(row) {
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
            free: 2.0,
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
