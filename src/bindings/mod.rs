//! The `riskbound._core` module: it converts arguments, releases the GIL and calls the core.
//!
//! A class here wraps the core's type of the same name, in its field `core`.

mod arrays;
mod blocks;
mod bounds;
mod boxes;
mod decisions;
mod errors;
mod evaluation;
mod features;
mod ids;
mod kernels;
mod monitor;
mod pickling;
mod search;
mod sets;
mod tails;
mod windows;

use pyo3::prelude::*;

#[pyfunction]
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[pyfunction]
fn set_threads(threads: usize) {
    crate::pool::set_threads(threads);
}

#[pyfunction]
fn set_alone(alone: bool) -> bool {
    crate::pool::set_alone(alone)
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::blocks::{Compacted, compact};
    #[pymodule_export]
    use super::bounds::{Tally, Test};
    #[pymodule_export]
    use super::boxes::{covering_levels, covering_margins, grow_boxes, match_boxes};
    #[pymodule_export]
    use super::decisions::{
        FlatPaths, Prefix, Run, Swept, climb_ladder, false_share_paths, sweep_paths,
    };
    #[pymodule_export]
    use super::errors::{BadData, Fault};
    #[pymodule_export]
    use super::evaluation::{Repeats, confidence_intervals, merge_repeats, unit_means};
    #[pymodule_export]
    use super::features::{features_at, weigh_features};
    #[pymodule_export]
    use super::ids::{CodedIds, code_ids, code_texts, sort_by_code};
    #[pymodule_export]
    use super::kernels::{
        BinSteps, Ranking, ancestor_levels, bin_steps, interval_ends, interval_levels,
        masked_extremes, raise_best, tree_steps,
    };
    #[pymodule_export]
    use super::monitor::place_bets;
    #[pymodule_export]
    use super::search::{Answer, Scope, Search};
    #[pymodule_export]
    use super::sets::{
        are_ordinary, count_true, first_nan, is_mask, members, overlap, pick, to_row_order,
        true_places,
    };
    #[pymodule_export]
    use super::tails::binomial_tail;
    #[pymodule_export]
    use super::windows::{Request, Staircases, Stairs, Tallies, Window, cut_of, gather, value_of};
    #[pymodule_export]
    use super::{cores, set_alone, set_threads};

    #[pymodule_export]
    const ACCOUNT_LENGTH: usize = crate::monitor::ACCOUNT_LENGTH;

    #[pymodule_export]
    const IMAGE_FEATURES: usize = crate::features::IMAGE_FEATURES;
    #[pymodule_export]
    const ROW_FEATURES: usize = crate::features::ROW_FEATURES;
    #[pymodule_export]
    const SUM_TOLERANCE: f64 = crate::kernels::SUM_TOLERANCE;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
