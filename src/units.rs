//! The mean loss of each unit's rows.

use crate::error::{Fault, Result};

#[derive(Clone, Copy, Default)]
pub struct UnitSums {
    rows: f64,
    losses: f64,
    pub weights: f64,
    weighted_losses: f64,
}

impl UnitSums {
    /// With weights that are all 0 it is the plain mean, and with no rows it is NaN.
    pub fn mean(&self) -> f64 {
        match self.weights > 0.0 {
            true => self.weighted_losses / self.weights,
            false => self.losses / self.rows,
        }
    }
}

/// The sums of each of `count` units. A loss that is NaN is left out, and a weight is 1 by default.
pub fn sum_by_unit(
    units: &[i64],
    count: usize,
    losses: &[f64],
    weights: Option<&[f64]>,
) -> Result<Vec<UnitSums>> {
    let mut sums = vec![UnitSums::default(); count];
    for (row, (&unit, &loss)) in units.iter().zip(losses).enumerate() {
        let Some(sums) = sums.get_mut(unit as usize) else {
            return Err(Fault::BadIndex.at(row));
        };
        let weight = weights.map_or(1.0, |weights| weights[row]);
        if !loss.is_nan() {
            sums.rows += 1.0;
            sums.losses += loss;
            sums.weights += weight;
            sums.weighted_losses += loss * weight;
        }
    }
    Ok(sums)
}
