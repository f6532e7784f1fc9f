//! Examples in a chosen order, each able to tell its loss at any cut: for grids and bets.

use super::number::Key;
use super::part::loss;
use super::window::{STEP_COST, Window};
use crate::error::{Error, Result};
use crate::pool::share;

/// Consecutive examples. Each has a first entry for the top of the window, and then one for
/// each distinct key, in descending order, with the loss once that key is missed.
#[derive(Default)]
struct Flight {
    ends: Vec<usize>,
    treads: Vec<(Key, f64)>,
}

pub struct Stairs {
    flights: Vec<Flight>,
}

impl Window {
    pub fn open_rows(&self) -> usize {
        self.parts.iter().map(|part| part.rows.len()).sum()
    }

    /// Arranges the rows of a window that kept them all.
    pub fn stairs(&self, order: &[i64]) -> Result<Stairs> {
        let rows = self.parts.iter().flat_map(|part| {
            let row = move |row: usize| (part, part.rows[row], part.steps(row).start);
            (0..part.rows.len()).map(row)
        });
        let rows: Vec<_> = rows.collect();
        let rows = order.iter().map(|&row| rows.get(row as usize).copied());
        let mut rows: Vec<_> = rows
            .collect::<Option<_>>()
            .ok_or_else(|| Error::Invalid("the order names a row that is not there".into()))?;
        let size = (self.steps() + order.len()) * STEP_COST;
        let flights = share(&mut rows, size, |rows| {
            let (mut flight, mut steps) = (Flight::default(), Vec::new());
            for &(part, row, start) in rows.iter() {
                steps.clear();
                steps.extend((start..row.end).map(|step| (part.keys[step], part.size(step))));
                steps.sort_unstable_by_key(|step| !step.0);
                let mut missed = row.missed;
                flight.treads.push((Key::MAX, loss(missed, row.whole)));
                for tied in steps.chunk_by(|a, b| a.0 == b.0) {
                    missed += tied.iter().map(|step| step.1).sum::<u64>();
                    flight.treads.push((tied[0].0, loss(missed, row.whole)));
                }
                flight.ends.push(flight.treads.len());
            }
            flight
        });
        Ok(Stairs { flights })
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
