//! Choosing windows until one holds λ̂.
//!
//! λ̂ is the lowest cut that passes together with all cuts above it. Here is why its risk is within
//! the target with chance 1 − δ. Take the highest cut whose true risk is over the target. It
//! depends on the distribution alone, not on the data. If λ̂ is unsafe, it is at or below that cut,
//! so that cut has passed, and a test at one fixed cut errs with chance δ at most.
//!
//! Samples only choose where to look. Every answer rests on passes over all the data, so it is the
//! same whatever was guessed.
//!
//! A [`Search`] reads no data. It asks for a window, and is given it by whoever has the data:
//!
//! ```text
//! while let Some(request) = search.request() {
//!     search = search.after(&gather(instructions, blocks, request)?, &mut pacer)?;
//! }
//! ```
//!
//! A search in groups gives its [`Search::group_ranges`] to `gather_in_groups` as well.
//!
//! It never changes and can be serialised, so each turn can run on the machine that has the window.

mod in_groups;

use borsh::{BorshDeserialize, BorshSerialize};

use super::group_guess::{GroupGuess, has_large_groups};
use super::guess::Guess;
use super::locate::Outcome;
use super::pacer::Pacer;
use super::request::{Request, Scope};
use super::window::Window;
use crate::bounds::{Target, Test};
use crate::error::{Error, Result};
use crate::numbers::{Cut, CutRange};
use crate::tally::Tally;
use in_groups::{Progress, common_range};

/// The standard errors that each guess at λ̂ allows for. A normal error exceeds the first once in
/// 2,000 times. If the second is exceeded too, the sample is unlike the rest, and is given up.
const MARGINS: [f64; 2] = [3.5, 14.0];
/// A sweep of a grid stops before the mean loss reaches the target, so it needs no steps below
/// the cut whose risk is a little more than that.
const SWEEP_RISK_FACTOR: f64 = 1.1;
/// An easy group's λ̂ is well below that of all examples together, so groups need lower cuts.
const GROUP_RISK_FACTOR: f64 = 3.0;
/// Below a cut with this much risk there are too few steps for leaving them out to pay.
const HIGHEST_RISK_WORTH_A_GUESS: f64 = 0.9;
/// At this δ, Gaffke's bound is about the mean loss.
const EVEN_ODDS: f64 = 0.5;

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Answer {
    /// The lowest cut that passes together with all above it, or `None` if the safe end fails.
    pub cut: Option<Cut>,
    /// The losses at that cut, or at the safe end.
    pub losses: Tally,
    /// The bytes of the widest float type among the levels.
    pub precision: usize,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Search {
    test: Test,
    scope: Scope,
    stage: Stage,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
enum Stage {
    /// It waits for a sample.
    Guessing {
        guess: Guess,
        purpose: Purpose,
    },
    /// It waits for a pass over `range`, which lies within the bracket.
    Locating {
        bracket: Bracket,
        range: CutRange,
    },
    /// It waits for a sample that gives each group a range of its own.
    GuessingInGroups {
        groups: usize,
        from_every_batch: bool,
    },
    /// It waits for one pass that serves all the groups that have no answer yet.
    LocatingInGroups {
        groups: Vec<Progress>,
        /// A pass that would keep more than this is given up for a better sample.
        max_bytes: usize,
    },
    Answered {
        answers: Vec<Answer>,
    },
    SweepEndGuessed {
        cut: Cut,
    },
}

/// What a guess is made for.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
enum Purpose {
    Exact { bracket: Bracket },
    InGroups { groups: usize },
    SweepEnd,
}

/// What the passes so far have shown.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
struct Bracket {
    /// All cuts above `range.hi` pass, and λ̂ is above `range.lo`. Where the bound is not monotone
    /// λ̂ may yet be lower, but only a sweep of this range can show that.
    range: CutRange,
    /// How many of the [`MARGINS`] have been tried.
    guesses_made: usize,
}

impl Search {
    /// Finds λ̂ of all the examples.
    pub fn exact(test: Test, scope: Scope) -> Self {
        let bracket = Bracket {
            range: scope.axis,
            guesses_made: 0,
        };
        let stage = Stage::next_guess(&test, scope, bracket);
        Self { test, scope, stage }
    }

    /// Finds each group's λ̂, in one pass as a rule. The test's δ is that of one group.
    pub fn in_groups(test: Test, scope: Scope, groups: usize) -> Result<Self> {
        if has_large_groups(scope, groups) {
            let stage = Stage::GuessingInGroups {
                groups,
                from_every_batch: false,
            };
            return Ok(Self { test, scope, stage });
        }
        let max_risk = GROUP_RISK_FACTOR * test.target.max_risk;
        let stage = Stage::guess_riskier_cut(max_risk, scope, Purpose::InGroups { groups })?;
        Ok(Self { test, scope, stage })
    }

    /// Guesses, from samples alone, a cut below which a sweep from the safe end will not go.
    pub fn for_sweep_end(test: Test, scope: Scope) -> Result<Self> {
        let max_risk = SWEEP_RISK_FACTOR * test.target.max_risk;
        let stage = Stage::guess_riskier_cut(max_risk, scope, Purpose::SweepEnd)?;
        Ok(Self { test, scope, stage })
    }

    /// The window to gather next, or `None` once the search has finished.
    pub fn request(&self) -> Option<Request> {
        match self.stage {
            Stage::Guessing { ref guess, .. } => guess.request(self.scope),
            Stage::Locating { range, .. } => Some(Request {
                max_bytes: self.scope.max_bytes,
                ..Request::new(range)
            }),
            Stage::GuessingInGroups {
                from_every_batch, ..
            } => Some(GroupGuess::request(self.scope, from_every_batch)),
            Stage::LocatingInGroups {
                ref groups,
                max_bytes,
            } => common_range(groups).map(|range| Request {
                every_example: true,
                max_bytes,
                ..Request::new(range)
            }),
            Stage::Answered { .. } | Stage::SweepEndGuessed { .. } => None,
        }
    }

    /// One answer, or one for each group, once the search has found them.
    pub fn answers(&self) -> Option<&[Answer]> {
        match &self.stage {
            Stage::Answered { answers } => Some(answers),
            _ => None,
        }
    }

    /// The result of [`Self::for_sweep_end`], once it has finished.
    pub fn sweep_end(&self) -> Option<Cut> {
        match self.stage {
            Stage::SweepEndGuessed { cut } => Some(cut),
            _ => None,
        }
    }

    /// The search once `window` has been gathered for its request.
    pub fn after(&self, window: &Window, pacer: &mut Pacer) -> Result<Self> {
        let was_requested = self
            .request()
            .is_some_and(|request| request.range == window.range);
        let stage = match self.stage {
            Stage::Guessing { ref guess, purpose } if was_requested => {
                Stage::guessing(guess.after(window)?, purpose, self.scope)
            }
            Stage::Locating { bracket, .. } if was_requested => {
                self.after_pass(window, bracket, pacer)?
            }
            Stage::GuessingInGroups {
                groups,
                from_every_batch,
            } if was_requested => {
                let guess = GroupGuess::from_sample(window, &self.test, self.scope, groups, pacer)?;
                // No sample is better than one from every batch, so its pass keeps what it must.
                let max_bytes = if from_every_batch {
                    usize::MAX
                } else {
                    guess.max_bytes
                };
                Stage::locating_in_groups(guess.ranges, max_bytes, self.scope)
            }
            Stage::LocatingInGroups { ref groups, .. } if was_requested => {
                self.after_pass_in_groups(window, groups, pacer)?
            }
            _ => {
                return Err(Error::Invalid(
                    "the search did not ask for this window".into(),
                ));
            }
        };
        Ok(self.at(stage))
    }

    /// Goes on after a sample was refused. The pass will be refused too, and will name the first
    /// bad example, so it is asked to keep as few steps as it can.
    pub fn without_sample(&self) -> Result<Self> {
        let purpose = match self.stage {
            Stage::Guessing { purpose, .. } => purpose,
            Stage::GuessingInGroups { groups, .. } => Purpose::InGroups { groups },
            _ => return Err(Error::Invalid("the search did not ask for a sample".into())),
        };
        let range = CutRange::around(self.scope.axis.hi);
        Ok(self.at(Stage::guessed(range, purpose, self.scope)))
    }

    fn at(&self, stage: Stage) -> Self {
        Self {
            test: self.test.clone(),
            scope: self.scope,
            stage,
        }
    }

    fn after_pass(
        &self,
        window: &Window,
        mut bracket: Bracket,
        pacer: &mut Pacer,
    ) -> Result<Stage> {
        let CutRange { lo, hi } = window.range;
        let all_above_pass = hi == bracket.range.hi;
        let outcome = window.locate(&self.test, all_above_pass, pacer)?;
        match self.conclude(outcome, window) {
            Conclusion::Answered(answer) => {
                return Ok(Stage::Answered {
                    answers: vec![answer],
                });
            }
            // An earlier pass saw this very cut pass, and asking again would never end.
            Conclusion::LookHigher if all_above_pass => return Err(Error::data_changed()),
            Conclusion::LookHigher => bracket.range.lo = hi,
            // The sweep has passed the cut that could not be vouched for, so any lower may be λ̂.
            Conclusion::LookLower if lo == bracket.range.lo => {
                bracket.range = CutRange::new(self.scope.axis.lo, lo);
            }
            Conclusion::LookLower => bracket.range.hi = lo,
            Conclusion::LookCloser { guess } => {
                // The pass knows more than any sample, so no more are taken.
                let bracket = Bracket {
                    range: window.range,
                    guesses_made: MARGINS.len(),
                };
                return Ok(Stage::locating(bracket, guess));
            }
        }
        Ok(Stage::next_guess(&self.test, self.scope, bracket))
    }

    fn conclude(&self, outcome: Outcome, window: &Window) -> Conclusion {
        let (axis, range) = (self.scope.axis, window.range);
        let (cut, losses) = match outcome {
            Outcome::Found(found) => (Some(found.cut), found.losses),
            Outcome::Below { losses_at_lo } if range.lo == axis.lo => (Some(axis.lo), losses_at_lo),
            Outcome::Above { losses_at_hi } if range.hi == axis.hi => (None, losses_at_hi),
            Outcome::Below { .. } => return Conclusion::LookLower,
            Outcome::Above { .. } => return Conclusion::LookHigher,
            Outcome::Inside { guess } => return Conclusion::LookCloser { guess },
        };
        Conclusion::Answered(Answer {
            cut,
            losses,
            precision: window.precision,
        })
    }
}

/// What a window's outcome means for the whole axis, which has nothing beyond its ends.
enum Conclusion {
    Answered(Answer),
    LookHigher,
    LookLower,
    LookCloser { guess: CutRange },
}

impl Stage {
    /// Guesses with the next margin, or takes the whole bracket if none is left.
    fn next_guess(test: &Test, scope: Scope, mut bracket: Bracket) -> Self {
        let Some(&margin) = MARGINS.get(bracket.guesses_made) else {
            return Self::locating(bracket, bracket.range);
        };
        bracket.guesses_made += 1;
        let guess = Guess::new(test.clone(), scope, margin);
        Self::guessing(guess, Purpose::Exact { bracket }, scope)
    }

    /// Guesses a cut whose mean loss is over `max_risk`. It does not use the search's own bound,
    /// which may not take a tally.
    fn guess_riskier_cut(max_risk: f64, scope: Scope, purpose: Purpose) -> Result<Self> {
        if max_risk >= HIGHEST_RISK_WORTH_A_GUESS {
            return Ok(Self::guessed(scope.axis, purpose, scope));
        }
        let target = Target {
            max_risk,
            delta: EVEN_ODDS,
        };
        let guess = Guess::new(Test::new("gaffke", target, None)?, scope, MARGINS[0]);
        Ok(Self::guessing(guess, purpose, scope))
    }

    fn guessing(guess: Guess, purpose: Purpose, scope: Scope) -> Self {
        match guess.request(scope) {
            Some(_) => Self::Guessing { guess, purpose },
            None => Self::guessed(guess.range, purpose, scope),
        }
    }

    fn guessed(range: CutRange, purpose: Purpose, scope: Scope) -> Self {
        match purpose {
            Purpose::Exact { bracket } => Self::locating(bracket, range),
            Purpose::InGroups { groups } => {
                let to_safe_end = CutRange::new(range.lo, scope.axis.hi);
                Self::locating_in_groups(vec![to_safe_end; groups], usize::MAX, scope)
            }
            Purpose::SweepEnd => Self::SweepEndGuessed { cut: range.lo },
        }
    }

    fn locating(bracket: Bracket, guess: CutRange) -> Self {
        let range = bracket.part_of(guess);
        Self::Locating { bracket, range }
    }
}

impl Bracket {
    /// The part of `guess` that is in the bracket, or else the whole bracket.
    fn part_of(self, guess: CutRange) -> CutRange {
        let lo = guess.lo.max(self.range.lo);
        let hi = guess.hi.min(self.range.hi);
        if lo < hi {
            CutRange::new(lo, hi)
        } else {
            self.range
        }
    }
}
