//! The search for λ̂.
//!
//! Each example's loss is a staircase in λ. One pass over the data ([`gather()`]) keeps the steps
//! inside a range of λ, and folds all others into one number for each example. The [`Window`] that
//! this makes is then searched. Windows of different examples merge, so threads, streams and
//! machines all use this code. A [`Search`] chooses the ranges, and says why its answer is valid.
//!
//! # Terms
//!
//! | term | meaning |
//! | --- | --- |
//! | level | The λ at which an element enters the set. |
//! | cut | An integer that numbers the floats, and so a place on the search axis. Larger cuts have smaller losses, and the top cut is the *safe end*. A loss that rises with λ is mirrored to fit. |
//! | step | An element that bears on its example's loss. It has the cut of its level, and a *size*. |
//! | missed | A step is missed at every cut below its own. |
//! | floor | An example's loss when no step is missed. At any cut, its loss is its floor plus the sizes of its missed steps. |
//! | block | The arrays that hold some examples' steps, with a *row* for each example. |
//! | chunk | Consecutive rows that are read at one go. |
//! | window | Every example's loss at each cut from `lo` to `hi`. The steps in `(lo, hi]` are *inside* it. |
//! | settled, open | An example is settled if no step of it is inside the window, and only its loss is kept. Otherwise it is open, and is kept apart with those steps. |
//! | segment | Consecutive open examples of a window. |
//! | summary | What a window keeps in place of open examples that would take too much memory. |
//! | pass, sample | A pass (the noun) reads all the data. A sample reads a part, to guess the range for a pass. |
//! | lap | The work between two checkpoints, at which the caller may stop a search. |
//! | tally | The examples' losses at one cut, without their order. |
//! | test | A bound and a target. A cut *passes* if the bound on its losses is within the target, and *clears* if any lower losses provably would be too. |

mod bisect;
mod block;
mod compact;
mod estimate;
mod export;
mod faults;
mod few_steps;
mod gather;
mod group_guess;
mod groups;
mod guess;
mod locate;
mod pacer;
mod reader;
mod reorder;
mod request;
mod rows;
mod search;
mod segment;
mod sizes;
mod stairs;
mod summary;
mod tallies;
#[cfg(test)]
mod tests;
mod window;

pub use block::Block;
pub use compact::{Compacted, compact};
pub use export::Staircases;
pub use gather::{gather, gather_in_groups};
pub use pacer::Pacer;
pub use request::{Request, Scope};
pub use rows::Rows;
pub use search::{Answer, Search};
pub use sizes::{GivenSizes, Sizes};
pub use stairs::Stairs;
pub use tallies::{MOST_CUTS, Tallies};
pub use window::Window;
