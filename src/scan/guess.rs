//! Choosing the samples from which to guess a window. A wrong guess costs a pass, and no more.
//!
//! Of very large data, even a sample has too many steps to keep. So the sample's own window is
//! guessed from a smaller sample, and so on.

use borsh::{BorshDeserialize, BorshSerialize};

use super::estimate::Sample;
use super::request::{Request, Scope};
use super::window::Window;
use crate::bounds::Test;
use crate::error::Result;
use crate::numbers::CutRange;

/// Up to this many elements, keeping every step is quicker than guessing a window.
const FEW_ELEMENTS: usize = 1 << 19;
/// Each sample is this many times smaller than the data or the sample that it guesses for, so
/// that all samples together read about 3% of the data.
const REDUCTION: usize = 32;
/// A sample of fewer examples than this says too little about how they vary.
const FEWEST_EXAMPLES: usize = 24;
/// Where samples are not cheap, each sampled example is converted whole. That pays only if at
/// most one example in this many is taken.
const SMALLEST_COSTLY_STRIDE: usize = 4;
/// A smaller sample's range must hold the whole range of the next, so it allows for this many
/// more standard errors.
const EXTRA_MARGIN: f64 = 1.5;

/// A range that probably holds the answer of `test`, and the samples that will narrow it.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Guess {
    pub range: CutRange,
    test: Test,
    /// The smallest sample is last, and is read first.
    samples: Vec<Sample>,
}

impl Guess {
    /// The final range will allow for `margin` standard errors on either side.
    pub fn new(test: Test, scope: Scope, margin: f64) -> Self {
        Self {
            range: scope.axis,
            test,
            samples: plan_samples(scope, margin),
        }
    }

    /// The next sample to gather, or `None` once the guess is made.
    pub fn request(&self, scope: Scope) -> Option<Request> {
        self.samples.last().map(|sample| Request {
            row_stride: sample.row_stride,
            element_stride: sample.element_stride,
            max_bytes: scope.max_bytes,
            ..Request::new(self.range)
        })
    }

    /// The guess once `window` has been gathered for its request.
    pub fn after(&self, window: &Window) -> Result<Self> {
        let mut guess = self.clone();
        if let Some(sample) = guess.samples.pop() {
            guess.range = sample.likely_range(window, &self.test)?;
        }
        Ok(guess)
    }
}

/// Ever smaller samples, down to one that is small enough. There are none where they would not pay.
fn plan_samples(scope: Scope, mut margin: f64) -> Vec<Sample> {
    let (mut samples, mut row_stride) = (Vec::new(), 1);
    while scope.elements / row_stride > FEW_ELEMENTS {
        let affordable = (scope.examples / row_stride / FEWEST_EXAMPLES).clamp(1, REDUCTION);
        // A power of two divides the reduction evenly between rows and elements.
        let further_stride = 1 << affordable.ilog2();
        if further_stride < SMALLEST_COSTLY_STRIDE && !scope.cheap_samples {
            break;
        }
        row_stride *= further_stride;
        // Where there are too few examples to leave out many, parts of each are left out too.
        // No smaller sample could then have enough examples.
        let element_stride = REDUCTION / further_stride;
        samples.push(Sample {
            row_stride,
            element_stride,
            margin,
        });
        if element_stride > 1 {
            break;
        }
        margin += EXTRA_MARGIN;
    }
    samples
}
