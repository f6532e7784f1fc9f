//! Finding λ̂ in one window, or the side on which it lies.
//!
//! λ̂ must pass together with every cut above it. Losses only fall as the cut rises, so a cut that
//! *clears* vouches for all those above it, and the lowest such cut can be bisected for. For a
//! monotone bound, to clear is to pass, and that cut is λ̂. Any other bound may pass a little
//! further down, so from there each step is tried in turn until one fails.

use super::bisect::{COARSE_RUNS, LossesAt, MIDDLE, first_pivot};
use super::pacer::Pacer;
use super::summary::Summary;
use super::window::Window;
use crate::bounds::{Losses, Test};
use crate::error::Result;
use crate::numbers::{Cut, CutRange};
use crate::tally::Tally;

/// A sweep narrows the window to this many cuts at a time, so that a tally visits few examples.
const CUTS_SWEPT_AT_A_TIME: usize = 256;
/// With more different losses than this, a test takes so long that λ̂ is guessed first.
const MANY_RUNS: usize = 8 * COARSE_RUNS;

pub enum Outcome {
    /// This is the lowest cut that passes together with all above it.
    Found(LossesAt),
    /// The window's top cannot be vouched for, so higher cuts must be looked at first.
    Above { losses_at_hi: Tally },
    /// All cuts pass, down to the window's bottom.
    Below { losses_at_lo: Tally },
    /// The top passes and the bottom does not clear, but the window has only a summary.
    Inside { guess: CutRange },
}

impl Window {
    /// `all_above_pass` says that every cut above the window is known to pass.
    pub(super) fn locate(
        &self,
        test: &Test,
        all_above_pass: bool,
        pacer: &mut Pacer,
    ) -> Result<Outcome> {
        let passes = |losses: &Tally| test.passes(Losses::Tallied(losses));
        let work = self.open_examples() + self.steps();
        // Each tally that is tested took a reading of this window, or of a part of it.
        let mut clears = |losses: &Tally| {
            pacer.count(work)?;
            test.clears(losses)
        };
        if let Some(cut) = self.guess_among_many_losses(&mut clears)? {
            let losses = self.tally_at(cut);
            if clears(&losses)? && !passes(&self.tally_at(cut - 1))? {
                return Ok(Outcome::Found(LossesAt { cut, losses }));
            }
        }
        let losses_at_hi = self.tally_at(self.range.hi);
        let top_clears = clears(&losses_at_hi)?;
        let passes_from_the_top = top_clears || (all_above_pass && passes(&losses_at_hi)?);
        if !passes_from_the_top {
            return Ok(Outcome::Above { losses_at_hi });
        }
        let losses_at_lo = self.tally_at(self.range.lo);
        if clears(&losses_at_lo)? {
            return Ok(Outcome::Below { losses_at_lo });
        }
        if let Some(summary) = &self.summary {
            return self.locate_by_summary(summary, test, losses_at_lo, losses_at_hi);
        }
        if top_clears {
            let pivot = first_pivot(&losses_at_lo, &losses_at_hi, test.target.max_risk);
            let bisected = self.bisect(clears, pivot, 0)?;
            if let Some(lowest) = bisected.lowest {
                // No step is left undecided, so all the examples just below that cut are settled.
                let just_below = LossesAt {
                    cut: lowest.cut - 1,
                    losses: bisected.rest.settled,
                };
                return match passes(&just_below.losses)? {
                    true => self.sweep(just_below, passes, pacer),
                    false => Ok(Outcome::Found(lowest)),
                };
            }
        }
        let top = LossesAt {
            cut: self.range.hi,
            losses: losses_at_hi,
        };
        self.sweep(top, passes, pacer)
    }

    /// The cut that is λ̂ on coarse losses, where there are many different ones, as with weights.
    /// Two tests of the true losses can then confirm it, where a bisection would take twenty.
    fn guess_among_many_losses(
        &self,
        mut clears: impl FnMut(&Tally) -> Result<bool>,
    ) -> Result<Option<Cut>> {
        if self.summary.is_some() || self.settled.runs().len() <= MANY_RUNS {
            return Ok(None);
        }
        let coarse = Self {
            precision: self.precision,
            settled: self.settled.coarsened(COARSE_RUNS),
            segments: self.segments.clone(),
            ..Self::empty(self.range)
        };
        let roughly_clears = |losses: &Tally| clears(&losses.coarsened(COARSE_RUNS));
        let bisected = coarse.bisect(roughly_clears, MIDDLE, 0)?;
        Ok(bisected.lowest.map(|lowest| lowest.cut))
    }

    fn locate_by_summary(
        &self,
        summary: &Summary,
        test: &Test,
        losses_at_lo: Tally,
        losses_at_hi: Tally,
    ) -> Result<Outcome> {
        if self.range.lo + 1 < self.range.hi {
            // The bound is taken to fall evenly with the steps, from one end to the other.
            let upper_at_lo = test.upper(Losses::Tallied(&losses_at_lo))?;
            let upper_at_hi = test.upper(Losses::Tallied(&losses_at_hi))?;
            let fraction_below = (upper_at_lo - test.target.max_risk) / (upper_at_lo - upper_at_hi);
            let guess = summary.narrower_range(self.range, fraction_below);
            return Ok(Outcome::Inside { guess });
        }
        // The two ends are the only cuts, so the summary tells all that the steps would.
        if test.passes(Losses::Tallied(&losses_at_lo))? {
            return Ok(Outcome::Below { losses_at_lo });
        }
        Ok(Outcome::Found(LossesAt {
            cut: self.range.hi,
            losses: losses_at_hi,
        }))
    }

    /// Goes down one step at a time from `start`, which passes with all above it. Only a bound
    /// that is not monotone gets far here, and only where its losses hardly vary.
    fn sweep(
        &self,
        start: LossesAt,
        passes: impl Fn(&Tally) -> Result<bool>,
        pacer: &mut Pacer,
    ) -> Result<Outcome> {
        let mut cuts: Vec<_> = self
            .cuts()
            .copied()
            .filter(|&cut| cut <= start.cut)
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        let mut losses = start.losses;
        for cuts in cuts.rchunks(CUTS_SWEPT_AT_A_TIME) {
            let window = self.narrowed(cuts[0] - 1, cuts[cuts.len() - 1]);
            pacer.count(self.steps())?;
            for &cut in cuts.iter().rev() {
                let just_below = window.tally_at(cut - 1);
                if !passes(&just_below)? {
                    return Ok(Outcome::Found(LossesAt { cut, losses }));
                }
                losses = just_below;
            }
        }
        Ok(Outcome::Below {
            losses_at_lo: losses,
        })
    }
}
