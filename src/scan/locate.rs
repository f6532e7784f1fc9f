//! Finding λ̂ in a window, and guessing from a sample which window to gather.

use std::sync::Arc;

use super::number::Key;
use super::window::{STEP_COST, Spill, Window};
use crate::bounds::{Bound, Losses, Target};
use crate::error::Result;
use crate::pool::share;
use crate::tally::Tally;

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// The lowest cut that passes together with all above it, and the losses there.
    Found(Key, Tally),
    /// The window's top, where these are the losses, cannot be cleared.
    Above(Tally),
    /// All cuts pass, down to the window's bottom, where these are the losses.
    Below(Tally),
    /// The answer is inside, but the steps were spilled. This narrower window is a good guess.
    Inside(Key, Key),
}

impl Window {
    /// `cleared` says that all cuts above the window are known to pass.
    pub fn search(&self, bound: &dyn Bound, target: Target, cleared: bool) -> Result<Outcome> {
        let passes = |losses: &Tally| bound.passes(Losses::Tallied(losses), target);
        let clears = |losses: &Tally| bound.passes_all_lower(losses, target);
        let top = self.tally_at(self.hi);
        let top_clears = clears(&top)?;
        if !(top_clears || cleared && passes(&top)?) {
            return Ok(Outcome::Above(top));
        }
        let bottom = self.tally_at(self.lo);
        if clears(&bottom)? {
            return Ok(Outcome::Below(bottom));
        }
        if let Some(spill) = &self.spill {
            if self.lo + 1 < self.hi {
                let upper = |losses| bound.upper(Losses::Tallied(losses), target.delta);
                let (high, low) = (upper(&bottom)?, upper(&top)?);
                return Ok(self.zoom(spill, (high - target.max_risk) / (high - low)));
            }
            return Ok(match passes(&bottom)? {
                true => Outcome::Below(bottom),
                false => Outcome::Found(self.hi, top),
            });
        }
        let below = share_below(&bottom, &top, target);
        let mut lowest = (self.hi + 1, top);
        if top_clears && let (Some((cut, losses)), rest) = self.bisect(clears, below, 0)? {
            if !passes(&rest.settled)? {
                return Ok(Outcome::Found(cut, losses));
            }
            lowest = (cut, rest.settled);
        }
        self.sweep(lowest.0, lowest.1, passes)
    }

    /// The lowest key at which a monotone `test` holds, with the losses there, and the window
    /// that is left just below it.
    /// About the share `below` of the steps is probably under that key. It stops, short of the
    /// exact key, once `resolution` steps are left.
    fn bisect(
        &self,
        test: impl Fn(&Tally) -> Result<bool>,
        mut below: f64,
        resolution: usize,
    ) -> Result<(Option<(Key, Tally)>, Self)> {
        let (mut window, mut best) = (self.clone(), None);
        while window.steps() > resolution {
            let keys = window.sample_keys(window.steps().isqrt().min(255));
            let pivot = keys[(keys.len() as f64 * below) as usize];
            let losses = window.tally_at(pivot);
            window = if test(&losses)? {
                best = Some((pivot, losses));
                window.narrowed(window.lo, pivot - 1)
            } else {
                window.narrowed(pivot, window.hi)
            };
            below = 0.5;
        }
        Ok((best, window))
    }

    /// Goes down from just below `start`, where `losses` pass, one key at a time. Only a bound
    /// that is not monotone gets here, and only where its losses hardly vary.
    fn sweep(
        &self,
        start: Key,
        mut losses: Tally,
        passes: impl Fn(&Tally) -> Result<bool>,
    ) -> Result<Outcome> {
        const KEYS_AT_A_TIME: usize = 256;
        let mut keys = self.sample_keys(usize::MAX);
        keys.retain(|&key| key < start);
        keys.dedup();
        for keys in keys.rchunks(KEYS_AT_A_TIME) {
            let window = self.narrowed(keys[0] - 1, keys[keys.len() - 1]);
            for &key in keys.iter().rev() {
                let below = window.tally_at(key - 1);
                if !passes(&below)? {
                    return Ok(Outcome::Found(key, losses));
                }
                losses = below;
            }
        }
        Ok(Outcome::Below(losses))
    }

    /// A strictly narrower window around the key with about `share` of the steps below it.
    fn zoom(&self, spill: &Spill, share: f64) -> Outcome {
        const REACH: f64 = 1.0 / 32.0;
        let mut marks = spill.marks.clone();
        marks.sort_unstable();
        let mut total = 0;
        for mark in &mut marks {
            total += mark.1;
            mark.1 = total;
        }
        let quantile = |share: f64| {
            let rank = marks.partition_point(|mark| (mark.1 as f64) < share * total as f64);
            marks
                .get(rank)
                .or(marks.last())
                .map_or(self.hi, |mark| mark.0)
        };
        match (quantile(share - REACH) - 1, quantile(share + REACH)) {
            same if same == (self.lo, self.hi) => {
                Outcome::Inside(quantile(share) - 1, quantile(share))
            }
            (lo, hi) => Outcome::Inside(lo, hi),
        }
    }

    /// Where the answer for all the data probably lies, given that this window holds one example
    /// in `stride`. It allows for `errors` standard errors, and for `slack` in the mean loss.
    /// An end is `None` if it lies outside this window.
    pub fn guess(
        &self,
        bound: &dyn Bound,
        target: Target,
        stride: u64,
        errors: f64,
        slack: f64,
    ) -> Result<(Option<Key>, Option<Key>)> {
        if self.spill.is_some() {
            return Ok((Some(self.lo), Some(self.hi)));
        }
        let unseen = 1.0 - 1.0 / stride as f64;
        let slack = slack + errors / self.steps().max(1) as f64 * target.max_risk.sqrt();
        let passes_by = |sign: f64| {
            move |losses: &Tally| {
                let error = (losses.scatter() * unseen).sqrt() / losses.count() as f64;
                let max_risk = target.max_risk + sign * (errors * error + slack);
                if !(max_risk > 0.0 && max_risk < 1.0) {
                    return Ok(max_risk >= 1.0);
                }
                bound.passes_all_lower(&losses.repeated(stride), Target { max_risk, ..target })
            }
        };
        let (lenient, bottom) = (passes_by(1.0), self.tally_at(self.lo));
        let resolution = self.steps() >> 10;
        let (mut lo, mut rest) = (None, self.clone());
        if !lenient(&bottom)? {
            let below = share_below(&bottom, &self.tally_at(self.hi), target);
            let (found, short) = self.bisect(lenient, below, resolution)?;
            // The lowest key that may pass. Just under it, a window of ties holds one key only.
            let first = short.sample_keys(usize::MAX).first().copied();
            let floor = first.or(found.map(|found| found.0)).unwrap_or(self.hi) - 1;
            (lo, rest) = (Some(floor), self.narrowed(floor, self.hi));
        }
        let (hi, _) = rest.bisect(passes_by(-1.0), 0.5, resolution)?;
        Ok((lo, hi.map(|found| found.0)))
    }

    /// Searches each group of a window that reaches the safe end and kept all rows.
    pub fn search_groups(
        &self,
        groups: usize,
        bound: &dyn Bound,
        target: Target,
    ) -> Result<Vec<Outcome>> {
        let size = (self.steps() + 1000 * groups) * STEP_COST;
        let outcomes = share(&mut self.places_by_group(groups)?, size, |groups| {
            let search = |places: &Vec<_>| {
                let parts = vec![Arc::new(self.rows_at(places))];
                Self {
                    parts,
                    ..Self::empty(self.lo, self.hi)
                }
                .search(bound, target, true)
            };
            groups.iter().map(search).collect::<Vec<_>>()
        });
        outcomes.into_iter().flatten().collect()
    }
}

/// A share of a window's steps that is probably under λ̂, whose mean loss is below the target.
/// Trying it first rules out more than half of the steps at once.
fn share_below(bottom: &Tally, top: &Tally, target: Target) -> f64 {
    let above = (target.max_risk - top.mean()) / (bottom.mean() - top.mean());
    let below = 1.0 - 1.25 * above;
    if below > 0.5 { below.min(0.9) } else { 0.5 }
}
