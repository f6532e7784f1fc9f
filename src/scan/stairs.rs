//! Examples in a chosen order, each able to tell its loss at any cut: for grids and bets.

use super::number::Key;
use super::part::Part;
use super::window::{STEP_COST, Window};
use crate::error::{Error, Result};
use crate::pool::share;
use crate::tally::ratio;

/// Consecutive examples. Each has a first entry for the top of the window, and then one for
/// its keys, in descending order, with the loss once that key is missed.
struct Flight {
    ends: Vec<usize>,
    treads: Vec<(Key, f64)>,
}

pub struct Stairs {
    flights: Vec<Flight>,
}

/// Rows are copied this many at a time, so that the copy is still in the cache when it is sorted.
const FLIGHT: usize = 1 << 10;

impl Window {
    /// Arranges the rows of a window that kept them all.
    pub fn stairs(&self, order: &[i64]) -> Result<Stairs> {
        let places: Vec<_> = self.places().collect();
        if order.iter().any(|&row| row as usize >= places.len()) {
            return Err(Error::Invalid(
                "the order names a row that is not there".into(),
            ));
        }
        let mut tasks: Vec<_> = order.chunks((order.len() / 64).clamp(1, FLIGHT)).collect();
        let size = (self.steps() + order.len()) * STEP_COST;
        let flights = share(&mut tasks, size, |tasks| {
            let flight = |rows: &&[i64]| {
                let places: Vec<_> = rows.iter().map(|&row| places[row as usize]).collect();
                Flight::of(self.rows_at(&places))
            };
            tasks.iter().map(flight).collect::<Vec<_>>()
        });
        Ok(Stairs {
            flights: flights.into_iter().flatten().collect(),
        })
    }
}

impl Flight {
    fn of(mut part: Part) -> Self {
        let mut ends = Vec::with_capacity(part.rows.len());
        let mut treads = Vec::with_capacity(part.rows.len() + part.keys.len());
        let mut weighted = Vec::new();
        for (index, row) in part.rows.iter().enumerate() {
            let (steps, mut missed) = (part.steps(index), row.missed);
            treads.push((Key::MAX, ratio(missed, row.whole)));
            let mut descend = |key: Key, size: u64| {
                missed += size;
                treads.push((key, ratio(missed, row.whole)));
            };
            if part.sizes.is_empty() {
                let keys = &mut part.keys[steps];
                keys.sort_unstable();
                keys.chunk_by(Key::eq)
                    .rev()
                    .for_each(|tied| descend(tied[0], tied.len() as u64));
            } else {
                weighted.clear();
                weighted.extend(steps.map(|step| (part.keys[step], part.sizes[step])));
                weighted.sort_unstable_by_key(|step| step.0);
                weighted
                    .iter()
                    .rev()
                    .for_each(|&(key, size)| descend(key, size));
            }
            ends.push(treads.len());
        }
        Self { ends, treads }
    }
}

impl Stairs {
    pub fn count(&self) -> usize {
        self.flights.iter().map(|flight| flight.ends.len()).sum()
    }

    pub fn losses_at(&self, cut: Key) -> impl Iterator<Item = f64> {
        self.flights.iter().flat_map(move |flight| {
            flight.ends.iter().scan(0, move |start, &end| {
                let treads = &flight.treads[std::mem::replace(start, end)..end];
                Some(treads[treads[1..].partition_point(|tread| tread.0 > cut)].1)
            })
        })
    }
}
