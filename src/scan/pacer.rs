//! Cutting a long search into laps, between which the caller may stop it.

use crate::error::Result;

/// The work between two checkpoints, counted in examples and steps. It takes about a tenth of a
/// second, so Ctrl-C is answered in time, and the checkpoints themselves cost next to nothing.
pub const LAP_WORK: usize = 1 << 21;

/// Counts the work done, and calls a checkpoint after each lap of it.
pub struct Pacer<'a> {
    checkpoint: &'a dyn Fn() -> Result<()>,
    work_in_lap: usize,
}

impl<'a> Pacer<'a> {
    /// `checkpoint` is called on this thread only, and its error ends the search.
    pub fn new(checkpoint: &'a dyn Fn() -> Result<()>) -> Self {
        Self {
            checkpoint,
            work_in_lap: 0,
        }
    }

    /// For work that is too short to need stopping.
    pub fn unstoppable() -> Self {
        Self::new(&|| Ok(()))
    }

    pub fn count(&mut self, work: usize) -> Result<()> {
        self.work_in_lap += work;
        if self.work_in_lap < LAP_WORK {
            return Ok(());
        }
        self.work_in_lap = 0;
        (self.checkpoint)()
    }
}
