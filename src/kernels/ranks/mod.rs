//! Where each class stands in its row, for top-k, APS, RAPS and sets that keep the best class.
//!
//! A level depends only on the classes that are ahead. Their number and their mass are exact sums,
//! so it is the same whether they were found by comparing, by sorting or by selecting.

mod every_class;
mod selection;
#[cfg(test)]
mod tests;

use std::ops::Add;

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f64x8, i64x8};

use super::Table;
use super::probabilities::{check_probabilities, mass};
use super::reduce::{LANES, largest, sum};
use crate::error::{Error, Fault, Result};
use crate::numbers::Number;
use crate::simd::InstructionSet;
use every_class::RankedClass;
use selection::Undecided;

/// Comparing a whole row with each of more classes than this takes longer than ranking them all.
const MOST_RANKED_ALONE: usize = 64;

/// Up to this many classes, taking each in turn is quicker than filling vectors.
const MOST_WITHOUT_VECTORS: usize = 4;

/// From 2⁵² on, floats are 1 apart. So counting in the bits of this one leaves a float.
const WHOLE_NUMBERS: f64 = (1_u64 << 52) as f64;

/// [`LANES`] classes side by side.
type Lanes<S> = [f64x8<S>; 2];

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

/// The classes that are ahead of some class. The mass is 0 in a ranking without it.
#[derive(Clone, Copy, Default)]
struct Ahead {
    mass: f64,
    classes: f64,
}

impl Add for Ahead {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            mass: self.mass + other.mass,
            classes: self.classes + other.classes,
        }
    }
}

/// The classes of one row whose levels are wanted, as places in the whole table.
struct Wanted<'a> {
    places: &'a [i64],
    levels: &'a mut [f64],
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
                self.rank_every_class(scores, levels, ranked);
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
                level[0] = self.level(self.ahead_of(own, scores));
                Ok(())
            },
        )
    }

    /// The levels at some ascending `places` of the flat table.
    pub fn levels_at(self, table: Table, places: &[i64], levels: &mut [f64]) -> Result<()> {
        table.fill_each_row(
            &mut split_by_row(table, places, levels)?,
            1,
            #[inline(always)]
            |row, scores, wanted, (all_levels, ranked): &mut (Vec<f64>, Vec<RankedClass>)| {
                self.check(row, scores)?;
                let Wanted { places, levels } = &mut wanted[0];
                let ranks_all = places.len() > MOST_RANKED_ALONE;
                if ranks_all {
                    all_levels.resize(scores.len(), 0.0);
                    self.rank_every_class(scores, all_levels, ranked);
                }
                for (level, &place) in levels.iter_mut().zip(*places) {
                    let class = place as usize - row * table.width;
                    *level = match ranks_all {
                        true => all_levels[class],
                        false => self.level(self.ahead_of(scores[class], scores)),
                    };
                }
                Ok(())
            },
        )
    }

    /// Writes 1 where a level is at most λ. Each row has one of the `lams`.
    pub fn members(self, scores: Table, lams: &[f64], sets: &mut [u8]) -> Result<()> {
        let instructions = InstructionSet::new();
        scores.fill_each_row(
            sets,
            scores.width,
            #[inline(always)]
            |row, scores, set, undecided: &mut Undecided| {
                self.check(row, scores)?;
                if scores.len() <= MOST_WITHOUT_VECTORS {
                    for (slot, &own) in set.iter_mut().zip(scores) {
                        *slot = u8::from(self.level(self.ahead_of(own, scores)) <= lams[row]);
                    }
                    return Ok(());
                }
                let lowest = dispatch!(instructions, simd => {
                    self.lowest_member(simd, scores, lams[row], undecided)
                });
                match lowest {
                    Some(lowest) => {
                        for (slot, &score) in set.iter_mut().zip(scores) {
                            *slot = u8::from(score >= lowest);
                        }
                    }
                    None => set.fill(0),
                }
                Ok(())
            },
        )
    }

    /// Those of the `scores` that are above `own`.
    #[inline(always)]
    fn ahead_of(self, own: f64, scores: &[f64]) -> Ahead {
        let mut ahead = Ahead::default();
        if self.with_mass {
            ahead.mass = sum(scores, |score| if score > own { mass(score) } else { 0.0 });
        }
        if self.penalty != 0.0 {
            ahead.classes = sum(scores, |score| if score > own { 1.0 } else { 0.0 });
        }
        ahead
    }

    /// The levels of some classes, which have those `before` ahead of them as well as any of the
    /// `scores`. Each class has a lane, so there is no branch to mispredict.
    #[inline(always)]
    fn levels_among<S: Simd>(self, own: Lanes<S>, scores: &[f64], before: Ahead) -> Lanes<S> {
        let simd = own[0].simd;
        let no_mass = f64x8::splat(simd, 0.0);
        let mut masses = [no_mass; 2];
        if self.with_mass {
            for &score in scores {
                let its_mass = f64x8::splat(simd, mass(score));
                for (total, own) in masses.iter_mut().zip(own) {
                    *total += own.simd_lt(score).select(its_mass, no_mass);
                }
            }
        }
        let mut counts = [i64x8::splat(simd, WHOLE_NUMBERS.to_bits() as i64); 2];
        if self.penalty != 0.0 {
            for &score in scores {
                for (count, own) in counts.iter_mut().zip(own) {
                    // A lane in which the comparison holds is −1.
                    *count -= own.simd_lt(score).to_vector();
                }
            }
        }
        let mut levels = masses;
        for (level, count) in levels.iter_mut().zip(counts) {
            let rank = count.bitcast::<f64x8<S>>() - WHOLE_NUMBERS + (before.classes + 1.0);
            // This is `Self::level`, for a vector.
            *level = *level + before.mass + (rank - self.free_ranks).max(0.0) * self.penalty;
        }
        levels
    }

    #[inline(always)]
    fn level(self, ahead: Ahead) -> f64 {
        let rank = ahead.classes + 1.0;
        let penalty = self.penalty * (rank - self.free_ranks).max(0.0);
        ahead.mass + penalty
    }

    #[inline(always)]
    fn check(self, row: usize, scores: &[f64]) -> Result<()> {
        match self.with_mass {
            true => check_probabilities(row, scores),
            false => Ok(()),
        }
    }
}

#[inline(always)]
fn lanes_of<S: Simd>(simd: S, scores: &[f64]) -> Lanes<S> {
    let (first, second) = scores[..LANES].split_at(LANES / 2);
    [
        f64x8::from_slice(simd, first),
        f64x8::from_slice(simd, second),
    ]
}

fn split_by_row<'a>(
    table: Table,
    mut places: &'a [i64],
    mut levels: &'a mut [f64],
) -> Result<Vec<Wanted<'a>>> {
    let is_in_table = |place: &i64| (*place as usize) < table.values.count();
    let ends_fit = places
        .first()
        .into_iter()
        .chain(places.last())
        .all(is_in_table);
    if !(ends_fit && places.is_sorted()) {
        return Err(Error::Invalid(
            "the places must ascend, and lie within the scores".into(),
        ));
    }
    let mut counts = vec![0; table.rows()];
    for &place in places {
        counts[place as usize / table.width] += 1;
    }
    let of_row = |count: usize| Wanted {
        places: places.split_off(..count).unwrap_or_default(),
        levels: levels.split_off_mut(..count).unwrap_or_default(),
    };
    Ok(counts.into_iter().map(of_row).collect())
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
