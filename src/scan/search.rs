//! Choosing windows until one holds λ̂.
//!
//! A [`Search`] reads no data. It asks for a window, and is given it by whoever has the data:
//!
//! ```text
//! while let Some(request) = search.request() {
//!     search = search.after(&gather(blocks, request)?)?;
//! }
//! ```
//!
//! It never changes and can be serialised, so each turn can run on the machine that has the window.

use borsh::{BorshDeserialize, BorshSerialize};

use super::gather::Request;
use super::guess::Guess;
use super::locate::Outcome;
use super::number::Key;
use super::window::Window;
use crate::bounds::{Target, Test};
use crate::error::{Error, Result};
use crate::tally::Tally;

/// The standard errors that each guess at λ̂ allows for. The first misses about once in 2,000
/// calls on shuffled rows. If the second misses too, the sample is unlike the rest, and is given up.
const MARGINS: [f64; 2] = [3.5, 14.0];
/// A sweep of a grid stops before the mean loss reaches the target, so a floor a little past
/// that is low enough.
const SWEEP_RISK_FACTOR: f64 = 1.1;
/// An easy group's λ̂ is well below that of all examples together, so groups need a lower floor.
const GROUP_RISK_FACTOR: f64 = 3.0;
/// A floor at a higher risk than this would leave out too few steps to pay for its samples.
const HIGHEST_FLOOR_RISK: f64 = 0.9;

/// What is searched.
#[derive(Debug, Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Scope {
    /// The lowest cut.
    pub bottom: Key,
    /// The highest cut, which is the safe end.
    pub top: Key,
    pub examples: usize,
    pub elements: usize,
    /// Whether a sample of the elements costs no more than its share of a pass.
    pub cheap_samples: bool,
    /// A window that would take more memory than this is narrowed by a further pass instead.
    pub max_bytes: usize,
}

#[derive(Debug, Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Answer {
    /// The lowest cut that passes together with all above it, or `None` if the safe end fails.
    pub cut: Option<Key>,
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
    /// Waiting for a sample.
    Guessing {
        guess: Guess,
        purpose: Purpose,
    },
    /// Waiting for a full pass over `(lo, hi]`, which lies within the bracket.
    Locating {
        bracket: Bracket,
        lo: Key,
        hi: Key,
    },
    /// Waiting for a full pass that keeps every example's steps above `floor`.
    LocatingInGroups {
        groups: usize,
        floor: Key,
    },
    Answered(Vec<Answer>),
    FloorGuessed(Key),
}

/// What a guess is made for.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
enum Purpose {
    Exact(Bracket),
    InGroups(usize),
    Floor,
}

/// What the full passes so far have shown.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
struct Bracket {
    /// The answer is above this cut. Where the bound is not monotone, it may yet be lower, but
    /// the cuts above this one must be swept first.
    floor: Key,
    /// All cuts above this one pass.
    cleared: Key,
    /// How many of the `MARGINS` have been tried.
    guesses_made: usize,
}

impl Search {
    /// Finds λ̂ of all the examples.
    pub fn exact(test: Test, scope: Scope) -> Self {
        let bracket = Bracket {
            floor: scope.bottom,
            cleared: scope.top,
            guesses_made: 0,
        };
        let stage = Stage::next_guess(&test, scope, bracket);
        Self { test, scope, stage }
    }

    /// Finds each group's λ̂, in one full pass as a rule.
    pub fn in_groups(test: Test, scope: Scope, groups: usize) -> Result<Self> {
        let purpose = Purpose::InGroups(groups);
        let stage = Stage::guess_floor(&test, scope, GROUP_RISK_FACTOR, purpose)?;
        Ok(Self { test, scope, stage })
    }

    /// Guesses, from samples alone, a cut below which a sweep from the safe end will not go.
    pub fn for_floor(test: Test, scope: Scope) -> Result<Self> {
        let stage = Stage::guess_floor(&test, scope, SWEEP_RISK_FACTOR, Purpose::Floor)?;
        Ok(Self { test, scope, stage })
    }

    /// The window to gather next, or `None` once the search has finished.
    pub fn request(&self) -> Option<Request> {
        match self.stage {
            Stage::Guessing { ref guess, .. } => guess.request(self.scope),
            Stage::Locating { lo, hi, .. } => Some(Request {
                max_bytes: self.scope.max_bytes,
                ..Request::new(lo, hi)
            }),
            Stage::LocatingInGroups { floor, .. } => Some(Request {
                all_rows: true,
                ..Request::new(floor, self.scope.top)
            }),
            Stage::Answered(_) | Stage::FloorGuessed(_) => None,
        }
    }

    /// One answer, or one for each group, once the search has found them.
    pub fn answers(&self) -> Option<&[Answer]> {
        match &self.stage {
            Stage::Answered(answers) => Some(answers),
            _ => None,
        }
    }

    /// The result of [`Self::for_floor`], once it has finished.
    pub fn floor(&self) -> Option<Key> {
        match self.stage {
            Stage::FloorGuessed(floor) => Some(floor),
            _ => None,
        }
    }

    /// The search once `window` has been gathered for its request.
    pub fn after(&self, window: &Window) -> Result<Self> {
        let was_requested = |request: Request| (request.lo, request.hi) == window.range();
        let stage = match self.stage {
            _ if !self.request().is_some_and(was_requested) => None,
            Stage::Guessing { ref guess, purpose } => {
                Some(Stage::guessing(guess.after(window)?, purpose, self.scope))
            }
            Stage::Locating { bracket, .. } => Some(self.after_pass(window, bracket)?),
            Stage::LocatingInGroups { groups, .. } => Some(self.after_group_pass(window, groups)?),
            Stage::Answered(_) | Stage::FloorGuessed(_) => None,
        };
        let unasked = || Error::Invalid("the search did not ask for this window".into());
        Ok(self.at(stage.ok_or_else(unasked)?))
    }

    /// Goes on after a sample was refused. The full pass will be refused too, and will name the
    /// first bad example, so it is asked to keep as few steps as it can.
    pub fn without_sample(&self) -> Result<Self> {
        let Stage::Guessing { purpose, .. } = self.stage else {
            return Err(Error::Invalid("the search did not ask for a sample".into()));
        };
        let top = self.scope.top;
        Ok(self.at(Stage::guessed(top - 1, top, purpose)))
    }

    fn at(&self, stage: Stage) -> Self {
        Self {
            test: self.test.clone(),
            scope: self.scope,
            stage,
        }
    }

    fn after_pass(&self, window: &Window, mut bracket: Bracket) -> Result<Stage> {
        let (Scope { bottom, top, .. }, (lo, hi)) = (self.scope, window.range());
        let answered = |cut, losses| {
            Ok(Stage::Answered(vec![Answer {
                cut,
                losses,
                precision: window.precision,
            }]))
        };
        match window.search(&*self.test.bound, self.test.target, hi == bracket.cleared)? {
            Outcome::Found(cut, losses) => return answered(Some(cut), losses),
            Outcome::Below(losses) if lo == bottom => return answered(Some(bottom), losses),
            Outcome::Above(losses) if hi == top => return answered(None, losses),
            // An earlier pass saw this very cut pass. Asking again would never end.
            Outcome::Above(_) if hi == bracket.cleared => return Err(Error::data_changed()),
            Outcome::Above(_) => bracket.floor = hi,
            Outcome::Below(_) => {
                bracket.cleared = lo;
                if bracket.floor == lo {
                    bracket.floor = bottom;
                }
            }
            Outcome::Inside(narrower_lo, narrower_hi) => {
                // The full pass knows more than any sample, so no more are taken.
                let bracket = Bracket {
                    floor: lo,
                    cleared: hi,
                    guesses_made: MARGINS.len(),
                };
                return Ok(Stage::locating(bracket, narrower_lo, narrower_hi));
            }
        }
        Ok(Stage::next_guess(&self.test, self.scope, bracket))
    }

    fn after_group_pass(&self, window: &Window, groups: usize) -> Result<Stage> {
        let (bottom, (floor, _)) = (self.scope.bottom, window.range());
        let mut answers = Vec::with_capacity(groups);
        for outcome in window.search_groups(groups, &*self.test.bound, self.test.target)? {
            let (cut, losses) = match outcome {
                Outcome::Found(cut, losses) => (Some(cut), losses),
                Outcome::Above(losses) => (None, losses),
                Outcome::Below(losses) if floor == bottom => (Some(bottom), losses),
                Outcome::Below(_) | Outcome::Inside(..) => {
                    return Ok(Stage::LocatingInGroups {
                        groups,
                        floor: bottom,
                    });
                }
            };
            answers.push(Answer {
                cut,
                losses,
                precision: window.precision,
            });
        }
        Ok(Stage::Answered(answers))
    }
}

impl Stage {
    /// Guesses with the next margin, or takes the whole bracket if none is left.
    fn next_guess(test: &Test, scope: Scope, mut bracket: Bracket) -> Self {
        let Some(&margin) = MARGINS.get(bracket.guesses_made) else {
            return Self::locating(bracket, bracket.floor, bracket.cleared);
        };
        bracket.guesses_made += 1;
        let guess = Guess::new(test.clone(), scope, margin);
        Self::guessing(guess, Purpose::Exact(bracket), scope)
    }

    /// Guesses a cut at which the risk is over `factor` times the target.
    fn guess_floor(test: &Test, scope: Scope, factor: f64, purpose: Purpose) -> Result<Self> {
        let max_risk = factor * test.target.max_risk;
        if max_risk >= HIGHEST_FLOOR_RISK {
            return Ok(Self::guessed(scope.bottom, scope.top, purpose));
        }
        // At δ = ½, Gaffke's bound is about the mean loss, and it takes any tally.
        let delta = 0.5;
        let estimate = Test::new("gaffke", Target { max_risk, delta }, None)?;
        let guess = Guess::new(estimate, scope, MARGINS[0]);
        Ok(Self::guessing(guess, purpose, scope))
    }

    fn guessing(guess: Guess, purpose: Purpose, scope: Scope) -> Self {
        match guess.request(scope) {
            Some(_) => Self::Guessing { guess, purpose },
            None => Self::guessed(guess.lo, guess.hi, purpose),
        }
    }

    fn guessed(lo: Key, hi: Key, purpose: Purpose) -> Self {
        match purpose {
            Purpose::Exact(bracket) => Self::locating(bracket, lo, hi),
            Purpose::InGroups(groups) => Self::LocatingInGroups { groups, floor: lo },
            Purpose::Floor => Self::FloorGuessed(lo),
        }
    }

    /// Asks for the part of `(lo, hi]` that is in the bracket, or else for the whole bracket.
    fn locating(bracket: Bracket, lo: Key, hi: Key) -> Self {
        let (mut lo, mut hi) = (lo.max(bracket.floor), hi.min(bracket.cleared));
        if lo >= hi {
            (lo, hi) = (bracket.floor, bracket.cleared);
        }
        Self::Locating { bracket, lo, hi }
    }
}
