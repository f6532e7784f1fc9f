//! The scan against a naive oracle, on the best instruction set and on the portable ones.

mod blocks;
mod faults;
mod oracle;
mod search;
