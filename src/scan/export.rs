//! A window's examples as plain staircases, which are true at its cuts and flat beyond them.

use super::window::Window;
use crate::numbers::value_of;
use crate::tally::ratio;

/// Sizes and floors are shares of the loss's range.
#[derive(Default)]
pub struct Staircases {
    /// For each step, the float of its cut.
    pub values: Vec<f64>,
    pub sizes: Vec<f64>,
    /// Where each example's steps start, and where the last one's end.
    pub offsets: Vec<i64>,
    /// Each example's loss at the top of the window.
    pub floors: Vec<f64>,
    pub groups: Vec<u32>,
    /// The bytes of the widest float type among the levels.
    pub precision: usize,
}

impl Window {
    /// The open examples, which are all that count if the request was for every example.
    pub fn staircases(&self) -> Staircases {
        let mut all = Staircases {
            precision: self.precision,
            ..Staircases::default()
        };
        all.offsets.reserve(self.open_examples() + 1);
        all.floors.reserve(self.open_examples());
        all.groups.reserve(self.open_examples());
        all.offsets.push(0);
        for segment in &self.segments {
            let mut start = 0;
            for example in &segment.examples {
                for step in start..example.steps_end {
                    // Where ties are merged, an example with none of them has a step of size 0.
                    let size = segment.size_of_step(step);
                    if size > 0 {
                        all.values.push(value_of(segment.cuts[step]));
                        all.sizes.push(ratio(size, example.denominator));
                    }
                }
                start = example.steps_end;
                all.offsets.push(all.values.len() as i64);
                all.floors.push(ratio(example.missed, example.denominator));
            }
            all.groups.extend(&segment.groups);
        }
        all
    }
}
